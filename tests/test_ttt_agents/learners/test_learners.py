from dataclasses import asdict

import numpy as np
import pytest
import reference
import torch
from helpers import ROOT, outcome_of, python

import ttt_agents
from ttt_agents.learners.games import TrainersGames
from ttt_agents.learners.registry import LEARNERS, find_learner
from ttt_agents.policies.saved_policy import policy_of
from ttt_agents.policies.snapshot import Snapshot
from ttt_envs import Game
from ttt_envs.envs.batch import Batch
from ttt_envs.game.position import key_of

BOARDS = reference.unfinished("normal")[::7]
OBSERVATIONS = np.array([reference.observation("normal", board) for board in BOARDS])
MASKS = np.array([reference.mask(board) for board in BOARDS])


def trained(algo, steps=3000, game="normal", size=64, settings=None, **options):
    options = {"opponent": "random", "seat": "random", "illegal": "raise"} | options
    games = TrainersGames(Batch(Game(game), size, **options), 0, symmetries=False)
    learner = find_learner(algo)(LEARNERS[algo].settings(**settings or {"batch_size": 64}), games, 0)
    games.begin()
    while games.steps < steps:
        learner.learn()
    return learner


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_no_move_in_training_is_illegal_and_the_export_plays_as_the_model(algo):
    learner = trained(algo)
    masking = {"action_masks": MASKS} if algo == "ppo" else {}
    expected, _ = learner.model.predict(OBSERVATIONS, deterministic=True, **masking)
    assert np.array_equal(policy_of(learner.policy())(OBSERVATIONS, MASKS), expected)


def test_dqns_targets_ignore_taken_cells_and_stay_finite():
    target = trained("dqn").model.q_net_target
    with torch.no_grad():
        target.q_net[-1].bias[4] = 100
        values = target(torch.from_numpy(OBSERVATIONS)).numpy()
        on_a_full_board = target(torch.from_numpy(reference.observation("normal", "OXOOXXXOO")[None]))
    assert np.array_equal(values.argmax(axis=1) == 4, MASKS[:, 4] == 1)
    assert torch.isfinite(on_a_full_board).all()


def test_q_learning_finds_the_solvers_values_from_rewards():
    learner = trained("tabular", 150_000, "notakto", 256, {"final_epsilon": 1}, opponent="perfect", exploring_starts=1)
    snapshot = learner.policy()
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


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        (
            "ppo",
            {"vf_coef": 0.9, "clip_range_vf": 0.3, "normalize_advantage": False, "target_kl": 0.5, "max_grad_norm": 2},
        ),
        ("dqn", {"tau": 0.5, "learning_starts": 64, "n_steps": 2, "max_grad_norm": 2}),
    ],
)
def test_sb3s_other_settings_reach_the_model(algo, settings):
    model = trained(algo, 600, settings=settings | {"batch_size": 64}).model
    for name, value in settings.items():
        found = getattr(model, name)
        assert (found(1) if callable(found) else found) == value


def test_a_saved_policys_move_does_not_depend_on_the_batch():
    rng = np.random.default_rng(0)
    hidden, last = rng.normal(size=(300, 18)), rng.normal(size=(1, 300)) + 1e-7 * rng.normal(size=(9, 300))
    tensors = {"0.weight": hidden, "0.bias": np.zeros(300), "1.weight": last, "1.bias": np.full(9, 0.3)}
    architecture = {"kind": "mlp", "hidden": [300], "activation": "tanh", "outputs": "logits", "symmetries": False}
    weights = {name: each.astype(np.float32) for name, each in tensors.items()}
    policy = policy_of(Snapshot(Game(), architecture, weights))
    alone = [policy(OBSERVATIONS[row : row + 1], MASKS[row : row + 1])[0] for row in range(len(BOARDS))]
    assert policy(OBSERVATIONS, MASKS).tolist() == alone
    assert len(set(alone)) > 3
    assert policy(OBSERVATIONS[:7], MASKS[:7]).tolist() == alone[:7]


@pytest.mark.slow
def test_saved_policies_and_tabular_training_need_no_torch():
    run = ttt_agents.train({"steps": 1})
    commands = [["evaluate", str(run.folder)], ["watch", str(run.folder), "--out", "game.gif"]]
    commands += [["train", str(ROOT / "configs/ladder/3x4-misere.yaml"), "--algo", "tabular", "--set", "steps=1"]]
    code = f"import sys; from ttt_agents.cli import _run; print([*map(_run, {commands})], 'torch' in sys.modules)"
    assert python(code).endswith("[0, 0, 0] False\n")


@pytest.mark.parametrize("game", [Game("normal"), Game("notakto", 4, 4), Game("misere", 2, 4)], ids=str)
@pytest.mark.parametrize("algo", ["ppo", "tabular", "alphazero"])
def test_answering_each_class_once_changes_no_move(game, algo, monkeypatch):
    snapshot = ttt_agents.train({**asdict(game), "algo": algo, "steps": 1, "games": 64}).policy.snapshot
    keys = np.array([*map(key_of, game.positions())])
    plain = policy_of(snapshot)
    monkeypatch.setattr("ttt_agents.policies.saved_policy.is_large", lambda rules: True)
    by_class = policy_of(snapshot)
    assert type(by_class) is not type(plain)
    for some in (keys[::3], keys):
        assert np.array_equal(by_class.answer(some), plain.answer(some))
