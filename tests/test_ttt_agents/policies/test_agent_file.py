"""A file that follows the template is named as `agent.py` or as `agent.py:move`, and plays in its own LAYOUT."""

import json
import shutil
from pathlib import Path

import pytest
import reference
from helpers import ROOT, config_of, outcome_of

import ttt_agents
from ttt_agents.sweeps.sent_code import code_files, using_copies

BOARDS = reference.unfinished("normal")[::200]
FIRST_EMPTY = [list(reference.mask(board)).index(1) for board in BOARDS]
BATCHED = "def {}(observations, legal):\n    return legal.argmax(axis=1)\n"
SMALL = {"algo": "tabular", "goal": "budget", "games": 32, "check_every": 320, "steps": 320}


@pytest.fixture(autouse=True)
def _the_template(_work_in_scratch_folder):
    shutil.copy(ROOT / "examples" / "agent.py", "agent.py")


def moves_of(policy):
    return list(reference.ask(policy, "normal", BOARDS))


@pytest.mark.parametrize("source", ["agent.py", "agent.py:move"])
def test_the_template_is_scored_as_if_its_layout_were_given(ttt, source):
    expected = json.loads(ttt("evaluate", "agent.py:move", "--layout", "xo", "--json").out)
    assert json.loads(ttt("evaluate", source, "--json").out) == expected


def test_load_takes_a_path_and_names_the_function():
    policy = ttt_agents.load(Path("agent.py"))
    assert (policy.name, policy.layout) == ("agent.py:move", "xo")
    assert moves_of(policy) == FIRST_EMPTY


@pytest.mark.parametrize("source", ["agent.py", "agent.py:move"])
def test_a_given_layout_wins(source):
    assert ttt_agents.load(source, layout="xo-string").layout == "xo-string"


def test_each_of_two_files_plays_in_its_own_layout(ttt):
    Path("other.py").write_text("LAYOUT = 'signed'\ndef move(board):\n    return list(board).index(0)")
    record = json.loads(ttt("evaluate", "agent.py", "other.py", "--json").out)
    assert [each["layout"] for each in record["policies"]] == ["xo", "signed"]
    ttt("watch", "agent.py", "other.py", "--out", "game.png")
    assert Path("game.png").is_file()


@pytest.mark.parametrize("source", ["mine.py", "mine.py:move"])
def test_a_move_of_one_board_and_its_mask_is_never_handed_another_kind(source):
    Path("mine.py").write_text(
        "LAYOUT = 'planes'\nshapes = set()\ndef move(board, mask):\n"
        "    shapes.add(board.shape)\n    return list(mask).index(1)"
    )
    policy = ttt_agents.load(source)
    assert moves_of(policy) == FIRST_EMPTY
    assert policy.traits.agent.__globals__["shapes"] == {(3, 3, 2)}


def test_only_move_takes_its_files_layout():
    Path("mine.py").write_text(f"LAYOUT = 'xo'\n{BATCHED.format('policy')}")
    assert moves_of(ttt_agents.load("mine.py:policy")) == FIRST_EMPTY


def test_one_layout_for_several_agents_goes_to_those_that_have_none(ttt):
    Path("other.py").write_text("def play(board):\n    return list(board).index(0)")
    record = json.loads(ttt("evaluate", "agent.py", "other.py:play", "--layout", "signed", "--json").out)
    assert [each["layout"] for each in record["policies"]] == ["xo", "signed"]
    assert "their own" in ttt("evaluate", "agent.py", "agent.py", "--layout", "signed", status=2).err


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("from os.path import join\ndef wins(b): ...\ndef choose(b): ...", r"defines wins, choose\..*mine\.py:choose"),
        ("LAYOUT = 'xo'", r"move\(board, player\)"),
        ("def move(board, player): ...", "LAYOUT = 'xo'"),
        ("LAYOUT = 'ox'\ndef move(board, player): ...", "LAYOUT = 'ox', which is not a layout"),
    ],
)
def test_a_file_that_departs_from_the_template_is_told_how(code, message):
    Path("mine.py").write_text(code)
    with pytest.raises(ValueError, match=message):
        ttt_agents.load("mine.py")


def test_a_config_runs_the_file_only_with_trust():
    Path("marks.py").write_text("open('ran', 'w').close()")
    with pytest.raises(ValueError, match="trust=True"):
        ttt_agents.train(SMALL | {"opponents": ["marks.py"]})
    assert not Path("ran").exists()


@pytest.mark.filterwarnings("ignore:.*parameter player")
def test_as_an_opponent_the_file_trains_and_resumes_as_if_its_layout_were_given():
    spelled_out = {"opponents": [{"name": "agent.py:move", "layout": "xo"}], "steps": 640}
    whole = ttt_agents.train(SMALL | spelled_out, trust=True)
    ttt_agents.train(SMALL | {"opponents": ["agent.py"]}, "run", trust=True)
    assert config_of("run")["opponents"][0]["name"] == str(Path("agent.py").resolve())
    Path("agent.py").rename("moved.py")
    resumed = ttt_agents.train(SMALL | {"opponents": ["moved.py"], "steps": 640}, "run", resume=True, trust=True)
    assert outcome_of(resumed.folder) == outcome_of(whole.folder)


def test_a_worker_loads_its_own_copy_of_the_file():
    path = Path("agent.py").resolve()
    sent = code_files([str(path)])
    path.unlink()
    with using_copies(sent, Path("worker").resolve()):
        assert moves_of(ttt_agents.load(str(path))) == FIRST_EMPTY
