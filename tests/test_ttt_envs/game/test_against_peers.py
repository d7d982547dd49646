"""The rules, held against OpenSpiel's and PettingZoo's."""

import numpy as np
import pettingzoo
import pyspiel
import pytest
import reference

import ttt_envs
from ttt_envs import Game


def agree(position, state):
    assert position.result == (state.returns()[0] if state.is_terminal() else None)
    assert list(position.legal_moves) == state.legal_actions()
    assert state.is_terminal() or position.to_move == state.current_player() + 1


def spiel_game(variant, name):
    return pyspiel.load_game(name if variant == "normal" else f"misere(game={name})")


@pytest.mark.parametrize("variant", ["normal", "misere"])
def test_every_position_matches_open_spiel(variant):
    peer = spiel_game(variant, "tic_tac_toe()")
    for moves in reference.boards(variant).values():
        state = peer.new_initial_state()
        for cell in moves:
            state.apply_action(cell)
        agree(Game(variant).position(moves), state)


@pytest.mark.parametrize("variant", ["normal", "misere"])
@pytest.mark.parametrize(("rows", "cols", "line"), [(3, 4, 3), (4, 3, 3), (4, 4, 3), (4, 4, 4), (2, 8, 4), (3, 5, 2)])
def test_seeded_games_on_larger_boards_match_open_spiel(variant, rows, cols, line):
    peer, rng = spiel_game(variant, f"mnk(m={cols},n={rows},k={line})"), np.random.default_rng(0)
    for _ in range(100):
        position, state = Game(variant, rows, cols, line).position(), peer.new_initial_state()
        while position.result is None:
            cell = rng.choice(position.legal_moves)
            position = position.play(cell)
            state.apply_action(cell)
            agree(position, state)


def test_every_position_matches_pettingzoo():
    ours, theirs = ttt_envs.env("normal"), pettingzoo.make("aec", "classic/tictactoe-v3")
    for moves in reference.boards("normal").values():
        for env in (ours, theirs):
            env.reset()
            for cell in moves:
                env.step(cell)
        assert ours.last(observe=False)[1:4] == theirs.last(observe=False)[1:4]
        assert (ours.agent_selection, ours.rewards) == (theirs.agent_selection, theirs.rewards)
        for agent in ours.agents:
            mine, other = ours.observe(agent), theirs.observe(agent)
            assert np.array_equal(mine["observation"], other["observation"])
            assert np.array_equal(mine["action_mask"], other["action_mask"] * (not ours.terminations[agent]))


@pytest.mark.slow
def test_exploitability_of_random_play_matches_open_spiel():
    peer = pyspiel.load_game("tic_tac_toe")
    expected = pyspiel.exploitability(peer, pyspiel.UniformRandomPolicy(peer))
    ours = np.mean([ttt_envs.evaluate("random", seat=seat).exploitability for seat in ("first", "second")])
    assert ours == pytest.approx(expected, abs=1e-9)
    assert round(ours, 3) == 0.960
