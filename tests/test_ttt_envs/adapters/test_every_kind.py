"""Each kind of agent in the manual, against real play: the agent's own code, called in games of reference.py."""

from fractions import Fraction

import numpy as np
import pytest
import reference
import torch
from agents_as_written import board_after, encoded
from helpers import make, slow_except
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

import ttt_agents
from ttt_envs import as_policy, evaluate

VARIANT = "misere"
WEIGHTS = np.random.default_rng(0).normal(size=(18, 9))


def planes(board):
    return reference.observation(VARIANT, board)


def best_legal(scores, mask):
    return int(np.where(mask, scores, -np.inf).argmax())


def by_weights(board):
    return best_legal(planes(board).ravel() @ WEIGHTS, reference.mask(board))


# Each kind gives the policy to score, and a function that makes the same agent's player for one real game.


def function():
    def move(board, player, legal_moves):
        return legal_moves[(board.index(" ") + (player == "X") + board[:5].count("X")) % len(legal_moves)]

    def play(board):
        mark = "XO"[reference.to_move(board) - 1]
        return move(encoded("xo", VARIANT, board), mark, reference.empty_cells(board))

    return as_policy(move, VARIANT, layout="xo"), lambda: play


def function_of_a_batch():
    def policy(observations, masks):
        return np.where(masks, observations.reshape(-1, 18) @ WEIGHTS, -np.inf).argmax(axis=1)

    return as_policy(policy, VARIANT), lambda: by_weights


def per_game():
    def new_player():
        seen = []

        def move(board):
            seen.append(board.index(" "))
            return [cell for cell in range(9) if board[cell] == " "][sum(seen) % board.count(" ")]

        return move

    def real_player():
        move = new_player()
        return lambda board: move(encoded("xo", VARIANT, board))

    return as_policy(new_player, VARIANT, layout="xo", per_game=True), real_player


def pair():
    (first, first_player), (second, second_player) = function(), per_game()

    def real_player():
        players = first_player(), second_player()
        return lambda board: players[reference.to_move(board) - 1](board)

    return as_policy({"first": first, "second": second}), real_player


def module():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(9, 16), torch.nn.Tanh(), torch.nn.Linear(16, 9))

    def play(board):
        logits = network(torch.tensor(encoded("signed", VARIANT, board)).float())
        return best_legal(logits.detach().numpy(), reference.mask(board))

    return as_policy(network, VARIANT, layout="signed"), lambda: play


def sb3_zip():
    model = MaskablePPO("MlpPolicy", make(VARIANT), seed=0)
    model.save("model")

    def play(board):
        return int(model.predict(planes(board), deterministic=True, action_masks=reference.mask(board))[0])

    return ttt_agents.load("model.zip"), lambda: play


def unmasked_dqn():
    model = DQN("MlpPolicy", make(VARIANT), buffer_size=1, seed=0)
    return as_policy(model), lambda: lambda board: int(model.predict(planes(board), deterministic=True)[0])


def recurrent():
    model = RecurrentPPO("MlpLstmPolicy", make(VARIANT), policy_kwargs={"lstm_hidden_size": 8}, seed=1)

    def real_player():
        state = None

        def play(board):
            nonlocal state
            action, state = model.predict(planes(board), state, deterministic=True)
            return int(action)

        return play

    return as_policy(model), real_player


def wrapped():
    def stack(env):
        return VecFrameStack(DummyVecEnv([lambda: env]), 2)

    model = MaskablePPO("MlpPolicy", stack(make(VARIANT, layout="signed")), seed=0)

    def real_player():
        frames = [[0] * 9]

        def play(board):
            frames.append(encoded("signed", VARIANT, board))
            return int(model.predict(np.ravel(frames[-2:]), None, None, True, reference.mask(board))[0])

        return play

    return as_policy(model, wrapper=stack), real_player


def run():
    ttt_agents.train({"variant": VARIANT, "algo": "tabular", "steps": 640, "games": 32, "goal": "budget"}, "run")
    policy = ttt_agents.load("run")
    return policy, lambda: lambda board: int(policy.predict(planes(board))[0])


def chances_against_random(new_player, side, moves=()):
    """A win's, a draw's and a loss's. A new player is led through each game from its start."""
    board = board_after(moves, VARIANT)
    if (result := reference.result(VARIANT, board)) is not None:
        return np.array([Fraction(result * (-1 if side else 1) == each) for each in (1, 0, -1)])
    cells = reference.empty_cells(board)
    if len(moves) % 2 != side:
        return sum(chances_against_random(new_player, side, (*moves, cell)) for cell in cells) / len(cells)
    play = new_player()
    *_, cell = [play(board_after(moves[:made], VARIANT)) for made in range(side, len(moves) + 1, 2)]
    return chances_against_random(new_player, side, (*moves, cell)) if cell in cells else np.array([0, 0, Fraction(1)])


KINDS = [function, function_of_a_batch, per_game, pair, module, sb3_zip, unmasked_dqn, recurrent, wrapped, run]


@pytest.mark.parametrize("kind", slow_except(KINDS, KINDS[:5]))
def test_the_exact_figures_are_those_of_real_play(kind):
    policy, new_player = kind()
    for side, seat in enumerate(("first", "second")):
        score = evaluate(policy, opponent="random", seat=seat)
        expected = chances_against_random(new_player, side).astype(float)
        assert [score.win, score.draw, score.loss] == pytest.approx(expected)
