"""Positions, games and results, printed and in a notebook."""

import re
from xml.etree import ElementTree

import pytest
import reference
from helpers import always_zero, lowest_cell

import ttt_envs
from ttt_envs import Game, InputError

SVG = "{http://www.w3.org/2000/svg}"


def drawn_boards(thing):
    """What each picture shows, read from its shapes: a string with a mark or a number for each cell."""
    boards = []
    for svg in ElementTree.fromstring(thing._repr_html_().replace("<br>", "")).iter(f"{SVG}svg"):
        cols, cells = int(svg.get("viewBox").split()[2]) // 10, {}
        for shape in svg:
            if shape.tag == f"{SVG}circle":
                x, y, mark = shape.get("cx"), shape.get("cy"), "O"
            elif shape.tag == f"{SVG}text":
                x, y, mark = shape.get("x"), shape.get("y"), shape.text
            elif cross := re.match(r"M(\S+) (\S+)l", shape.get("d", "")):
                x, y, mark = *cross.groups(), "X"
            else:
                continue
            cells[int(float(y) // 10) * cols + int(float(x) // 10)] = mark
        boards.append("".join(cells[cell] for cell in sorted(cells)))
    return boards


def test_a_position_is_a_board_and_its_repr_stays():
    position = Game("normal", 3, 4).position([5, 0, 11])
    assert str(position) == "X  .  .  .\n.  O  .  .\n.  .  .  O"
    assert drawn_boards(position) == ["X1234O678910O"]
    assert "\n" not in repr(position) and "X....O.....O" in repr(position)


def test_a_replay_is_a_strip_with_numbers_and_the_losing_move():
    replay = Game().replay([4, 1, 0, 8, 6, 3, 2])
    assert drawn_boards(replay)[:3] == ["0123O5678", "0X23O5678", "OX23O5678"]
    assert re.findall(r"<br>(.*?)</div>", replay._repr_html_())[:3] == ["move 1", "<b>losing move</b>", "move 3"]
    lines = str(replay).splitlines()
    assert lines[0].split()[:3] == ["0", "1", "2"] and "*X*" in lines[0] and max(map(len, lines)) <= 80
    assert "X took cell 1, and cell 0, 2, 6 or 8 would have held the draw." in " ".join(lines)


@pytest.mark.parametrize("moves", [[], [4, 0], [4, 0, 2, 6, 3, 5, 1, 7, 8]])
def test_no_move_is_blamed_where_nobody_has_lost(moves):
    replay = Game().replay(moves)
    assert "losing" not in str(replay) + replay._repr_html_() and len(drawn_boards(replay)) == max(1, len(moves))


def test_a_refutation_by_forfeit_can_be_replayed_and_an_impossible_game_cannot():
    assert "was not empty" in " ".join(str(Game().replay(ttt_envs.refute(always_zero, "normal"))).split())
    for moves in ([9], [4, 4, 0], [0, 3, 1, 4, 2, 5]):
        with pytest.raises(InputError):
            Game().replay(moves)


@pytest.mark.parametrize("variant", reference.VARIANTS)
def test_results_are_a_few_rounded_lines_and_a_small_table(variant):
    score = ttt_envs.evaluate("random", variant, seat="first")
    estimate = ttt_envs.estimate("random", variant, seat="first", games=300, seed=0)
    for result in (score, estimate):
        lines = str(result).splitlines()
        assert len(lines) <= 5 and max(map(len, lines)) <= 80 and not re.search(r"\.\d{4}", str(result))
        assert f"{result.expected_return:+.3f}" in str(result) and "refuted by the game" in str(result)
        assert len(ElementTree.fromstring(result._repr_html_())) == len(lines)
        assert repr(result).startswith(f"{type(result).__name__}(")


def test_an_assessment_shows_its_refutations_and_keeps_a_name_as_text():
    policy = ttt_envs.as_policy(lowest_cell, "normal")
    policy.name = "<img src=x> $a$"
    assessment = ttt_envs.assess(policy, "normal")
    assert len(drawn_boards(assessment)) == sum(len(seat.lead.refutation) for seat in assessment.seats.values())
    assert "<img" not in assessment._repr_html_() and "$a$" not in assessment._repr_html_()
