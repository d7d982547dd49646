"""SB3 models, with real play as the oracle: every game, through the model's own wrappers and its own `predict`."""

import pickle
import textwrap
import warnings
from copy import deepcopy
from functools import cache, wraps
from itertools import product
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from helpers import make
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from stable_baselines3.dqn.policies import DQNPolicy

import ttt_agents
from ttt_envs import Game, InputError, as_policy, assess, estimate, evaluate, refute

GAME = Game("normal")
pytestmark = pytest.mark.filterwarnings("ignore:.*(random play|first empty cell)")


def in_vec(env):
    return DummyVecEnv([lambda: env])


def stack(env):
    return VecFrameStack(in_vec(env), 2)


def rescale(env):
    return wrappers.RescaleObservation(env, np.float32(-1), np.float32(1))


def grey_levels(env):
    space = spaces.Box(0, 255, env.observation_space.shape, np.uint8)
    return wrappers.TransformObservation(env, lambda board: (255 * board).astype(np.uint8), space)


def with_mask(env):
    space = spaces.Dict(observation=env.observation_space, action_mask=spaces.Box(0, 1, (9,)))
    masks = env.unwrapped.action_masks
    return wrappers.TransformObservation(env, lambda board: {"observation": board, "action_mask": masks()}, space)


def discrete_cells(env):
    return wrappers.TransformObservation(env, lambda board: board.astype(np.int64), spaces.MultiDiscrete([3] * 9))


def with_statistics(env):
    env.obs_rms.mean, env.obs_rms.var = env.obs_rms.mean + 0.17, env.obs_rms.var * 0.13
    return env


def vec_normalize(env):
    return with_statistics(VecNormalize(in_vec(env), training=False))


def normalize_observation(env):
    env = with_statistics(wrappers.NormalizeObservation(env))
    env.update_running_mean = False
    return env


class RowsAndColumns(gym.ActionWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.action_space = spaces.MultiDiscrete([3, 3], np.uint8)

    def action(self, action):
        return 3 * int(action[0]) + int(action[1])

    def action_masks(self):
        free = self.unwrapped.action_masks().reshape(3, 3)
        return np.r_[free.any(1), free.any(0)]


class Shifted(gym.ActionWrapper):
    def action(self, action):
        return (action + 1) % 9

    def action_masks(self):
        return np.roll(self.unwrapped.action_masks(), -1)


def short_actions(env):
    return wrappers.TransformAction(env, int, spaces.Discrete(9, dtype=np.int32))


# The layout inside each wrapper, and whether a model behind it is scored without wrapper=.
SETUPS = {
    "plain": ("planes", gym.Wrapper, True),
    "flat": ("channels", wrappers.FlattenObservation, True),
    "dict": ("planes", with_mask, True),
    "flat dict": ("planes", lambda env: wrappers.FlattenObservation(with_mask(env)), True),
    "discrete cells": ("digits", discrete_cells, True),
    "int32 actions": ("signed", short_actions, True),
    "rows and columns": ("planes", RowsAndColumns, True),
    "VecFrameStack": ("signed", stack, False),
    "FrameStackObservation": ("signed", lambda env: wrappers.FrameStackObservation(env, 2), False),
    "RescaleObservation": ("planes", rescale, False),
    "0 and 255": ("planes", grey_levels, False),
    "NormalizeObservation": ("planes", normalize_observation, False),
    "VecNormalize": ("planes", vec_normalize, False),
    "stacked VecNormalize": ("signed", lambda env: VecFrameStack(vec_normalize(env), 2), False),
    "shifted actions": ("planes", Shifted, False),
}


@cache
class Table:
    """Real games as second player, in a real environment whose opponent does as it is told."""

    def __init__(self, setup):
        self.layout, self.wrapper, _ = SETUPS[setup]
        self.replies, self.observed = [], {}
        env = make("normal", opponent=as_policy(self.reply, layout="moves"), layout=self.layout, dtype="float32")
        self.games = BaseAlgorithm._wrap_env(self.wrapper(env), monitor_wrapper=False)

    def reply(self, moves):
        told = self.replies[len(moves) // 2 :]
        return told[0] if told else min(set(range(9)) - set(moves))

    def observe(self, moves, actions):
        """The result is cached, because most models here play the same games."""
        if moves not in self.observed:
            self.replies = moves[::2]
            seen = [deepcopy(self.games.reset())] + [deepcopy(self.games.step(action)[0]) for action in actions]
            self.observed[moves] = seen, np.stack(self.games.env_method("action_masks"))
        return self.observed[moves]

    def every_game(self, choose, cell_of, moves=(), actions=()):
        """Yields each game's moves and its result for the second player. `choose` gets every observation so far."""
        for reply in GAME.position(moves).legal_moves:
            so_far = (*moves, reply)
            if (result := GAME.position(so_far).result) is not None:
                yield so_far, -result
                continue
            action = choose(*self.observe(so_far, actions), so_far)
            cell = cell_of(action[0])
            if cell in so_far or GAME.position((*so_far, cell)).result is not None:
                yield (*so_far, cell), -1 if cell in so_far else 1
            else:
                yield from self.every_game(choose, cell_of, (*so_far, cell), (*actions, action))


def cell_of(setup):
    return {
        "rows and columns": lambda pair: int(3 * pair[0] + pair[1]),
        "shifted actions": lambda n: int(n + 1) % 9,
    }.get(setup, int)


@cache
def lessons(setup):
    """What a perfect player observes behind these wrappers, its actions, the taken cells, and its games."""
    table, examples = Table(setup), {}

    def perfect(seen, masks, moves):
        values = GAME.move_values(GAME.position(moves))
        cell = max(values, key=values.get)
        place = (cell - 1) % 9 if setup == "shifted actions" else cell
        examples[pickle.dumps(seen[-1])] = seen[-1], place, GAME.position(moves).mask() == 0
        return np.array([divmod(place, 3) if setup == "rows and columns" else place])

    games = dict(table.every_game(perfect, cell_of(setup)))
    seen, places, taken = zip(*examples.values(), strict=True)
    batch = {key: np.vstack([each[key] for each in seen]) for key in seen[0]} if setup == "dict" else np.vstack(seen)
    return batch, torch.tensor(places), torch.tensor(np.array(taken)), games


def scores_of(network, inputs, count):
    if hasattr(network, "q_net"):
        return network.q_net(inputs)
    if hasattr(network, "quantile_net"):
        return network.quantile_net(inputs).mean(1)
    if not hasattr(network, "mlp_extractor"):
        return network.action_net(network.extract_features(inputs, network.features_extractor))
    features = network.extract_features(inputs)
    if hasattr(network, "lstm_actor"):
        features = network.lstm_actor(features[None])[0][0]
    logits = network.action_net(network.mlp_extractor.forward_actor(features))
    return logits if logits.shape[1] == 9 else (logits[:, :3, None] + logits[:, None, 3:]).reshape(count, 9)


def fitted(algorithm, setup, policy=None, legal_only=False):
    """A model that has taken a few steps behind its wrappers, and then copies the solver, only to save time."""
    layout, wrapper, _ = SETUPS[setup]
    env = wrapper(make("normal", opponent="random", layout=layout, dtype="float32"))
    name = ("MultiInput" if setup == "dict" else "Mlp") + ("Lstm" if algorithm is RecurrentPPO else "") + "Policy"
    network = {"net_arch": [128], "activation_fn": torch.nn.ReLU}
    sizes = (
        {"buffer_size": 16}
        if algorithm in (DQN, QRDQN)
        else {"zero_policy": False}
        if algorithm is ARS
        else {"n_steps": 8}
    )
    network |= {QRDQN: {"n_quantiles": 2}, RecurrentPPO: {"lstm_hidden_size": 48}}.get(algorithm, {})
    with warnings.catch_warnings(action="ignore"):
        model = algorithm(policy or name, env, policy_kwargs=network, seed=0, **sizes)
        model.learn(8)
    observations, places, taken, _ = lessons(setup)
    inputs, optimiser = model.policy.obs_to_tensor(observations)[0], torch.optim.Adam(model.policy.parameters(), 0.02)
    for _ in range(1000):
        scores = scores_of(model.policy, inputs, len(places)).masked_fill(taken & legal_only, -1e9)
        if (scores.argmax(1) == places).all():
            break
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(scores, places).backward()
        optimiser.step()
    if algorithm is RecurrentPPO:  # it was fitted from a blank memory, so let it keep only a faint one
        lstm = model.policy.lstm_actor
        lstm.weight_hh_l0.data *= 0.01
        lstm.bias_hh_l0.data[48:96] = -20
    return model


def real_games(model, setup):
    def choose(seen, masks, moves):
        extras, state = {"action_masks": masks} if isinstance(model, MaskablePPO) else {}, None
        for observation in seen if isinstance(model, RecurrentPPO) else seen[-1:]:
            action, state = model.predict(observation, state, deterministic=True, **extras)
        return action

    return dict(Table(setup).every_game(choose, cell_of(setup)))


def assert_plays(policy, games, every=1):
    """The policy must make the moves of the real games, since those moves fix all its figures."""
    questions = {moves[:made]: moves[made] for moves in list(games)[::every] for made in range(1, len(moves), 2)}
    keys = np.zeros(len(questions), dtype=np.int64)
    for row, moves in enumerate(questions):
        for cell in moves:
            keys[row] = GAME.rules.play(int(keys[row]), cell)
    assert policy.probabilities(keys, list(questions)).argmax(1).tolist() == list(questions.values())


def assert_true_verdict(policy, games):
    moves = refute(policy, GAME, "second")
    assert min(games.values()) >= 0 if moves is None else games[tuple(moves)] < 0


CORE = [(MaskablePPO, "VecNormalize"), (PPO, "RescaleObservation")]
# MaskablePPO meets every setup. The others meet those that reach code of their own.
CROSS = [
    *((MaskablePPO, setup) for setup in SETUPS),
    *product((PPO, DQN), ("RescaleObservation", "0 and 255")),
    *product((PPO, DQN, QRDQN, A2C, TRPO, ARS, RecurrentPPO), ("plain", "VecNormalize")),
    *product((DQN, RecurrentPPO), ("VecFrameStack",)),
    *product((PPO,), ("rows and columns",)),
]


@pytest.mark.parametrize(
    ("algorithm", "setup"), [pytest.param(*case, marks=() if case in CORE else pytest.mark.slow) for case in CROSS]
)
def test_it_plays_as_in_real_games_or_is_refused_with_advice_that_works(algorithm, setup):
    layout, wrapper, needs_no_help = SETUPS[setup]
    model = fitted(algorithm, setup)
    games = real_games(model, setup)
    assert algorithm is RecurrentPPO or min(games.values()) >= 0
    model.save("model")
    reloaded = algorithm.load("model")
    forms = {
        "live": lambda **options: as_policy(model, GAME, **options),
        "reloaded": lambda **options: as_policy(reloaded, GAME, **options),
        "zip": lambda **options: ttt_agents.load("model.zip", **options),
    }
    for form, read in forms.items():
        try:
            # Only a live environment can tell of this wrapper, as the manual says.
            policy = read(layout=layout, wrapper=wrapper) if setup == "shifted actions" and form != "live" else read()
        except InputError as refusal:
            assert not needs_no_help
            assert "wrapper=" in refusal.advice or "--normalize" in refusal.advice
            policy = read(wrapper=wrapper)
        assert_plays(policy, games, every=25 if form != "zip" else 1 if algorithm is MaskablePPO else 5)
        if policy.traits.plain_network:
            assert_true_verdict(policy, games)


class MasksItself(DQNPolicy):
    def _predict(self, obs, deterministic=True):
        return self.q_net(obs).masked_fill(obs.sum(-1).flatten(1) > 0, -1e9).argmax(1)


@pytest.mark.slow
def test_a_policys_own_predict_decides():
    model = fitted(DQN, "plain", MasksItself, legal_only=True)
    games = real_games(model, "plain")
    model.save("model")
    assert min(games.values()) >= 0
    assert_plays(ttt_agents.load("model.zip", trust=True), games)
    assert evaluate(model).certified


@pytest.mark.slow
def test_a_predict_that_is_patched_to_err_in_one_position_is_refuted():
    model, corner = fitted(PPO, "plain"), GAME.position([0]).observation()
    stock = model.predict

    @wraps(stock)
    def predict(observation, *arguments, **options):
        return (np.array([1]), None) if (observation == corner).all() else stock(observation, *arguments, **options)

    assert refute(model, seat="second") is None
    model.predict = predict
    assert refute(model, seat="second")[:2] == [0, 1]


def test_rows_and_columns_are_masked_only_as_sb3_can():
    model = fitted(MaskablePPO, "rows and columns", legal_only=True)
    games, perfect_games = real_games(model, "rows and columns"), lessons("rows and columns")[3]
    assert min(games.values()) < 0 < evaluate(model, opponent="random").forfeit
    for options in ({}, {"wrapper": RowsAndColumns}):
        assert_plays(policy := as_policy(model, **options), games, every=5)
        assert_plays(as_policy(policy, mask=True), perfect_games, every=5)
    assert_true_verdict(model, games)
    assert evaluate(as_policy(model, mask=True)).certified


def test_actions_that_start_at_one_are_refused_for_that():
    env = wrappers.TransformAction(make("normal"), lambda action: action - 1, spaces.Discrete(9, start=1))
    with pytest.raises(InputError) as refusal:
        as_policy(PPO("MlpPolicy", env))
    assert "ignores `start`" in refusal.value.cause
    assert "board size" not in refusal.value.advice


def printed_code(refusal):
    return textwrap.dedent("\n".join(line for line in str(refusal).splitlines() if not line[:1].strip()))


IMPORTS = "import gymnasium as gym\nfrom stable_baselines3.common.vec_env import *\n"


@pytest.mark.slow
def test_the_lines_for_a_wrapper_work_once_filled_in(ttt):
    fitted(MaskablePPO, "VecFrameStack").save("model")
    code = printed_code(ttt("evaluate", "model.zip", status=2).err)
    flags = "--wrapper", "agent.py:wrap", "--layout", "signed"
    Path("agent.py").write_text(IMPORTS + code)
    assert "returned Ellipsis" in ttt("evaluate", "model.zip", *flags, status=2).err
    Path("agent.py").write_text(IMPORTS + code.replace("...  # as in training, such as ", ""))
    output = ttt("evaluate", "model.zip", *flags, "--seat", "second")
    assert "unbeatable" in output.out
    assert "Warning" not in output.out + output.err
    assert "These layouts fit: signed" in ttt("evaluate", "model.zip", *flags[:2], "--layout", "planes", status=2).err
    PPO("MlpPolicy", make("normal", layout="signed")).save("plain")
    ttt("watch", "plain.zip", "model.zip", "--wrapper", "none", *flags, "--out", "game.gif")
    ttt("watch", "plain.zip", "model.zip", *flags, "--out", "game.gif", status=2)
    config = {"algo": "tabular", "steps": 64, "games": 8}
    config["opponents"] = [{"name": "model.zip", "layout": "signed", "wrapper": "agent.py:wrap"}]
    with pytest.raises(InputError, match="--trust"):
        ttt_agents.train(config, "run")
    ttt_agents.train(config, "run", trust=True)
    assert "agent.py:wrap" in Path("run/config.yaml").read_text()


@pytest.mark.parametrize(
    ("setup", "moving", "index"),
    [
        ("VecNormalize", lambda env: VecNormalize(in_vec(env)), 0),
        ("NormalizeObservation", wrappers.NormalizeObservation, 1),
    ],
)
@pytest.mark.slow
def test_statistics_that_still_move_are_refused_with_lines_that_freeze_them(setup, moving, index):
    model = fitted(MaskablePPO, setup)
    with pytest.raises(InputError) as refusal:
        as_policy(model, wrapper=moving)
    names = {"trained": normalize_observation(make("normal"))}
    vec_normalize(make("normal", dtype="float32")).save("vecnormalize.pkl")
    exec(IMPORTS + printed_code(refusal.value).split("\n\n")[index], names)
    assert_plays(as_policy(model, wrapper=names["wrap"]), real_games(model, setup), every=25)


def test_statistics_reach_the_models_that_need_them(ttt):
    model, plain = fitted(MaskablePPO, "VecNormalize"), fitted(DQN, "plain")
    model.save("model"), model.env.save("vecnormalize.pkl"), plain.save("plain")
    with pytest.raises(InputError) as refusal:
        as_policy(MaskablePPO.load("model"))
    names = {"MaskablePPO": MaskablePPO, "env": make("normal", dtype="float32")}
    exec(IMPORTS + printed_code(refusal.value), names)
    assert evaluate(names["model"]).certified
    Path("agent.py").write_text("from sb3_contrib import MaskablePPO\nmodel = MaskablePPO.load('model')\nmove = max\n")
    assert evaluate(ttt_agents.load("agent.py:model", normalize="vecnormalize.pkl")).certified
    for source, statistics in (("agent.py:model", "missing.pkl"), ("agent.py:move", "vecnormalize.pkl")):
        with pytest.raises(InputError, match=r"missing\.pkl|needs a Stable-Baselines3 model"):
            ttt_agents.load(source, normalize=statistics)
    both = ttt("evaluate", "model.zip", "plain.zip", "--normalize", "vecnormalize.pkl", "--seat", "second", "--json")
    assert '"certified": true' in both.out
    assert '"certified": false' not in both.out
    with pytest.warns(UserWarning, match="not applied"):
        assert evaluate(ttt_agents.load("plain.zip", normalize="vecnormalize.pkl")).certified


def test_a_layout_that_the_evidence_speaks_against_gives_no_refutation():
    model = fitted(PPO, "RescaleObservation")
    model.save("model")
    with pytest.raises(InputError, match="not boards in the layout planes"):
        refute(PPO.load("model"), seat="second", layout="planes")
    with pytest.raises(InputError, match="wrapper="):
        assess(PPO.load("model"), layout="auto")
    with pytest.raises(InputError, match=r"may be misread.*wrapper="):  # the bare network saved no observation
        refute(model.policy, seat="second")


@pytest.mark.slow
def test_a_wrapped_model_is_an_opponent_and_gets_estimates():
    fitted(MaskablePPO, "VecFrameStack").save("model")
    policy = ttt_agents.load("model.zip", layout="signed", wrapper=stack)
    env = pickle.loads(pickle.dumps(make("normal", opponent=policy, seat="first", noise=0.0)))
    for seed in range(10):
        rng, over, info = np.random.default_rng(seed), False, env.reset(seed=seed)[1]
        while not over:
            _, reward, over, _, info = env.step(rng.choice(np.flatnonzero(info["action_mask"])))
        assert reward <= 0
    assert estimate(policy, opponent="random", games=20, seed=0).loss == 0
    large = MaskablePPO("MlpPolicy", stack(make("normal", rows=4, cols=4, opponent="random")), seed=0)
    game = Game("normal", 4, 4)
    assessment = assess(as_policy(large, game, layout="planes", wrapper=stack), game, "random", "first", games=3)
    assert not assessment.certified


@pytest.mark.slow
def test_a_wrapper_that_rolls_dice_is_never_certified():
    class Slips(gym.ActionWrapper):
        def action(self, action):
            return 0 if self.np_random.random() < 0.02 else action

    assert not assess(
        as_policy(fitted(PPO, "plain"), layout="planes", wrapper=Slips), seat="second", games=20
    ).certified


def test_only_sb3_models_take_a_wrapper():
    with pytest.raises(InputError, match="is for a Stable-Baselines3 model"):
        as_policy(lambda board: 0, layout="signed", wrapper=stack)


@pytest.mark.parametrize("wrapper", [None, gym.Wrapper])
def test_options_that_are_added_later_are_all_kept(wrapper):
    model = DQN("MlpPolicy", make("normal"), buffer_size=16, seed=0)
    model.exploration_rate = 0.5
    later = as_policy(as_policy(model, mask=True, layout="planes", wrapper=wrapper), deterministic=False)
    at_once = as_policy(model, mask=True, deterministic=False)
    assert later.samples
    assert estimate(later, games=20, seed=0).forfeit == 0
    assert wrapper or evaluate(later) == evaluate(at_once) != evaluate(as_policy(model, mask=True))


@pytest.mark.slow
def test_the_callback_takes_a_wrapper_and_finds_a_layout():
    model = MaskablePPO("MlpPolicy", stack(make("normal", layout="signed")), n_steps=8, batch_size=8, seed=0)
    with pytest.raises(InputError, match="wrapper="):
        model.learn(8, ttt_agents.ExactScoreCallback())
    model.learn(8, callback := ttt_agents.ExactScoreCallback(seat="second", every=100, wrapper=stack))
    assert callback.checks[-1].expected_return == pytest.approx(
        evaluate(as_policy(model, wrapper=stack)).expected_return
    )
    model = MaskablePPO("MlpPolicy", make("normal", layout="signed-fixed"), n_steps=8, batch_size=8, seed=0)
    model.learn(8, callback := ttt_agents.ExactScoreCallback(seat="second", layout="auto"))
    assert callback.checks[-1].expected_return == pytest.approx(evaluate(model, layout="signed-fixed").expected_return)


def test_per_game_reaches_only_the_code_among_the_agents(ttt):
    Path("agent.py").write_text("def new_player():\n    return lambda board: board.index(' ')\n")
    PPO("MlpPolicy", make("normal")).save("model")
    flags = "--per-game", "--layout", "xo", "--layout", "planes"
    ttt("watch", "agent.py:new_player", "model.zip", *flags, "--out", "game.gif")
    ttt("evaluate", "model.zip", "--per-game", status=2)
    assert ttt_agents.load("agent.py:new_player", layout="xo", per_game=True).traits.remembers
    opponent = {"name": "agent.py:new_player", "layout": "xo", "per_game": True}
    ttt_agents.train({"algo": "tabular", "steps": 64, "games": 8, "opponents": [opponent]}, "run", trust=True)
