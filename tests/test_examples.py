import re
import sys

import nbformat
import pytest
from helpers import ROOT, run
from nbclient import NotebookClient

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
def test_the_tutorial_runs_in_a_real_kernel_and_shows_what_its_words_say():
    notebook = nbformat.read(ROOT / "examples" / "tutorial.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, extra_arguments=["--ip=127.0.0.1"]).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    shown = [output.data["text/html"] for output in outputs if "data" in output]
    position, score, beaten, normal, misere, mirrored, notakto, too_simple, mended = shown
    assert position.count("<svg") == 1
    assert "draw 100%" in score and "refuted by the game" in score
    assert "losing move" in beaten and "losing move" in too_simple
    assert all("is unbeatable" in assessment for assessment in (normal, misere, notakto))
    boards = re.findall(r'aria-label="(.*?)"', mirrored)
    assert all((board[cell] == ".") == (board[8 - cell] == ".") for board in boards[::2] for cell in range(9))
    assert "win 100%" in mended
    assert ttt_envs.evaluate("paper-basic", "notakto", "random", "first").win == pytest.approx(11 / 12, abs=0.005)
