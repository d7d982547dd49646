"""Functions with parameters and habits of their own."""

import re
import sys
import textwrap
from functools import partial

import pytest
from agents_as_written import best_cells, board_of_letters, perfect_cells
from helpers import ROOT

from ttt_envs import Game, InputError, as_policy, assess, evaluate
from ttt_envs.adapters.parameters import MEANINGS
from ttt_envs.game.console import broken_at_spaces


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


@pytest.mark.parametrize("name", ["first_player", "sign", "me", "side", "turn", "empty", "use_mask", "max_player"])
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


def test_empty_keeps_its_none_where_an_empty_cell_holds_none():
    def move(board, empty=None):
        assert empty is None
        return best(mark for row in board for mark in row)

    assert evaluate(move, seat="first", layout="xo-grid").certified


def test_the_template_for_a_function_that_wants_the_opponents_mark_runs_as_pasted():
    def move(board, player, rival):
        assert player == mover(board)
        assert rival != mover(board)
        return best(board)

    with pytest.raises(InputError, match="rival") as refusal:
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


def test_each_name_in_the_manuals_table_gets_what_the_table_says():
    section = (ROOT / "docs/policies.md").read_text(encoding="utf-8").partition("## Functions")[2].partition("\n## ")[0]
    rows = [re.findall(r"`(\w+)`", line.split("|")[1]) for line in section.splitlines() if line.startswith("| `")]
    assert [name for row in rows for name in row] == list(MEANINGS)
    board, expected = Game().replay([4]), ["O", "X", [0, 1, 2, 3, 5, 6, 7, 8], [1, 1, 1, 1, 0, 1, 1, 1, 1]]
    for names, value in zip(rows, expected, strict=True):
        for name in names:
            given = []
            function = eval(f"lambda board, {name}='kept': given.append({name}) or 0", {"given": given})
            as_policy(function, layout="xo").move(board, None)
            assert list(given[0]) == list(value)


def test_a_required_parameter_of_an_unknown_name_is_refused_and_not_guessed_at():
    with pytest.raises(InputError, match="depth"):
        evaluate(lambda board, depth: board.index(" "), layout="xo")


def test_two_marks_of_unlisted_names_are_both_kept():
    def move(board, me="O", you="X"):
        return best({me: "O", you: "X"}.get(cell, " ") for cell in board)

    assert assess(move, layout="xo").certified


def test_a_kept_mark_shows_in_the_losing_call():
    def move(board, joueur="O"):
        return board.index(" ")

    assert "joueur='O'" in assess(move, layout="xo").seats["first"].losing_call


def test_a_filled_mark_that_equals_a_kept_one_gives_no_refutation():
    def move(board, player="O", you="X"):
        return best(board) if player != you else board.index(" ")

    assert evaluate(move, seat="second", layout="xo").certified
    with pytest.raises(InputError, match="rename it to opponent"):
        assess(move, layout="xo")


@pytest.mark.parametrize("layout", ["planes", "channels", "pettingzoo"])
def test_a_refutation_draws_planes_as_boards(layout):
    def move(board, legal_moves):
        return legal_moves[0]

    assessment = assess(move, seat="second", layout=layout)
    call, *rows = assessment.seats["second"].losing_call.split("\n")
    drawn = [re.findall(r"\b[01] [01] [01]\b", row) for row in rows]
    assert assessment.seats["second"].lead.refutation[:4] == [3, 0, 4, 1]
    assert drawn == [["1 0 0", "0 0 0"], ["0 0 0", "1 1 0"], ["0 0 0", "0 0 0"]]
    assert call.startswith("move(board, ")
    assert all(row in str(assessment) and row in assessment._repr_html_() for row in rows)


def test_a_value_that_a_partial_binds_is_kept():
    def move(board, opponent):
        return best(board) if opponent == "bound" else None

    assert evaluate(partial(move, opponent="bound"), seat="first", layout="xo").certified


def test_a_function_that_wants_more_than_masks_is_told_that_it_needs_a_layout():
    with pytest.raises(InputError, match="needs a layout"):
        as_policy(lambda board, player, mask: 0)
