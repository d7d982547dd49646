import re
import sys

import pytest
from helpers import ROOT, run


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
