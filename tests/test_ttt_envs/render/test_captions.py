import numpy as np
import pytest
from helpers import lowest_cell

from ttt_envs import Game, as_policy, make_policy
from ttt_envs.game.history import History
from ttt_envs.policies.paper import STRATEGIES
from ttt_envs.render.captions import reason_for, standing
from ttt_envs.render.match import YOU, Match, Player, Script
from ttt_envs.render.strips import lesson


def caption(policy, cells, other=YOU):
    match = Match(policy.game, [Player.of(policy), other], np.random.default_rng(0))
    for cell in cells:
        match.play(cell)
    return match.caption


def test_an_emergency_says_whether_it_wins_or_blocks():
    paper = make_policy("paper")
    assert caption(paper, [0, 3, 1, 4, 2]).endswith("cell 2 to complete its own line (rule: emergency).")
    assert caption(paper, [0, 4, 8, 1, 7]).endswith("cell 7 to block your line (rule: emergency).")
    assert "to block its opponent's line" in caption(paper, [0, 4, 8, 1, 7], Player("Blue"))


def test_the_caption_of_a_losing_move_is_the_lesson_in_the_agents_marks():
    agent, moves = as_policy(lambda board: board.index(" "), layout="xo"), [3, 0, 4, 1, 5]
    match = Match(Game(), [Player("A"), Player.of(agent)], np.random.default_rng(0), Script(moves))
    match.play_out()
    assert match.frames[4][1] == lesson(History.replay(Game(), moves, "XO")[-1])


def test_a_users_agent_keeps_its_name_and_is_given_no_reason():
    assert caption(as_policy(lowest_cell), [0]) == "lowest_cell chose cell 0."


@pytest.mark.parametrize(("name", "variant"), [(name, variant) for name in STRATEGIES for variant in STRATEGIES[name]])
def test_every_move_of_the_paper_has_a_reason_that_is_true_of_its_line(name, variant):
    game, policy = Game(variant), make_policy(name, variant)
    for position in list(game.positions())[::7]:
        module, (cell, *_) = policy.strategy.decide(position)
        reason = reason_for(policy, History(position), cell, "your")
        completes = bool(History(position.play(cell)).completed_lines)
        cannot_avoid_losing = completes and variant != "normal"
        assert reason.count(module) == (0 if cannot_avoid_losing else 1)  # the rule is named, and never twice
        assert "{" not in reason
        assert completes == reason.startswith("to complete" if variant == "normal" else "because every empty cell")


@pytest.mark.parametrize(
    ("variant", "moves", "words"),
    [
        ("notakto", [0, 1, 2], "Blue wins. Red completed a line"),
        ("notakto", [4, 4], "Red wins by forfeit. Blue chose a taken cell"),
        ("misere", [0, 3, 1, 4, 2], "Second player (X) wins. O completed a line"),
        ("normal", [4, 0, 2, 6, 3, 5, 1, 7, 8], "Draw. The board is full"),
        ("notakto", [4], "Blue to move"),
    ],
)
def test_a_result_comes_with_its_reason(variant, moves, words):
    history = Game(variant).replay(moves)
    assert standing(history) == words and words in history._repr_html_()
