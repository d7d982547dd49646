import re
import sys
from pathlib import Path

import pytest
from helpers import ROOT, outcome_of, run

import ttt_agents
import ttt_envs


def output_of(name, *arguments):
    return run(sys.executable, ROOT / "examples" / f"{name}.py", *arguments).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("sb3_ppo", "certified True, wins 100% against the paper"),
        ("torch_self_play", "exploitability 0.00\nCertified in both seats."),
        ("tree_search", "depth 6: unbeatable"),
    ],
)
def test_examples_that_reach_a_proof(name, ending):
    assert output_of(name).strip().endswith(ending)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tianshou_dqn", "torchrl_reinforce"])
def test_other_libraries_learn_through_their_own_wrappers(name):
    before, after = map(float, re.search(r"(\S+) before, (\S+) after", output_of(name)).groups())
    assert after > before + 0.05


@pytest.mark.slow
def test_the_study_logs_how_often_the_policy_keeps_its_distance(ttt):
    printed = output_of("study", "--seeds", 1, "--steps", 1)
    assert "8 positions (perfect 75%, random 29%" in printed  # knight's moves are 2 of 7 cells, and 2 of 2 or 4 wins
    game, policy = ttt_envs.Game("notakto"), ttt_agents.load("runs/study/notakto/seed-0", last=True)
    knights_moves = {0: (5, 7), 1: (6, 8), 2: (3, 7), 3: (2, 8), 5: (0, 6), 6: (1, 5), 7: (0, 2), 8: (1, 3)}
    kept = [
        policy.predict(game.position([4, reply]).observation())[0] in knights_moves[reply] for reply in knights_moves
    ]
    last_check = outcome_of("runs/study/notakto/seed-0")[0][-1]
    assert float(last_check["keep_distance"]) == sum(kept) / 8
    assert Path("runs/study/study.png").read_bytes().startswith(b"\x89PNG")
    ttt("report", "runs/study/misere", "--metric", "mirror", "--metric", "losing_positions")
