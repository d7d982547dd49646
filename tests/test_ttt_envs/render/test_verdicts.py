"""What a report on an agent shows, in the terminal, in a notebook and as JSON."""

import json
import random
import re
from itertools import product
from xml.etree import ElementTree

import pytest
import reference
from agents_as_written import best_cells, board_of_letters

from ttt_agents.reports.assessment_json import as_json
from ttt_envs import Game, assess
from ttt_envs.render.text.summary import results
from ttt_envs.scoring.sampling import FEWEST_GAMES


def best(position):
    return best_cells(position.board, position.game.variant)


# For each kind of agent, how it moves and what the verdict claims of its seat.
KINDS = {
    "certified": (lambda position: best(position)[0], "is unbeatable"),
    "refuted": (lambda position: position.legal_moves[-1], "can be beaten"),
    "estimated": (lambda position: random.choice(best(position)), "went unbeaten"),
    "refuted by play": (lambda position: random.choice(position.legal_moves), "can be beaten"),
}


def unwrapped(thing):
    return " ".join(str(thing).split())


def first_empty(board, player):
    return board.index(" ")


@pytest.mark.parametrize(
    ("variant", "first", "second"),
    [
        *product(["normal"], KINDS, KINDS),
        *product(["notakto"], KINDS, ["certified", "refuted by play"]),  # the second seat is lost either way
    ],
)
def test_every_view_shows_any_mix_of_exact_estimated_and_lost_seats(variant, first, second, few_throws):
    random.seed(0)
    pair = {"first": KINDS[first][0], "second": KINDS[second][0]}
    brief = assess(pair, variant, layout="position", games=FEWEST_GAMES)
    full = assess(pair, variant, layout="position", games=FEWEST_GAMES, full=True, mistakes=True)

    claims = {KINDS[first][1]} if variant == "notakto" else {KINDS[first][1], KINDS[second][1]}
    assert {claim for _, claim in KINDS.values() if claim in brief.verdict} == claims
    assert unwrapped(brief).startswith(brief.verdict)
    assert unwrapped(full).startswith(full.verdict)
    assert max(map(len, f"{brief}\n{full}".splitlines())) <= 80
    assert len(str(brief).splitlines()) <= 22
    assert ElementTree.fromstring(full._repr_html_().replace("<br>", "")).findtext("p/b") == full.verdict
    record = json.loads(json.dumps(as_json([full], [])))
    assert len(record["scores"]) + len(record["estimates"]) == 6


@pytest.mark.parametrize(("seat", "mark"), [("first", "X"), ("second", "O")])
def test_a_lost_game_is_drawn_in_the_marks_that_the_agent_was_handed(seat, mark):
    assessment = assess(first_empty, layout="xo", seat=seat)
    call = assessment.seats[seat].losing_call.partition(" returned")[0]
    board, player = eval(call, {"first_empty": lambda board, player: (board, player)})
    *rows, captions = str(assessment).split("\n\n")[2].splitlines()
    start = captions.index(" losing")
    drawn = "".join(row.ljust(80)[start : start + 9] for row in rows)
    assert player == mark
    assert f"*{mark}*" in drawn
    assert list(drawn.replace(f"*{mark}*", " . ")[1::3].replace(".", " ")) == board
    after = re.search(r'aria-label="([^"]*)"(?:(?!<svg).)*<b>losing move', assessment._repr_html_())[1]
    assert after == drawn[1::3]


def test_the_list_of_mistakes_has_the_agents_marks_too():
    assessment = assess(first_empty, layout="xo", seat="second", mistakes=True)
    listed = re.findall(r"^(\S{3})/(\S{3})/(\S{3}) ", str(assessment), re.MULTILINE)
    assert [board_of_letters("".join(rows)) for rows in listed] == [
        mistake.board for mistake in assessment.seats["second"].mistakes[:20]
    ]


def test_a_crowded_screen_loses_its_results_and_keeps_its_blank_lines_and_warnings():
    def crowded(board, mark="O", calls=[]):  # noqa: B006
        calls.append(board)
        return board.index(" ") if len(calls) < 6 else random.choice(range(9))

    crowded.__name__ = "a_function_with_a_name_that_is_long_enough_to_make_the_verdict_wrap"
    assessment = assess(crowded, layout="xo")
    text = str(assessment)
    assert "losses" not in text
    assert text.count("\n\n") >= 5
    assert all(each in unwrapped(text) for each in assessment.warnings + assessment.notes)


def test_an_agent_that_can_be_held_to_a_draw_is_not_called_beaten():
    def content_with_a_draw(position):
        values = position.game.move_values(position)
        return min((cell for cell in values if values[cell] >= 0), key=values.get)

    assessment = assess(content_with_a_draw, Game("normal", 3, 4), seat="first", layout="position")
    ending = assessment.policy.game.replay(assessment.seats["first"].verdict.refutation)
    assert ending.winner == 0
    assert "can miss a sure win" in assessment.verdict


@pytest.mark.parametrize(("games", "is_shown"), [(FEWEST_GAMES - 1, False), (FEWEST_GAMES, True)])
def test_no_share_is_shown_from_too_few_games(games, is_shown):
    assessment = assess(KINDS["refuted by play"][0], layout="position", games=games, full=True)
    assert [row[-1] for row in results(assessment).rows] == [str(games)] * 2
    assert bool(re.search(r"\d%(?! interval)", str(assessment) + results(assessment).rows[0][1])) == is_shown


@pytest.mark.parametrize("variant", reference.VARIANTS)
def test_the_first_screen_uses_no_word_of_the_specialists(variant, few_throws):
    for agent, layout in [(first_empty, "xo"), (KINDS["estimated"][0], "position"), ("perfect", None)]:
        text = str(assess(agent, variant, layout=layout, games=FEWEST_GAMES))
        assert not re.search(r"mask|dice|state\b|value|module|noise|exploit|batch|interval", text)
