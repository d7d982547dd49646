"""Functions with parameters and habits of their own."""

import sys
import textwrap

import pytest
from agents_as_written import best_cells, board_of_letters, perfect_cells

import ttt_envs
from ttt_envs import InputError, assess, evaluate
from ttt_envs.game.console import broken_at_spaces

pytestmark = pytest.mark.usefixtures("few_repeats")


def best(board):
    return best_cells(board_of_letters(board))[0]


def mover(board):
    return "XO"[board.count("X") - board.count("O")]


def printed_lines(refusal):
    """The code in an error's advice."""
    return [line for line in refusal.value.advice.splitlines() if line.startswith(" ")]


def pasted(lines, **names):
    exec(textwrap.dedent("\n".join(lines)), names)
    return names


@pytest.mark.parametrize("name", ["first_player", "opponent_mark", "human_player", "empty", "use_mask", "max_player"])
def test_a_default_is_kept(name):
    function = eval(f"lambda board, {name}='kept': best(board) if {name} == 'kept' else None")
    assert evaluate(function, seat="first", layout="xo").certified


@pytest.mark.parametrize(
    "parameters",
    [
        "player='O'",
        "depth=3, player='O'",
        "*, player",
        "legal_moves, player",
        "mask, depth=3, legal_moves=None, *rest, player=None, **more",
    ],
)
def test_a_plain_name_gets_what_it_means_wherever_it_stands(parameters):
    def checked(board, player, depth=3, legal_moves=None, **others):
        assert player == mover(board)
        assert depth == 3
        assert "legal" not in parameters or legal_moves == [cell for cell in range(9) if board[cell] == " "]
        return best(board)

    function = eval(f"lambda board, {parameters}: checked(**locals())", {"checked": checked})
    assert evaluate(function, seat="first", layout="xo").certified


@pytest.mark.parametrize("name", ["free", "empty", "possible", "empties", "freeList"])
def test_a_default_of_none_gives_way_to_the_empty_cells(name):
    function = eval(f"lambda board, {name}=None: {name}[0]")
    assert evaluate(function, layout="xo") == evaluate(lambda board: board.index(" "), layout="xo")


def test_empty_keeps_its_none_where_an_empty_cell_holds_none():
    def move(board, empty=None):
        assert empty is None
        return best(mark for row in board for mark in row)

    assert evaluate(move, seat="first", layout="xo-grid").certified


def test_the_template_for_a_function_that_wants_the_opponents_mark_runs_as_pasted():
    def move(board, player, opponent_mark):
        assert player == mover(board)
        assert opponent_mark != mover(board)
        return best(board)

    with pytest.raises(InputError, match="opponent_mark") as refusal:
        evaluate(move, layout="xo")
    assert assess(pasted(printed_lines(refusal), move=move)["wrapped"], layout="xo").certified


class Plain:
    def choose_move(self, board):
        return best(board)


class Marked:
    def __init__(self, mark):
        self.mark = mark

    def choose_move(self, board):
        assert self.mark == mover(board)
        return best(board)


@pytest.mark.parametrize(("thing", "kind", "line"), [(Plain, Plain, 0), (Plain(), Plain, 0), (Marked, Marked, 1)])
def test_the_template_for_a_class_or_an_object_runs_as_pasted(thing, kind, line):
    with pytest.raises(InputError, match=kind.__name__) as refusal:
        assess(thing, layout="xo")
    move = pasted([printed_lines(refusal)[line]], Player=kind)["move"]
    assert assess(move, layout="xo").certified


def marks_in_place(board):
    board[best(board)] = mover(board)


def unfinished(board):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("function", "names_the_layout"),
    [
        (marks_in_place, True),
        (unfinished, False),
        (lambda board: "centre", False),
        (lambda board: 1 / 0, False),
        (lambda board: board.reshape(3, 3), True),
        (lambda board: next(cell for cell in range(9) if board[cell] == 0), True),
        (lambda board: next((cell for cell in range(9) if board[cell] == 0), None), True),
    ],
)
def test_the_layout_is_named_only_where_another_could_mend_the_error(function, names_the_layout):
    with pytest.raises(InputError) as refusal:
        evaluate(function, layout="xo")
    assert ("the layout xo" in refusal.value.advice) == names_the_layout
    assert "xo-grid" not in refusal.value.advice


def test_functions_of_a_string_and_of_pettingzoos_dict_are_certified():
    def of_a_dict(observation):
        cell = perfect_cells([observation["observation"]])[0]
        return cell if observation["action_mask"][cell] else None

    assert assess(lambda board: best(board.upper()), layout="xo-string").certified
    assert assess(of_a_dict, layout="pettingzoo").certified


def test_a_refutation_shows_the_very_string_however_it_is_wrapped():
    def move(board):
        return board.index(" ")

    call = assess(move, seat="second", layout="xo-string").seats["second"].losing_call
    shown = call.split("'")[1]
    assert len(shown) == 9
    assert call == f"move({shown!r}) returned {move(shown)}"
    for width in range(10, 40):
        assert repr(shown) in "\n".join(broken_at_spaces(f"There, the agent's {call}.", width))


def test_annotations_are_never_evaluated():
    lazy = "from __future__ import annotations" if sys.version_info < (3, 14) else ""  # from then on they always are
    exec(f"{lazy}\ndef annotated(board: OnlyForTheTypeChecker): return best(board)", names := {"best": best})
    assert evaluate(names["annotated"], seat="first", layout="xo").certified


def test_a_pair_of_marks_with_defaults_moves_together():
    def paired(board, ai_player="O", human_player="X"):
        return best(board) if (ai_player, human_player) in ((mover(board), "XO".replace(mover(board), "")),) else None

    assert assess(paired, layout="xo").certified


def test_a_guessed_mask_is_named_beside_a_refutation():
    with pytest.warns(UserWarning, match="mask.* parameter depth"):
        evaluate(lambda board, depth: board.index(" "), layout="xo")


@pytest.mark.parametrize("layout", ["pettingzoo", None])
@pytest.mark.parametrize(
    ("function", "name"),
    [(lambda board, depth: 0 if depth == 0 else 1, "depth"), (lambda observation, agent: agent.act(), "agent")],
)
def test_an_error_says_which_parameter_was_given_the_mask(function, name, layout):
    with pytest.raises(InputError) as refusal:
        evaluate(function, layout=layout)
    assert "mask" in refusal.value.advice
    assert f"parameter {name}" in refusal.value.advice


def test_a_mark_that_is_left_at_its_default_is_pointed_out():
    def move(board, joueur="O"):
        return board.index(" ") if joueur == "O" else 8 - board[::-1].index(" ")

    def renamed(board, player="O"):
        return move(board, player)

    assert "kept its default joueur='O'" in ttt_envs.assess(move, layout="xo").warnings[0]
    assert "default" not in " ".join(ttt_envs.assess(renamed, layout="xo").warnings)
