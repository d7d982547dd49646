"""A saved policy plays the same moves as a torch module, in onnxruntime and through `predict`."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import onnxruntime
import pytest
import reference
import torch
from helpers import ROOT, make, make_vec, slow_except
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_masked
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import ttt_agents
import ttt_envs
from ttt_agents.policies.saved_policy import policy_of
from ttt_agents.policies.snapshot import Snapshot
from ttt_envs import Game
from ttt_envs.errors import InputError
from ttt_envs.game.graph import full_graph
from ttt_envs.game.turns import Turns

STORED = ROOT / "tests" / "stored"
PPO, ALPHAZERO = (STORED / "format-2" / "runs" / algo for algo in ("ppo", "alphazero"))
ALGOS = ("ppo", "dqn", "alphazero")
BOARDS = ((3, 3), (2, 4), (4, 3), (4, 4))


def turns_of(game):
    """Every position or, beyond 3x3, those of random games and of games that mirror each move."""
    if game.cells <= 9:
        graph = full_graph(game.rules)
        return Turns.at(game, np.concatenate([graph.keys[graph.turns(side)] for side in (0, 1)]))
    rng, rules, found = np.random.default_rng(0), game.rules, []
    for mirrored in (False, True):
        keys, liking = np.zeros(400, dtype=np.int64), rng.random((400, game.cells))
        if mirrored:  # the players take turns to mark two opposite cells each
            liking = liking + liking[:, ::-1]
        while len(keys):
            found.append(keys)
            scores = liking * rules.masks(keys)
            if mirrored and len(found) % 2:
                scores = scores * (scores < scores.max(axis=1, keepdims=True)) + 1e-9 * rules.masks(keys)
            keys = rules.play(keys, scores.argmax(axis=1))
            keys, liking = keys[~rules.finished(keys)], liking[~rules.finished(keys)]
    return Turns.at(game, np.unique(np.concatenate(found)))


def in_onnxruntime(module, boards):
    torch.onnx.export(module, (boards[:1],), "net.onnx", dynamic_shapes=[{0: "n"}], external_data=False)
    return onnxruntime.InferenceSession("net.onnx").run(None, {"observations": boards.numpy()})[0]


def assert_same_moves(policy, onnx=False):
    turns, module = turns_of(policy.game), policy.to_torch()
    moves, boards = policy(turns.observations, turns.masks), torch.tensor(turns.observations).float()
    scores = module(boards).detach()
    assert np.array_equal(scores.argmax(dim=1), moves)
    assert np.array_equal(scores.isfinite(), turns.masks)
    if onnx:
        assert np.array_equal(in_onnxruntime(module, boards).argmax(axis=1), moves)
    return scores


def full_of_ties(game, kind, symmetries):
    """The network's weights are -1, 0 and 1, so every library computes its outputs exactly."""
    rng, cells = np.random.default_rng(0), game.cells
    sizes = (2 * cells, 4, cells) if kind == "mlp" else (3 * cells, 4, cells + 1)
    tensors = {}
    for layer, (before, after) in enumerate(pairwise(sizes)):
        tensors[f"{layer}.weight"] = rng.integers(-1, 2, (after, before)).astype(np.float32)
        tensors[f"{layer}.bias"] = rng.integers(-1, 2, after).astype(np.float32)
    architecture = {"kind": kind, "hidden": [4], "activation": "relu", "outputs": "logits", "symmetries": symmetries}
    return policy_of(Snapshot(game, architecture, tensors))


@pytest.mark.parametrize("variant", reference.VARIANTS)
@pytest.mark.parametrize("board", BOARDS, ids=str)
def test_ties_and_mirror_images_get_the_policys_move(variant, board):
    for kind, symmetries in product(("mlp", "policy-value"), (True, False)):
        best_two = assert_same_moves(full_of_ties(Game(variant, *board), kind, symmetries)).topk(2).values
        assert (best_two[:, 0] == best_two[:, 1]).any()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_precision_turns_boards_as_the_policy_does(dtype):
    policy = full_of_ties(Game("normal", 4, 4), "policy-value", True)
    turns = turns_of(policy.game)
    moves, boards = policy(turns.observations, turns.masks), torch.tensor(turns.observations).float()
    assert np.array_equal(policy.to_torch().to(dtype)(boards.to(dtype)).argmax(dim=1), moves)
    with torch.autocast("cpu", dtype):
        assert np.array_equal(policy.to_torch()(boards).argmax(dim=1), moves)


@pytest.mark.slow
@pytest.mark.parametrize(("board", "kind"), list(product(BOARDS, ("mlp", "policy-value"))), ids=str)
def test_they_get_it_in_onnxruntime_too(board, kind):
    assert_same_moves(full_of_ties(Game("misere", *board), kind, True), onnx=True)


@pytest.mark.parametrize("run", slow_except([PPO, ALPHAZERO, STORED / "format-1/runs/dqn"], quick=[ALPHAZERO]))
def test_a_stored_run_plays_the_same_in_torch_and_onnxruntime(run):
    assert_same_moves(ttt_agents.load(run), onnx=True)


@pytest.mark.slow
@pytest.mark.parametrize("algo", ALGOS)
@pytest.mark.parametrize("game", [("normal", 3, 3), ("misere", 3, 4), ("notakto", 4, 4)], ids=str)
def test_a_new_run_plays_the_same_in_torch_and_onnxruntime(algo, game):
    ttt_agents.train(dict(zip(("variant", "rows", "cols"), game, strict=True), algo=algo, steps=10_000), "run")
    assert_same_moves(ttt_agents.load("run"), onnx=True)


def test_the_module_is_a_copy_that_scores_as_the_policy_does_and_draws_no_random_numbers():
    policy, generator = ttt_agents.load(PPO), torch.get_rng_state()
    module, score = policy.to_torch(), ttt_envs.evaluate(policy, policy.game)
    assert torch.equal(generator, torch.get_rng_state())
    assert ttt_envs.evaluate(module, policy.game) == score
    for parameter in module.parameters():
        parameter.data.zero_()
    assert ttt_envs.evaluate(policy_of(replace(policy.snapshot)), policy.game) == score


@pytest.mark.parametrize("shape", [(3, 3, 2), (1, 2, 3, 3), (1, 9)], ids=str)
def test_the_module_refuses_other_layouts(shape):
    with pytest.raises(InputError, match="batch of planes"):
        ttt_agents.load(PPO).to_torch()(torch.zeros(shape))


def test_a_table_and_a_search_are_refused_but_can_predict(misere_run):
    for policy, cause in [
        (ttt_agents.load(misere_run.folder), "table"),
        (ttt_agents.load(ALPHAZERO, search=4), "search"),
    ]:
        with pytest.raises(InputError, match=cause):
            policy.to_torch()
        turns = turns_of(policy.game)[::9]
        assert np.array_equal(policy.predict(turns.observations)[0], policy(turns.observations, turns.masks))


@pytest.mark.parametrize("evaluate", [evaluate_policy, evaluate_masked], ids=["sb3", "contrib"])
def test_evaluate_policy_takes_a_saved_policy(evaluate, misere_run):
    policy, options = ttt_agents.load(misere_run.folder), {"opponent": "perfect", "seat": "random"}
    for env in (Monitor(make("misere", **options)), ttt_agents.make_vec_env("misere", 4, dtype="float32", **options)):
        assert evaluate(policy, env, 20) == (0, 0)


def test_predict_takes_one_board_a_dict_and_finished_games(misere_run):
    policy, start = ttt_agents.load(misere_run.folder), Game("misere").position()
    for observation in (start.observation(), {"observation": start.observation(), "action_mask": start.mask()}):
        action, state = policy.predict(observation, action_masks=start.mask())
        assert (action.shape, action, state) == ((), 4, None)  # the only opening that does not lose
    games = make_vec("misere", 8, opponent="random", seat="random")
    observations, _ = games.reset(seed=0)
    for _ in range(12):
        observations, rewards, *_ = games.step(policy.predict(observations)[0])
        assert rewards.min() >= 0


def test_predict_samples_only_when_asked_and_then_by_its_logits():
    greedy, sampler = ttt_agents.load(PPO), ttt_agents.load(PPO, deterministic=False)
    boards = np.zeros((2000, 3, 3, 2))
    chances = greedy.to_torch()(torch.zeros(1, 3, 3, 2)).softmax(dim=1)[0].detach().numpy()
    assert {*greedy.predict(boards)[0], *sampler.predict(boards, deterministic=True)[0]} == {chances.argmax()}
    np.random.seed(0)
    cells = greedy.predict(boards, deterministic=False)[0]
    np.random.seed(0)
    assert np.array_equal(sampler.predict(boards)[0], cells)
    assert np.bincount(cells, minlength=9) / len(cells) == pytest.approx(chances, abs=0.04)


@pytest.mark.parametrize(
    ("observation", "masks", "cause"),
    [
        (np.zeros((4, 9)), None, "no layout"),
        (np.zeros((2, 3, 3)), None, "no layout"),
        (np.full((3, 3, 2), 0.3), None, "only 0 and 1"),
        (np.zeros((3, 3, 2)), np.zeros(9), "action_masks"),
        (np.zeros((3, 3, 2)), np.ones(4), "action_masks"),
    ],
)
def test_predict_refuses_what_it_cannot_read(observation, masks, cause):
    with pytest.raises(InputError, match=cause):
        ttt_agents.load(PPO).predict(observation, action_masks=masks)
