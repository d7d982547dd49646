import itertools

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import reference
import torch
from helpers import always_zero, lowest_cell, make
from sb3_contrib import QRDQN, MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from torch import nn

import ttt_agents
import ttt_envs
from ttt_envs import Game, act, as_policy, evaluate, refute

BOARDS = reference.unfinished("normal")[::15]
OBSERVATIONS = np.array([reference.observation("normal", board) for board in BOARDS])
MASKS = np.array([reference.mask(board) for board in BOARDS])


class PettingZooSeat(gym.Env):
    """tictactoe_v3 as one agent that plays both sides, as in PettingZoo's own SB3 tutorial."""

    def __init__(self):
        self.env = pettingzoo.make("aec", "classic/tictactoe-v3")
        self.observation_space = self.env.observation_space("player_1")
        self.action_space = self.env.action_space("player_1")

    def reset(self, seed=None, options=None):
        self.env.reset()
        return self.env.last()[0], {}

    def step(self, action):
        self.env.step(int(action))
        observation, reward, terminated, *_ = self.env.last()
        return observation, -float(reward), terminated, False, {}

    def action_masks(self):
        return self.env.last()[0]["action_mask"]


FORMS = {
    "plain": (lambda: make("normal"), OBSERVATIONS),
    "flat": (lambda: gym.wrappers.FlattenObservation(make("normal")), OBSERVATIONS.reshape(-1, 18)),
    "dict": (PettingZooSeat, {"observation": OBSERVATIONS, "action_mask": MASKS}),
    "flat dict": (
        lambda: gym.wrappers.FlattenObservation(PettingZooSeat()),
        np.hstack([MASKS, OBSERVATIONS.reshape(-1, 18)]),
    ),
}
QUICK = {MaskablePPO: {"n_steps": 64}, PPO: {"n_steps": 64}, A2C: {}, DQN: {"learning_starts": 16, "buffer_size": 99}}


@pytest.mark.parametrize(("algorithm", "form"), list(itertools.product(QUICK, FORMS)))
def test_sb3_models_play_as_they_predict_live_and_from_a_zip(algorithm, form):
    make_env, inputs = FORMS[form]
    policy_name = "MultiInputPolicy" if form == "dict" else "MlpPolicy"
    model = algorithm(policy_name, make_env(), seed=0, **QUICK[algorithm]).learn(64)
    masking = {"action_masks": MASKS} if algorithm is MaskablePPO else {}
    expected, _ = model.predict(inputs, deterministic=True, **masking)
    model.save("model")
    assert np.array_equal(as_policy(model)(OBSERVATIONS, MASKS), expected)
    assert np.array_equal(ttt_agents.load("model.zip")(OBSERVATIONS, MASKS), expected)
    sampled = as_policy(model, deterministic=False)(OBSERVATIONS, MASKS)
    assert ttt_agents.load("model.zip", deterministic=False)(OBSERVATIONS, MASKS) == pytest.approx(sampled)
    assert (evaluate(model, opponent="random").forfeit > 0) == (algorithm is not MaskablePPO)
    assert evaluate(as_policy(model, mask=True), opponent="random").forfeit == 0


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, DQN])
def test_sampling_probabilities_match_how_the_model_samples(algorithm):
    model = algorithm("MlpPolicy", make("normal"), seed=0, **QUICK[algorithm])
    model.exploration_rate = 0.4
    if algorithm is not DQN:
        nn.init.normal_(model.policy.action_net.bias)
    masking = {"action_masks": MASKS[9]} if algorithm is MaskablePPO else {}
    draws = [model.predict(OBSERVATIONS[9], **masking)[0] for _ in range(1500)]
    (chances,) = as_policy(model, deterministic=False)(OBSERVATIONS[9:10], MASKS[9:10])
    assert np.bincount(draws, minlength=9) / 1500 == pytest.approx(chances, abs=0.05)


def test_an_untrained_maskable_ppo_forfeits_only_if_unmasked():
    model = MaskablePPO("MlpPolicy", make("normal"), seed=0)
    assert evaluate(model).forfeit == 0 < evaluate(as_policy(model, mask=False)).forfeit


def test_quantile_dqn():
    model = QRDQN("MlpPolicy", make("normal"), buffer_size=9, seed=0)
    assert np.array_equal(as_policy(model)(OBSERVATIONS, MASKS), model.predict(OBSERVATIONS, deterministic=True)[0])


def test_a_model_of_another_board_is_refused():
    with pytest.raises(ValueError, match="12 cells"):
        as_policy(PPO("MlpPolicy", make("normal")), Game("normal", 3, 4))


def test_torch_modules_take_shaped_or_flat_boards_and_are_left_as_they_were():
    layer = nn.Linear(18, 9)
    logits = layer(torch.tensor(OBSERVATIONS, dtype=torch.float32).flatten(1)).detach()
    legal_logits = logits.masked_fill(torch.tensor(MASKS == 0), -torch.inf)
    for module in (layer, nn.Sequential(nn.Flatten(), layer, nn.Dropout(0.5))):
        assert np.array_equal(as_policy(module)(OBSERVATIONS, MASKS), legal_logits.argmax(1))
        assert np.array_equal(as_policy(module, mask=False)(OBSERVATIONS, MASKS), logits.argmax(1))
        sampled = as_policy(module, deterministic=False)(OBSERVATIONS, MASKS)
        assert sampled == pytest.approx(legal_logits.softmax(1).numpy(), abs=1e-6)
        assert all(part.training for part in module.modules())


def test_broken_torch_modules_are_refused():
    broken = nn.Linear(18, 9)
    nn.init.constant_(broken.bias, float("nan"))
    for module, message in [
        (broken, "NaN.*position"),
        (nn.Linear(18, 4), "one logit per cell"),
        (nn.Linear(5, 9), "neither"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(module)


def test_functions_of_one_observation():
    def mixed(observation, mask):
        return np.eye(9)[mask.argmax()] if observation.sum() % 4 == 1 else int(mask.argmax())

    functions = [lambda observation, mask: mask.argmax(), lambda observation: observation.sum(-1).argmin(), mixed]
    assert [evaluate(as_policy(each, batched=False)) for each in functions] == [evaluate(lowest_cell)] * 3
    with pytest.raises(ValueError, match="batched=False"):
        evaluate(functions[0])


def test_masking_a_function_that_has_no_legal_move_makes_it_random():
    assert as_policy(always_zero, mask=True)(*(rows[1:2] for rows in (OBSERVATIONS, MASKS))).sum() == pytest.approx(1)
    assert evaluate(as_policy(always_zero, mask=True), opponent="random").forfeit == 0


def faulty_at(board, fault):
    def policy(observations, masks):
        chances = masks / masks.sum(axis=1, keepdims=True)
        for row in np.flatnonzero((observations == reference.observation("normal", board)).all(axis=(1, 2, 3))):
            chances[row] = fault()
        return chances

    return policy


@pytest.mark.parametrize("score", [evaluate, refute])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: np.nan, "NaN"),
        (lambda: [2, -1] + [0] * 7, "negative"),
        (lambda: 0.1111, "do not sum to one"),
        (lambda: {}["key"], r"KeyError: 'key' at .*test_adapters\.py, line \d+"),
        (lambda: exit(3), "SystemExit"),
    ],
)
def test_bad_answers_are_refused_naming_the_position(score, fault, message):
    with pytest.raises(ValueError, match=rf"{message}.* position 'X\.\.\.O\.\.\.O"):
        score(faulty_at("X...O...O", fault))


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda boards, masks: masks[:, :5], "shape"),
        (lambda boards, masks: None, "returned None"),
        (lambda boards, masks: ["a"] * len(masks), "returned"),
        (lambda boards, masks: np.full(len(masks), 9), "no cell"),
        (lambda boards, masks: np.full(len(masks), 1.5), "no cell"),
        (7, "not a policy"),
        ("runs/normal", r"ttt_agents\.load"),
        (ttt_envs.make_policy("paper", "misere"), "plays misere, not normal"),
    ],
)
def test_what_is_no_policy_is_refused(policy, message):
    for score in (evaluate, refute):
        with pytest.raises(ValueError, match=message):
            score(policy, "normal")


def test_a_policy_may_print_and_scribble_on_its_input(capsys):
    def untidy(observations, masks):
        print("thinking")
        cells = masks.argmax(axis=1)
        observations[:], masks[:] = 0, 0
        return cells

    assert evaluate(untidy) == evaluate(lowest_cell)
    assert "thinking" in capsys.readouterr().out  # the library leaves the streams alone


def test_act_draws_from_the_policy():
    env, rng = ttt_envs.env("normal"), np.random.default_rng(0)
    env.reset(options={"moves": [4, 1]})
    assert {act(ttt_envs.make_policy("paper"), env.last()[0], rng) for _ in range(30)} == {0, 2}
    assert act(lowest_cell, env.last()[0], rng) == 0
    with pytest.raises(ValueError, match="no legal move"):
        act(lowest_cell, env.observe("player_2"), rng)


def test_tensors_that_numpy_has_no_type_for():
    def in_bfloat16(observations, masks):
        return torch.eye(9, dtype=torch.bfloat16)[masks.argmax(axis=1)]

    assert evaluate(in_bfloat16) == evaluate(lowest_cell)
