"""The summary that is printed after training: each run's exact scores, its verdicts and why it stopped."""

import textwrap
from collections.abc import Sequence

from ttt_agents.runs.tracks import SELF_PLAY
from ttt_agents.training.run import Run
from ttt_envs.game.game import seat_value
from ttt_envs.game.seats import side_of
from ttt_envs.policies.named import default_opponent
from ttt_envs.render.text.words import best_return, percent, signed, table
from ttt_envs.scoring.verdicts import Verdict, seat_verdict

_STOPS = {
    "certified": "stopped at a certificate",
    "optimal": "stopped with a value-keeping move in every position",
    "budget": "stopped at its budget",
    "on_check": "stopped by on_check",
}


def scorecard(runs: Sequence[Run]) -> str:
    names = {default_opponent(run.policy.game) for run in runs}
    opponent = "the paper's first player" if names == {"paper"} else "a perfect first player"
    rows = []
    for run in runs:
        score = run.scores["second"]
        chances = map(percent, (score.win, score.draw, score.loss))
        returns = map(signed, (score.expected_return, best_return(score)))
        rows.append([run.policy.game, *chances, *returns, f"{score.mean_length:.1f}"])
    header = ["game", "win", "draw", "loss", "return", "best possible", "moves"]
    lines = [f"As second player against {opponent}, exactly:", "", *table(header, rows)]
    for run in runs:
        missed = f", short of its goal ({run.goal})" if run.stopped != run.goal else ""
        lines += [
            "",
            f"{run.policy.game}: {_STOPS[run.stopped]}{missed}, after {run.steps:,} steps and {run.seconds:.1f} s",
        ]
        for seat, score in run.scores.items():
            verdict = Verdict(seat_value(run.policy.game, side_of(seat)), score.refutation)
            lines.append(f"  {seat + ' seat':12} {seat_verdict(run.policy.game, verdict)}")
        if run.later_checks_certified is not None:
            last = "the last was too" if run.certified_at_end else "the last was not, so an earlier policy is saved"
            lines.append(f"  {'afterwards':12} {percent(run.later_checks_certified)} of checks were certified; {last}")
        if run.track == SELF_PLAY:
            lines.append(f"  {'track':12} {run.track}")
        for note in run.notes:
            lines += textwrap.wrap(note, 80, initial_indent=f"  {'note':12} ", subsequent_indent=" " * 15)
        lines.append(f"  {'saved in':12} {run.folder}")
    return "\n".join(lines)
