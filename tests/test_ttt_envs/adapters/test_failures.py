"""An error about a user's agent shows what the agent was really handed."""

import io
import re

import pytest
import torch

import ttt_envs
from ttt_envs.errors import InputError, PolicyError


def cause_of_failure(agent, **options):
    """The cause that is reported when the agent is the opponent in a game that began with the cells 0, 3 and 1."""
    policy = ttt_envs.as_policy(agent, "normal", **options)
    with pytest.raises(PolicyError) as failure:
        policy.move(ttt_envs.Game().replay([0, 3, 1]), None)
    return failure.value.cause


@pytest.mark.parametrize("layout", ["xo", "xo-grid", "xo-string", "moves", "position"])
@pytest.mark.parametrize("fail", [lambda: None, lambda: 9, lambda: 1 / 0])
def test_a_failure_shows_the_call_that_failed(layout, fail):
    calls = []

    def move(board, player):
        calls.append(f"move({board!r}, player={player!r})")
        return fail()

    assert cause_of_failure(move, layout=layout).count(calls[0]) == 1


def test_a_failure_of_a_player_with_a_memory_gives_the_order_of_play():
    def new_player():
        return lambda board: board.index(" ") if "O" not in board else None

    assert "0,3,1" in cause_of_failure(new_player, layout="xo", per_game=True)


def test_a_call_that_is_too_long_gives_way_to_the_position_in_the_agents_marks():
    def move(board, player, legal_moves, mask):
        return None

    assert "'XX.O.....'" in cause_of_failure(move, layout="xo-grid")


@pytest.mark.parametrize("layout", [lambda position: 1 / 0, lambda position: object()], ids=["fails", "no repr"])
def test_a_layout_that_shows_nothing_gives_way_to_the_position(layout):
    assert "'OO.X.....'" in cause_of_failure(lambda board: None, layout=layout)


def test_a_networks_failure_shows_the_board_in_its_layout():
    network = torch.nn.Linear(9, 9)
    torch.nn.init.constant_(network.bias, float("nan"))
    assert "[-1,-1,0,1,0,0,0,0,0]" in cause_of_failure(network, layout="signed")


@pytest.mark.parametrize(
    "move",
    [
        lambda board: board.index(" "),
        lambda board, player: board.index(" "),
        lambda board, legal_moves: legal_moves[0],
    ],
)
def test_the_layout_that_is_offered_to_a_function_without_one_works(move):
    with pytest.raises(InputError) as refusal:
        ttt_envs.evaluate(move, "normal")
    layout = re.search(r"layout='(\w+)'", refusal.value.advice)[1]
    assert ttt_envs.refute(move, "normal", seat="second", layout=layout)


def test_an_agent_that_waits_for_typing_is_told_so(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with pytest.raises(PolicyError) as failure:
        ttt_envs.evaluate(lambda board: int(input()), "normal", layout="xo")
    assert "input()" in failure.value.advice
