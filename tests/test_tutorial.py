"""The tutorial's stored outputs are current, and its words are true of them."""

import csv
import re
import runpy
import shutil
import sys
from contextlib import chdir
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import pytest
import reference
from helpers import ROOT, run
from jupyter_client.manager import start_new_kernel

import ttt_envs
from ttt_envs.policies.named import NAMES
from ttt_envs.policies.paper import STRATEGIES

TUTORIAL = ROOT / "examples" / "tutorial.ipynb"
REFRESH = (
    "The tutorial's outputs are out of date. Run `python scripts/run_tutorial.py`, and reread the words around them."
)
CELLS = {cell.id: cell for cell in nbformat.read(TUTORIAL, as_version=4).cells}
CODE = [cell.source for cell in CELLS.values() if cell.cell_type == "code"]
PROSE = "\n".join(cell.source for cell in CELLS.values() if cell.cell_type == "markdown")
ANSWERS = re.findall(r"(?s)```python\n(.*?)```", PROSE)
EMPTY, AFTER_CENTRE = (0,) * 9, (0, 0, 0, 0, -1, 0, 0, 0, 0)


def shown(cell):
    """What a reader sees under a cell. A picture's bytes differ between machines, so only its presence counts."""
    parts = []
    for output in cell.get("outputs", ()):
        data = output.get("data") or {"text/plain": output.text}
        parts.append("[picture]" if "image/png" in data else data.get("text/html", data["text/plain"]))
    return "\n".join(parts)


def says(words):
    return words in " ".join(PROSE.split())


def values(q, board):
    return {cell: q[board, cell] for cell in range(9) if (board, cell) in q}


def best_moves(variant, board):
    exact = reference.move_values(variant, board)
    return [cell for cell in exact if exact[cell] == max(exact.values())]


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    """The names that a student has after "Run all". In place of a picture, `curves` gets the lines drawn in it."""
    module = SimpleNamespace(curves=[], notebook_folder=tmp_path_factory.mktemp("tutorial"))

    def show():
        module.curves += [list(line.get_ydata()) for line in plt.gca().lines]
        plt.close()

    plt.switch_backend("agg")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plt, "show", show)
        with chdir(module.notebook_folder):
            for source in CODE:
                exec(source, vars(module))
        yield module


@pytest.mark.slow
def test_the_stored_outputs_are_those_of_a_fresh_run():
    executed = runpy.run_path(str(ROOT / "scripts" / "run_tutorial.py"))["executed"]
    for cell in executed(nbformat.read(TUTORIAL, as_version=4)).cells:
        assert shown(cell) == shown(CELLS[cell.id]), REFRESH


def test_it_is_a_clean_page():
    outputs = [output for cell in CELLS.values() for output in cell.get("outputs", ())]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    assert re.findall(r"(?m)^#+(?= )", PROSE) == ["#"] + ["##"] * PROSE.count("\n## ")
    assert all((TUTORIAL.parent / target).exists() for target in re.findall(r"\]\(([^)#]*)", PROSE))
    assert TUTORIAL.stat().st_size < 200_000


def test_no_output_holds_a_path_or_a_terminals_codes():
    printed = "".join(output.get("text", "") for cell in CELLS.values() for output in cell.get("outputs", ()))
    assert not re.findall(r"[/\\\x1b]", printed)


def test_the_words_leave_measured_figures_to_the_outputs():
    """The rules' own numbers may appear. Those of cells are checked by the tests below."""
    words = re.sub(r"(?s)```.*?```|`.*?`|\b[Cc]ell \d\b", "", PROSE)
    assert set(re.findall(r"[+-]?\d+(?:[.,]\d+)*%?|dozen|hundred|thousand", words)) == {"+1", "0", "-1"}


@pytest.mark.parametrize(
    "term",
    [
        *("observation", "reward", "terminated", "position", "return", "best possible", "worst case"),
        *("exploitability", "optimal moves", "refuted", "certified unbeatable", "losing move"),
        *("losing positions", "layout", "the paper's player"),
    ],
)
def test_a_term_is_defined_before_an_output_uses_it(term):
    cells = list(CELLS.values())
    first_use = next(index for index, cell in enumerate(cells) if term in shown(cell).lower())
    before = "\n".join(cell.source for cell in cells[:first_use] if cell.cell_type == "markdown")
    assert any(definition in before for definition in (f"*{term}*", f"| {term} |", f"`{term}`, which"))


def test_the_game_by_hand_goes_as_it_is_told():
    steps = [shown(CELLS[name]) for name in ("reset", "first-step", "second-step", "last-step")]
    boards = ["".join("".join(step.splitlines()[1:4]).split()) for step in steps]
    assert boards == ["....O....", "OX..O....", "OX.OO...X", "OX.OOXO.X"]
    assert says("Our X is in cell 1, and the opponent has replied in cell 0") and says("block it in cell 8")
    assert says("threatens both cell 5 and cell 6")
    assert "reward: 0.0" in steps[1] and "reward: -1.0  terminated: True" in steps[3]
    assert 1 not in best_moves("normal", boards[0])


def test_the_stored_results_are_as_they_are_told():
    assert "draw 100%" in shown(CELLS["score"]) and "refuted by the game" in shown(CELLS["score"])
    counts = re.search(r"met ([\d,]+) of the second player's ([\d,]+)", shown(CELLS["blank"])).groups()
    met, possible = (int(count.replace(",", "")) for count in counts)
    assert possible == len(reference.unfinished("normal", player=2)) and met < possible / 20
    assert "games: 0\n" in shown(CELLS["train"]) and "certified unbeatable" in shown(CELLS["proof"])
    boards = re.findall(r'aria-label="(.*?)"', shown(CELLS["mirror"]))
    assert len(boards) == 9
    assert all((board[cell] == ".") == (board[8 - cell] == ".") for board in boards[::2] for cell in range(9))


@pytest.mark.slow
def test_the_pictures_show_what_the_words_say(lesson):
    losses, losing_positions = lesson.curves[:2]
    assert losses[0] == 100 and not any(losses[len(losses) // 2 :])
    assert losing_positions[0] > losing_positions[-1] == 0
    for variant, q, board, marks in [
        ("normal", lesson.novice, AFTER_CENTRE, "....O...."),
        ("misere", lesson.misere, EMPTY, reference.EMPTY),
    ]:
        assert values(q, board) == pytest.approx(reference.move_values(variant, marks), abs=0.4)
    opening = tuple(-(cell == lesson.score.refutation[0]) for cell in range(9))
    assert not values(lesson.novice, opening)
    assert ttt_envs.evaluate(lesson.agent(lesson.expert, "normal"), "normal", "random", "second").regret > 0


def test_the_learning_rate_and_the_discount_do_what_the_words_say():
    names = {}
    for cell in ("empty-board", "learner", "helpers"):
        exec(CELLS[cell].source, names)
    env, twin = (names["new_env"]("normal", opponent="perfect", seat="first") for _ in range(2))
    twin.reset()
    after = names["as_board"](twin.step(0)[0])
    q = {(EMPTY, 0): 8, (after, 8): 4}
    names["learn"](q, env, games=1, explore=0, learning_rate=0.25, discount=0.5)
    assert q[EMPTY, 0] == 6.5  # a quarter of the way from 8 to half of 4


@pytest.mark.slow
def test_the_students_own_check_says_unbeatable(lesson):
    assert lesson.check.returncode == 0
    assert 'will say "unbeatable" for agent.py:move' in lesson.check.stdout
    assert "flag" not in lesson.check.stdout


@pytest.mark.slow
def test_the_teacher_grades_the_folder_and_its_zip_as_unbeatable(lesson, tmp_path):
    submissions, sheet = tmp_path / "submissions", tmp_path / "grades.csv"
    shutil.copytree(lesson.notebook_folder / lesson.folder, submissions / "ann")
    shutil.make_archive(submissions / "bob", "zip", lesson.notebook_folder, lesson.folder)
    shutil.copy(ROOT / "examples" / "agent.py", submissions / "cy.py")
    run(sys.executable, "-m", "ttt_agents", "grade", submissions, sheet)
    rows = list(csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines()))
    assert [(row["student"], row["verdict"], row["flag"]) for row in rows] == [
        ("ann", "unbeatable", ""),
        ("bob.zip", "unbeatable", ""),
        ("cy.py", "can be beaten in both seats", ""),
    ]


@pytest.mark.slow
def test_running_it_again_leaves_the_same_two_files_and_no_others(lesson):
    def files():
        return {path.name: path.read_bytes() for path in lesson.notebook_folder.rglob("*") if path.is_file()}

    before = files()
    with chdir(lesson.notebook_folder):
        for cell in ("save", "agent-file"):
            exec(CELLS[cell].source, vars(lesson))
    assert sorted(before) == ["agent.py", "table.json"]
    assert files() == before


@pytest.mark.slow
def test_the_answers_to_the_exercises_are_true(lesson):
    for answer in ANSWERS:
        exec(answer, vars(lesson))

    assert list(values(lesson.incurious, AFTER_CENTRE)) == [0] and says("It has tried only cell 0")

    last_rounds = lesson.curves[-3][-10:]  # the two later curves are the gambler's and Notakto's
    assert 20 < min(last_rounds) > 0.8 * max(last_rounds)

    gambler, expert = (
        ttt_envs.evaluate(lesson.agent(q, "normal"), "normal", "random", "second")
        for q in (lesson.gambler, lesson.expert)
    )
    assert gambler.win > expert.win and gambler.loss > 0 and gambler.refutation

    assert values(lesson.notakto, EMPTY) == pytest.approx(reference.move_values("notakto", reference.EMPTY), abs=0.4)
    assert best_moves("notakto", reference.EMPTY) == [4]

    *before, _, winning_cell = lesson.refutation
    assert says("it does not block a line")
    assert best_moves("normal", ttt_envs.Game("normal").position(before).board) == [winning_cell]


@pytest.mark.slow
def test_training_ends_whatever_the_opponent(lesson):
    for variant in reference.VARIANTS:
        for opponent in NAMES:
            if variant in STRATEGIES.get(opponent, reference.VARIANTS):
                q = lesson.train(variant, opponent, exploring_starts=0, rounds=2, games=50)
                assert len(lesson.curves[-1]) <= 2 and q


@pytest.mark.slow
def test_a_student_can_play_and_beat_the_novice_by_its_refutation():
    refutation = re.search(r"refuted by the game ([\d,]+)", shown(CELLS["score"]))[1].split(",")
    to_type, printed = [*refutation[::2], "q"], []
    setup = [CELLS[name].source for name in ("empty-board", "learner", "helpers", "curve", "values")]
    play = CELLS["play"].source.replace("False", "True").replace("expert", "novice")
    manager, client = start_new_kernel(extra_arguments=["--ip=127.0.0.1"])
    try:
        reply = client.execute_interactive(
            "\n".join([*setup, play]),
            allow_stdin=True,
            stdin_hook=lambda request: client.input(to_type.pop(0)),
            output_hook=lambda message: printed.append(message["content"].get("text", "")),
            timeout=120,
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok" and not to_type
    assert "You win" in "".join(printed)
