"""What `ttt train` prints at its end."""

import shlex

from helpers import ending_of

from ttt_agents.reports.scorecard import scorecard
from ttt_envs.scoring.verdicts import Verdict, overall_verdict


def test_the_verdict_comes_first(misere_run):
    proved = dict.fromkeys(("first", "second"), Verdict(0, None))
    verdict = overall_verdict(f"The agent in {misere_run.folder}", misere_run.policy.game, proved)
    assert " ".join(scorecard([misere_run]).split()).startswith(verdict)


def test_the_commands_offered_after_a_short_run_work(ttt):
    said = ttt("train", "misere", "--algo", "tabular", "--steps", 1, "--out", "my run").out
    steps = ending_of("my run")["steps"]
    evaluate, resume = (shlex.split(line.partition(": ttt ")[2]) for line in said.splitlines()[-2:])
    assert "my run" in ttt(*evaluate).out
    ttt(*resume)
    assert ending_of("my run")["steps"] > steps
