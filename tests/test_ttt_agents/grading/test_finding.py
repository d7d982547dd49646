"""Finding the agent in a file, a folder or a zip."""

import zipfile
from pathlib import Path

import pytest
from submissions import PERFECT, defines, hand_in

from ttt_agents.grading.finding import HAND_IN_ONE_ZIP, locate
from ttt_envs import InputError


def agent_in(submission):
    return locate(Path(submission), Path("scratch", "unpacked"))


def write_zip(path, files):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)


@pytest.mark.parametrize(
    ("files", "agent"),
    [
        ({"a.py": "LAYOUT = 'xo'\n" + defines("policy(board)", "move(board, player)")}, "a.py:move"),
        ({"a.py": defines("get_action(state)") + defines("policy(boards, masks)", body="get_action")}, "a.py:policy"),
        ({"a.PY": "\ufeff" + defines("best_move(board)", "play()", "make_move(board, cell)")}, "a.PY:best_move"),
        ({"a.py": defines("move(board, cell)", "choose_move(board)")}, "a.py:choose_move"),
        ({"a.py": defines("get_move(board)", body="best_move(board)") + defines("best_move(board)")}, "a.py:get_move"),
        ({"a.py": defines("minimax(board)", "main()", body="minimax(board)")}, "a.py:minimax"),
        ({"a.py": "policy = {}\n" + defines("move(board)", body="return policy[board]")}, "a.py:move"),
        ({"a.py": "agent = Bot()\n" + defines("get_move(board)", body="return agent.choose(board)")}, "a.py:get_move"),
        ({"agent.py": PERFECT, "old.py": defines("move(board)"), "draft.py": "def", "a.zip": ""}, "agent.py:move"),
        ({"a.py": "LAYOUT = 'xo'\nfrom b import best as move", "weak.py": defines("move(board)")}, "a.py:move"),
        ({"a.py": "LAYOUT: str = 'xo'\n" + defines("move(b)", "policy(b)", "demo(n)", body="move")}, "a.py:move"),
        ({"a.py": "LAYOUT = 'xo'\nwith open('q') as file:\n    move = load(file)"}, "a.py:move"),
        ({"a.py": PERFECT, ".ipynb_checkpoints/a-checkpoint.py": PERFECT}, "a.py:move"),
        ({"policy.safetensors": "", "opponent-0.zip": ""}, "policy.safetensors"),
        ({"agent.py": PERFECT, "agent_old.py": PERFECT, "drafts/first.py": "LAYOUT = ("}, "agent.py:move"),
        ({"src/agent.py": PERFECT, "test_it.py": "from src.agent import move, LAYOUT"}, "agent.py:move"),
        ({"agent.py": defines("move(board)"), "main.py": PERFECT}, "main.py:move"),
    ],
)
def test_an_agent_that_is_plain_to_see_is_found(files, agent):
    hand_in(files)
    assert agent_in("class").label == agent


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"a.py": defines("minimax(board)") + defines("find_best(board)", body="minimax(board)")}, "No agent"),
        ({"a.py": "class Bot:\n    def move(self, board):\n        pass\nagent_1 = Bot()"}, "No agent"),
        ({"a.py": defines("get_move(board)", "best_move(board)")}, "a.py:best_move or .*a.py:get_move"),
        ({"baseline.py": defines("move(board)"), "mine.py": defines("best_move(board)")}, "baseline.py:move or"),
        ({"v1.py": PERFECT, "v2.py": PERFECT}, "v1.py:move or .*v2.py:move"),
        ({"a.py": defines("move(board)", "play(first, second)")}, "a.py:move or .*a.py:play"),
        ({"agent.py": PERFECT, "final/Agent.py": PERFECT}, "agent.py:move or .*Agent.py:move"),
        ({"a.py": "from b import best as move", "weak.py": defines("move(board)")}, "a.py:move or"),
        ({"main.py": PERFECT, "old/agent.py": PERFECT}, "main.py:move or"),
        ({"early.zip": "", "late.zip": ""}, "early.zip"),
    ],
)
def test_no_agent_is_guessed(files, problem):
    hand_in(files)
    with pytest.raises(InputError, match=problem):
        agent_in("class")


def test_only_scripts_with_an_agent_count_as_passed_over():
    hand_in({"agent.py": PERFECT, "agent_old.py": PERFECT, "train.py": "from agent import LAYOUT"})
    assert agent_in("class").passed_over == ("agent_old.py",)


def test_an_agent_py_without_a_layout_is_not_passed_over_in_silence():
    hand_in({"agent.py": defines("move(board)"), "template.py": PERFECT})
    assert agent_in("class").passed_over == ("agent.py",)


@pytest.mark.parametrize("submission", ["Ann_17_assignsubmission_file", "Ann_17_assignsubmission_file/work.ZIP"])
def test_a_zip_is_unpacked_elsewhere_even_from_inside_a_folder(submission):
    files = {"work/agent.py": PERFECT, "__MACOSX/work/._agent.py": PERFECT}
    write_zip("Ann_17_assignsubmission_file/work.ZIP", files)
    assert agent_in(submission).path == Path("scratch/unpacked/work/agent.py")
    assert [path.name for path in Path("Ann_17_assignsubmission_file").iterdir()] == ["work.ZIP"]


def test_a_models_zip_is_not_unpacked():
    write_zip("ann/model.zip", {"policy.pth": "", "data": ""})
    assert agent_in("ann").path == Path("ann/model.zip")


def test_a_script_zipped_with_its_weights_is_no_model():
    write_zip("ann.zip", {"agent.py": PERFECT, "policy.pth": ""})
    assert agent_in("ann.zip").label == "agent.py:move"


def test_backslashes_in_a_zip_part_folders():
    write_zip("ann.zip", {"work\\agent.py": PERFECT, "work\\data\\": "", "work\\data\\q.json": "{}"})
    assert (agent_in("ann.zip").path.parent / "data" / "q.json").read_text() == "{}"


@pytest.mark.parametrize("name", ["données".encode(), "donne\u0301es".encode(), "données".encode("cp437")])
def test_a_name_in_a_zip_that_states_no_encoding_is_the_one_that_was_typed(name):
    stand_in = "x" * len(name)
    write_zip("ann.zip", {"agent.py": PERFECT, f"{stand_in}.json": "{}"})
    Path("ann.zip").write_bytes(Path("ann.zip").read_bytes().replace(stand_in.encode(), name))
    assert agent_in("ann.zip").path.with_name("données.json").read_text() == "{}"


def test_a_zip_writes_nothing_outside_its_folder():
    write_zip("ann.zip", {"agent.py": PERFECT, "../../up.txt": "", f"{Path.cwd()}/absolute.txt": ""})
    agent_in("ann.zip")
    assert [path.is_relative_to("scratch/unpacked") for path in Path().rglob("*.txt")] == [True, True]


@pytest.mark.parametrize("files", [{"table": "0" * 1_000_001}, dict.fromkeys(map(str, range(300)), "")])
def test_a_zip_that_would_fill_the_disk_is_refused_before_it_is_unpacked(files, monkeypatch):
    monkeypatch.setattr("ttt_agents.grading.archives.MOST_MEGABYTES", 1)
    write_zip("ann.zip", files)
    with pytest.raises(InputError, match="more than 1 MB"):
        agent_in("ann.zip")
    assert not Path("scratch").exists()


def test_a_table_that_canvas_parted_from_its_script_asks_for_one_zip():
    hand_in({"ann_17_42_q.pkl": b"\x80"})
    with pytest.raises(InputError) as refusal:
        agent_in("class/ann_17_42_q.pkl")
    assert refusal.value.advice == HAND_IN_ONE_ZIP


def test_a_notebook_alone_asks_for_a_script():
    hand_in({"ann.ipynb": "{}"})
    with pytest.raises(InputError, match=r"Hand in a \.py file"):
        agent_in("class/ann.ipynb")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_script_that_python_cannot_decode_is_told_so(encoding):
    hand_in({"agent.py": f"name = 'José'\n{PERFECT}".encode(encoding)})
    with pytest.raises(InputError, match="not saved as UTF-8"):
        agent_in("class")


def test_a_syntax_error_has_its_line_in_the_students_file():
    hand_in({"agent.py": "# mine\n\n\ndef move(board, board):\n    pass"})
    with pytest.raises(SyntaxError) as error:
        agent_in("class")
    assert error.value.lineno == 4
