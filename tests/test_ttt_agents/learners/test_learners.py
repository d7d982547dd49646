import numpy as np
import pytest
import reference
import torch
from helpers import outcome_of

import ttt_agents
from ttt_agents.learners import LEARNERS
from ttt_agents.policies.snapshot import Snapshot
from ttt_envs import Game

BOARDS = reference.unfinished("normal")[::7]
OBSERVATIONS = np.array([reference.observation("normal", board) for board in BOARDS])
MASKS = np.array([reference.mask(board) for board in BOARDS])


def trained(algo, steps=3000):
    env = ttt_agents.make_vec_env("normal", 64, opponent="random", seat="random", illegal="raise")
    learner = LEARNERS[algo](
        LEARNERS[algo].Settings(batch_size=64) if algo != "tabular" else LEARNERS[algo].Settings(), Game(), env, 0
    )
    learner.model.learn(steps)
    return learner


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_no_move_in_training_is_illegal_and_the_export_plays_as_the_model(algo):
    learner = trained(algo)
    architecture, tensors = learner.export()
    policy = Snapshot(Game(), architecture | {"symmetries": False}, tensors).policy()
    masking = {"action_masks": MASKS} if algo == "ppo" else {}
    expected, _ = learner.model.predict(OBSERVATIONS, deterministic=True, **masking)
    assert np.array_equal(policy(OBSERVATIONS, MASKS), expected)


def test_dqns_targets_ignore_taken_cells_and_stay_finite():
    target = trained("dqn").model.q_net_target
    with torch.no_grad():
        target.q_net[-1].bias[4] = 100
        values = target(torch.from_numpy(OBSERVATIONS)).numpy()
        on_a_full_board = target(torch.from_numpy(reference.observation("normal", "OXOOXXXOO")[None]))
    assert np.array_equal(values.argmax(axis=1) == 4, MASKS[:, 4] == 1)
    assert torch.isfinite(on_a_full_board).all()


def test_q_learning_finds_the_solvers_values_from_rewards():
    env = ttt_agents.make_vec_env(
        "notakto", 256, opponent="perfect", seat="random", exploring_starts=1, illegal="raise"
    )
    tabular = LEARNERS["tabular"]
    learner = tabular(tabular.Settings(final_epsilon=1), Game("notakto"), env, 0)
    learner.model.learn(150_000)
    architecture, tensors = learner.export()
    snapshot = Snapshot(Game("notakto"), architecture | {"symmetries": False}, tensors)
    boards = reference.unfinished("notakto")
    for board, row in zip(boards, reference.ask(lambda seen, _: snapshot.scores(seen), "notakto", boards), strict=True):
        values = reference.move_values("notakto", board)
        assert row[list(values)] == pytest.approx(list(values.values()), abs=0.01)


def test_with_symmetries_a_turned_board_gets_an_equivalent_move():
    policy = ttt_agents.train({"steps": 1, "symmetries": True}).policy

    def after_its_move(observations):
        boards = observations.copy().reshape(-1, 9, 2)
        boards[np.arange(len(boards)), policy(observations, 1 - boards.sum(axis=2)), 0] = 1
        return [
            min(np.rot90(side, turns).tobytes() for side in (board, board[::-1]) for turns in range(4))
            for board in boards.reshape(-1, 3, 3, 2)
        ]

    assert after_its_move(np.rot90(OBSERVATIONS, axes=(1, 2))) == after_its_move(OBSERVATIONS)


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_the_learning_rate_halves_by_steps(algo):
    settings = {"learning_rate": 0.008, "half_life": 1024}
    run = ttt_agents.train({"algo": algo, algo: settings, "steps": 2048, "games": 128, "goal": "budget"})
    rows, _, _ = outcome_of(run.folder)
    assert float(rows[-1]["train/learning_rate"]) == 0.002
