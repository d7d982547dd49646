import base64
import collections
import contextlib
import copy
import io
import json
import pickle
import random
import sys
import textwrap
import types
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import safetensors.torch
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

import ttt_agents
import ttt_envs
from ttt_agents.loading.foreign_files import HOW_TO_LOAD, refuse_foreign
from ttt_agents.loading.load import open_source
from ttt_agents.loading.options import LoadOptions
from ttt_agents.loading.plain_pickle import as_array, as_dict, read_pickle
from ttt_agents.loading.sb3_zip import read_sb3_zip
from ttt_agents.storage.tensors import pack_tensors
from ttt_envs.errors import InputError

MODEL = Path("model.zip")
SIGNED = Box(-1, 1, (9,))
KEYWORDS = Dict(z=Box(0, 1, (3, 3, 2), np.int8), a=MultiBinary(9), m=MultiDiscrete([3, 2]), b=Discrete(2))
CELLS = Discrete(9)


class Boards(gym.Env):
    def __init__(self, space, actions=CELLS, unit=1):
        self.observation_space, self.action_space, self.unit = space, actions, unit
        space.seed(0)

    def board(self, space):
        if isinstance(space, Dict):
            return {key: self.board(part) for key, part in space.items()}
        sample = space.sample()
        return sample.round() * self.unit if sample.dtype.kind == "f" else sample

    def reset(self, seed=None, options=None):
        return self.board(self.observation_space), {}

    def step(self, action):
        return self.board(self.observation_space), 1.0, False, False, {}


def batch(space):
    env = Boards(space)
    boards = [env.reset()[0] for _ in range(100)]
    return {key: np.array([b[key] for b in boards]) for key in space} if isinstance(space, Dict) else np.array(boards)


def saved(algorithm=PPO, space=SIGNED, actions=CELLS, env=None, steps=0, **options):
    name = ("MultiInput" if isinstance(space, Dict) else "Mlp") + "Lstm" * (algorithm is RecurrentPPO) + "Policy"
    sizes = {"buffer_size": 50} if algorithm in (DQN, QRDQN, SAC) else {}
    sizes |= {"n_steps": 16, "batch_size": 16, "n_epochs": 1} if algorithm is PPO else {}
    model = algorithm(name, env or Boards(space, actions), policy_kwargs=options, seed=0, **sizes)
    if steps:
        model.learn(steps)
    for parameter in model.policy.parameters():  # so that moves depend on every input
        nn.init.normal_(parameter, std=0.5)
    model.save(MODEL)
    return model


def assert_same_play(read, model):
    network = read.network
    boards = batch(model.observation_space)
    assert network.observation_space == model.observation_space
    assert network.action_space == model.action_space
    assert np.array_equal(network.predict(boards, deterministic=True)[0], model.predict(boards, deterministic=True)[0])


def members():
    with zipfile.ZipFile(MODEL) as archive:
        return json.loads(archive.read("data")), archive.read("policy.pth")


def rewrite(data=None, weights=None, compression=zipfile.ZIP_STORED):
    old_data, old_weights = members()
    with zipfile.ZipFile(MODEL, "w", compression) as archive:
        archive.writestr("data", json.dumps(old_data | (data or {})))
        archive.writestr("policy.pth", weights or old_weights)


def packed(weights, **options):
    torch.save(weights, file := io.BytesIO(), **options)
    return file.getvalue()


def entry(value):
    return {":serialized:": base64.b64encode(pickle.dumps(value)).decode()}


class LeavesAMark:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_arrays_are_read_in_every_protocol_and_order(protocol):
    cube = np.arange(24.0).reshape(2, 3, 4)
    for array in (cube, cube.T, cube.transpose(1, 2, 0), cube[:, ::2], cube.astype(">i2"), cube > 3):
        assert np.array_equal(as_array(read_pickle(pickle.dumps(array, protocol))), array)
    assert read_pickle(pickle.dumps([np.float32(2.5), np.int64(7)], protocol)) == [2.5, 7]


@pytest.mark.parametrize("dtype", [object, "O,i8", "U2"])
def test_an_array_of_anything_but_numbers_is_refused(dtype):
    with pytest.raises(ValueError, match="numbers"):
        as_array(read_pickle(pickle.dumps(np.zeros(2, dtype))))


def test_a_pickle_cannot_change_a_class_that_it_names():
    changes = pickle.dumps((None, {"forward": 1}), 2)[2:-1]
    read_pickle(pickle.GLOBAL + b"torch.nn.modules.activation\nReLU\n" + changes + pickle.BUILD + pickle.STOP)
    assert callable(nn.ReLU.forward)


@pytest.mark.parametrize("protocol", range(1, 6))
def test_a_pickles_calls_are_recorded_and_not_made(protocol):
    values = collections.OrderedDict(call=LeavesAMark(), queue=collections.deque([1]), plain={"a": [(2,), 3.0, "four"]})
    read = as_dict(read_pickle(pickle.dumps(values, protocol)))
    assert read["plain"] == values["plain"]
    assert read["queue"].name == "collections.deque"
    assert read["call"].arguments[0].arguments == ("ran",)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "claim",
    [
        pickle.BINBYTES8 + (10**15).to_bytes(8, "little"),
        pickle.BYTEARRAY8 + (10**15).to_bytes(8, "little"),
        pytest.param((pickle.NONE + pickle.POP) * 10**6 + pickle.NONE, marks=pytest.mark.slow),
    ],
    ids=["bytes", "bytearray", "long"],
)
def test_a_pickle_that_claims_too_much_is_refused(claim):
    with pytest.raises(ValueError, match=r"remain|too long"):
        read_pickle(claim + pickle.STOP)


@pytest.mark.parametrize(
    "nest",
    [
        pickle.TUPLE1 * 100_000,
        (pickle.BINPUT + b"\0" + pickle.BINGET + b"\0" + pickle.TUPLE2) * 100,
        (pickle.DUP + pickle.TUPLE2) * 100,
    ],
    ids=["deep", "doubled", "duplicated"],
)
def test_a_key_of_nested_tuples_is_not_followed(nest):
    key = pickle.EMPTY_TUPLE + nest
    assert list(read_pickle(pickle.EMPTY_DICT + key + pickle.NONE + pickle.SETITEM + pickle.STOP).values()) == [None]


def test_a_pickles_memo_and_frames_take_no_memory_by_their_claims():
    index, frame = b"\xff" * 4, pickle.FRAME + (10**15).to_bytes(8, "little")
    memo = pickle.LONG_BINPUT + index + pickle.LONG_BINGET + index
    assert read_pickle(frame + pickle.EMPTY_LIST + memo + pickle.STOP) == []


@pytest.mark.parametrize(
    "key", [2**61 - 1, "long" * 1000, b"bytes", (1,), frozenset([1])], ids=lambda key: type(key).__name__
)
def test_only_names_are_hashed(key):
    plain, ordered, *sets = read_pickle(
        pickle.dumps([{key: 1, "name": 2}, collections.OrderedDict({key: 1, "name": 2}), {key}, frozenset([key])])
    )
    for read in (plain, ordered.items):
        assert [type(each) for each in read] == [object, str]
    assert [(type(each), len(each)) for each in sets] == [(list, 1)] * 2


@pytest.mark.parametrize("container", [pickle.EMPTY_DICT, pickle.NONE + pickle.TUPLE1])
def test_a_pickle_cannot_give_a_container_the_attributes_of_a_saved_object(container):
    with pytest.raises(AttributeError):
        read_pickle(container + pickle.dumps({"name": []}, 2)[2:-1] + pickle.BUILD + pickle.STOP)


@pytest.mark.parametrize(
    "space",
    [
        SIGNED,
        Box(0, 2, (3, 3), np.int64),
        Box(-np.inf, np.inf, (9,), np.float64),
        Box(np.arange(9) / -7, np.arange(9) + 1.0, dtype=np.float64),
        Box(0, 255, (9,), np.uint8),
        Box(0, 1, (18,), np.bool_),
        MultiDiscrete([3] * 9),
        MultiBinary(18),
        MultiBinary([3, 3, 2]),
        Discrete(3**9),
        KEYWORDS,
    ],
    ids=lambda space: type(space).__name__,
)
@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_the_true_space_is_rebuilt(algorithm, space):
    model = saved(algorithm, space, net_arch=[8])
    read = read_sb3_zip(MODEL, False)
    assert_same_play(read, model)
    assert repr(read.network.observation_space) == repr(space)
    assert read.last_observations is None
    assert read.normalize is None


@pytest.mark.parametrize("trust", [False, True])
@pytest.mark.parametrize("in_dict", [False, True])
def test_recorded_facts_survive_and_the_callers_generators_stay(in_dict, trust):
    class Custom(nn.Tanh):
        def __init__(self):
            super().__init__()
            random.random(), np.random.random()

    board = Box(-1, 1, (9,))
    space = Dict(board=board) if in_dict else board
    for each in (board, space):
        each.ttt_envs_layout, each.ttt_envs_game = "signed", ("misere", 3, 3, 3)
    saved(space=space, activation_fn=Custom if trust else nn.Tanh)
    before = random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()
    read = read_sb3_zip(MODEL, trust).network.observation_space
    np.testing.assert_equal((random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()), before)
    for each in (read, read["board"] if in_dict else read):
        assert each.ttt_envs_layout == "signed"
        assert {each.ttt_envs_game} == {("misere", 3, 3, 3)}


def test_a_linear_ars_policy_and_an_optimiser_of_ones_own_need_no_trust():
    model = ARS("LinearPolicy", Boards(SIGNED), zero_policy=False, seed=0)
    model.save(MODEL)
    assert_same_play(read_sb3_zip(MODEL, False), model)
    model = saved(optimizer_class=lambda *args, **options: torch.optim.SGD(*args, **options), net_arch=[np.int64(5)])
    assert_same_play(read_sb3_zip(MODEL, False), model)


@pytest.mark.parametrize(
    "data",
    [
        {"policy_class": entry(LeavesAMark())},
        {"policy_class": entry(nn.Linear)},
        {"policy_kwargs": entry({"activation_fn": LeavesAMark()})},
        {"policy_kwargs": entry({"features_extractor_class": Path.touch})},
        {"policy_kwargs": entry({"lstm_kwargs": {"device": "meta"}})},
    ],
)
def test_what_is_not_on_the_allow_list_needs_trust(data):
    saved()
    rewrite(data)
    with pytest.raises(InputError, match="--trust"):
        read_sb3_zip(MODEL, False)
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["observation_space", "action_space", "policy_kwargs", "exploration_rate"])
def test_a_call_in_place_of_a_needed_value_is_refused(name):
    saved()
    rewrite({name: entry(LeavesAMark())})
    with pytest.raises(InputError):
        read_sb3_zip(MODEL, False)
    assert not Path("ran").exists()


def test_a_space_whose_class_is_stored_in_the_zip_needs_no_trust():
    class Board(Box):
        def cells(self):
            return self.shape[0]

    model = saved(space=Dict(board=Board(-1, 1, (9,))))
    assert_same_play(read_sb3_zip(MODEL, False), model)


@pytest.mark.parametrize("scaled", [True, False])
def test_images_are_scaled_as_in_training(scaled):
    model = saved(space=Box(0, 255, (3, 3, 2), np.uint8), normalize_images=scaled)
    assert_same_play(read_sb3_zip(MODEL, False), model)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        (A2C, {"activation_fn": nn.PReLU, "share_features_extractor": False}),
        (TRPO, {"activation_fn": nn.Identity}),
        (ARS, {"with_bias": False}),
        (QRDQN, {"n_quantiles": 7, "space": KEYWORDS}),
        (PPO, {"actions": MultiDiscrete([3, 4])}),
        (MaskablePPO, {"actions": MultiDiscrete([3, 3]), "space": KEYWORDS}),
        (RecurrentPPO, {"lstm_hidden_size": 5, "n_lstm_layers": 3, "lstm_kwargs": {"dropout": 0.5}}),
        (RecurrentPPO, {"lstm_hidden_size": 7, "shared_lstm": True, "enable_critic_lstm": False, "net_arch": []}),
        (RecurrentPPO, {"lstm_hidden_size": 6, "enable_critic_lstm": False, "space": KEYWORDS}),
        (RecurrentPPO, {"lstm_hidden_size": 6, "lstm_kwargs": {"bias": False}, "space": MultiDiscrete([3] * 9)}),
    ],
)
def test_stock_policies_need_no_trust(algorithm, options, monkeypatch):
    with monkeypatch.context() as patch:  # as with an older torch, whose LSTM took a numpy integer
        patch.setattr(BaseFeaturesExtractor, "features_dim", property(lambda self: int(self._features_dim)))
        model = saved(algorithm, **options)
    assert_same_play(pickle.loads(pickle.dumps(read_sb3_zip(MODEL, False))), model)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
@pytest.mark.parametrize("in_dict", [False, True])
def test_a_stock_convolutional_policy_needs_trust_and_then_plays_as_saved(algorithm, in_dict):
    image = Box(0, 255, (1, 36, 36), np.uint8)
    model = algorithm(
        "MultiInputPolicy" if in_dict else "CnnPolicy",
        Boards(Dict(board=image) if in_dict else image),
        policy_kwargs={"features_extractor_kwargs": {"cnn_output_dim" if in_dict else "features_dim": 16}},
        **{"buffer_size": 50} if algorithm is DQN else {},
    )
    model.save(MODEL)
    with pytest.raises(InputError, match="--trust"):
        read_sb3_zip(MODEL, False)
    read = read_sb3_zip(MODEL, True)
    assert_same_play(read, model)
    torch.testing.assert_close(read.network.state_dict(), model.policy.state_dict(), rtol=0, atol=0)


def test_weights_may_be_compiled_transposed_or_side_by_side_as_cudnn_keeps_them():
    model = saved()
    weights = model.policy.state_dict()
    parts = torch.cat([tensor.t().flatten() for tensor in weights.values()]).split(
        [t.numel() for t in weights.values()]
    )
    views = {
        f"_orig_mod.{name}": part.view(t.t().shape).t() for (name, t), part in zip(weights.items(), parts, strict=True)
    }
    rewrite(weights=packed(views), compression=zipfile.ZIP_DEFLATED)
    assert_same_play(read_sb3_zip(MODEL, False), model)


@pytest.mark.parametrize("trust", [False, True])
def test_trust_is_not_advised_where_it_cannot_help(trust):
    saved(SAC, actions=Box(0, 8, (1,)), net_arch=[4])
    with pytest.raises(InputError, match="actions must be Discrete") as continuous:
        read_sb3_zip(MODEL, trust)
    rewrite(weights=packed(saved().policy.state_dict() | {"extra": torch.ones(1)}))
    with pytest.raises(InputError, match="extra") as extra:
        read_sb3_zip(MODEL, trust)
    assert "trust" not in f"{continuous.value}{extra.value}"


class Projected(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 9)
        self.layer = nn.Linear(9, 9)

    def forward(self, boards):
        return self.layer(boards)


@pytest.mark.parametrize(("custom", "zipped"), [(False, False), (False, True), (True, True)])
def test_a_zip_from_sb3_1_gives_the_logits_that_its_weights_define(custom, zipped, monkeypatch):
    saved(**{"features_extractor_class": Projected} if custom else {})
    layers = {"features_extractor.layer": nn.Linear(9, 9)} if custom else {}
    layers |= {"mlp_extractor.shared_net.0": nn.Linear(9, 7), "mlp_extractor.shared_net.2": nn.Linear(7, 6)}
    layers |= {"mlp_extractor.policy_net.0": nn.Linear(6, 5), "action_net": nn.Linear(5, 9)}
    weights = nn.Linear(6, 1).state_dict(prefix="value_net.")
    for name, layer in layers.items():
        weights |= layer.state_dict(prefix=f"{name}.")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "gym", old_gym := types.ModuleType("gym"))
        old_gym.Box, old_gym.Discrete = (type(name, (), {"__module__": "gym"}) for name in ("Box", "Discrete"))
        box, cells, generator = old_gym.Box(), old_gym.Discrete(), np.random.RandomState(0)
        vars(box).update(
            dtype=SIGNED.dtype, shape=(np.int64(9),), low=SIGNED.low, high=SIGNED.high, np_random=generator
        )
        vars(cells).update(n=9, shape=(), dtype=np.dtype(np.int64))
        old = {"observation_space": entry(box), "action_space": entry(cells)}
    rewrite(old, packed(weights, _use_new_zipfile_serialization=zipped))
    expected = boards = torch.tensor(batch(SIGNED))
    for name, layer in layers.items():
        expected = layer(expected).tanh() if name.startswith("mlp") else layer(expected)
    logits = read_sb3_zip(MODEL, custom or not zipped).network.get_distribution(boards).distribution.logits
    assert torch.allclose(logits, expected.log_softmax(1), atol=1e-6)


def read_with(statistics):
    return open_source(MODEL, LoadOptions(normalizers=[statistics])).thing


def normalised(space=SIGNED, **options):
    return VecNormalize(DummyVecEnv([lambda: Boards(space)] * 2), **options)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
@pytest.mark.parametrize(
    ("space", "options"),
    [
        (SIGNED, {"clip_obs": 1.2, "epsilon": 0.1}),
        (Box(-np.inf, np.inf, (9,)), {}),
        (Box(0, 1, (3, 3, 2), np.int8), {}),
        (KEYWORDS, {"norm_obs_keys": ["z"]}),
    ],
)
def test_statistics_are_demanded_and_applied(algorithm, space, options):
    model = saved(algorithm, space, env=(env := normalised(space, **options)), steps=32)
    env.save("stats.pkl")
    Path("other.pkl").write_bytes(pickle.dumps({}))
    unscaled = read_sb3_zip(MODEL, False)
    assert unscaled.needs_statistics
    assert unscaled.likely_statistics == Path("stats.pkl")
    for source in (env, "stats.pkl"):
        read = read_with(source)
        scaled = pickle.loads(pickle.dumps(read.normalize))(boards := batch(space))
        np.testing.assert_equal(scaled, env.normalize_obs(boards))
        np.testing.assert_equal(read.last_observations, model._last_original_obs)


@pytest.mark.parametrize("unit", [1, 0.5, 1 / 3, 0.1])
def test_raw_boards_of_different_steps_are_not_taken_for_normalising(unit):
    model = saved(DQN, env=Boards(SIGNED, unit=unit), steps=32)
    assert not np.array_equal(model._last_obs, model._last_original_obs)
    read = read_sb3_zip(MODEL, False)
    assert read.exploration_rate() == model.exploration_rate
    assert read.last_observations.shape == (1, 9)
    saved(env=(rewards_only := normalised(norm_obs=False)), steps=32)
    assert read_sb3_zip(MODEL, False).normalize is read_with(rewards_only).normalize is None


def test_wrong_statistics_are_refused_and_none_are_run():
    model = saved(steps=16)
    assert np.array_equal(read_sb3_zip(MODEL, False).last_observations, model._last_obs)
    Path("rigged.pkl").write_bytes(pickle.dumps(LeavesAMark()))
    for source, message in [
        (normalised(Box(0, 1, (1,))), r"shape \(1,\), but the model observes .*\(9,\)"),
        (normalised(Dict(board=SIGNED)), "but the model observes"),
        ("rigged.pkl", "not from VecNormalize.save"),
        ("absent.pkl", "does not exist"),
        (True, "must be a VecNormalize"),
    ]:
        with pytest.raises(InputError, match=message):
            read_with(source)
    rewrite({"_last_obs": entry(LeavesAMark())})
    assert read_sb3_zip(MODEL, False).last_observations is None
    assert not Path("ran").exists()


def deflated(content):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file := io.BytesIO(), "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
    return file.getvalue()


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_packed_bytes_that_many_members_share_are_not_unpacked_for_each():
    file = io.BytesIO(packed(saved(net_arch=[]).policy.state_dict()))
    with zipfile.ZipFile(file, "a") as archive:
        for _ in range(20):  # each repeat of a name stands for the last member of that name
            archive.writestr("archive/padding", b"")
        archive.writestr("archive/padding", bytes(50_000))
        archive.getinfo("archive/padding").file_size = 1
    rewrite(weights=file.getvalue())
    with pytest.raises(InputError, match="unpacks to far more"):
        read_sb3_zip(MODEL, False)


def enlarged(weights, make):
    return {name: make([12_000 if size == 64 else size for size in t.shape]) for name, t in weights.items()}


@pytest.mark.parametrize(
    "forge",
    [
        lambda w: packed(enlarged(w, torch.zeros(1).expand)),
        lambda w: packed(enlarged(w, torch.zeros(1).expand), _use_new_zipfile_serialization=False),
        lambda w: packed(enlarged(w, lambda shape: torch.zeros(24_000).as_strided(shape, [1] * len(shape)))),
        lambda w: packed(enlarged(w, lambda shape: torch.zeros(shape[:1] + [1] * (len(shape) - 1)))),
        lambda w: packed({name: torch.zeros(10**9, 0) for name in w}),
        lambda w: deflated(packed({name: torch.zeros_like(t) for name, t in w.items()})),
        lambda w: packed(w) + bytes(20 << 20),
    ],
    ids=["stride 0", "old format", "overlap", "thin", "empty", "inner bomb", "outer bomb"],
)
@pytest.mark.parametrize("algorithm", [PPO, QRDQN, RecurrentPPO])
def test_claimed_sizes_are_refused_before_any_large_layer_is_filled(algorithm, forge, monkeypatch):
    model = saved(algorithm, **{"lstm_hidden_size": 64} if algorithm is RecurrentPPO else {})
    rewrite(weights=forge(model.policy.state_dict()), compression=zipfile.ZIP_DEFLATED)
    filled = []
    monkeypatch.setattr(nn.init, "kaiming_uniform_", lambda tensor, **_: filled.append(tensor.nbytes))
    with pytest.raises(InputError):
        read_sb3_zip(MODEL, False)
    assert sum(filled) <= len(members()[1])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64, torch.int64])
def test_weights_of_any_precision_are_read_as_they_were_saved(dtype):
    weights = {name: (5 * tensor).to(dtype) for name, tensor in saved().policy.state_dict().items()}
    rewrite(weights=packed(weights))
    read = read_sb3_zip(MODEL, False).network.state_dict()
    torch.testing.assert_close(dict(read), weights, rtol=0, atol=0, check_dtype=False)


def test_the_statistics_of_8192_environments_are_read():
    saved()
    boards = Boards(SIGNED)
    environments = DummyVecEnv([lambda: copy.copy(boards)] * 8192)
    environments.reset = lambda: np.tile(batch(SIGNED)[:64], (128, 1))  # quicker than asking each environment
    statistics = VecNormalize(environments)
    statistics.reset()
    statistics.save("stats.pkl")
    np.testing.assert_equal(read_with("stats.pkl").normalize(batch(SIGNED)), statistics.normalize_obs(batch(SIGNED)))


def test_sound_statistics_that_cannot_be_used_are_not_called_damaged(monkeypatch):
    saved()
    statistics = normalised()
    statistics.obs_rms.mean[0] = np.nan
    statistics.save("stats.pkl")
    with pytest.raises(InputError, match="cannot be used: its statistics are not means and variances"):
        read_with("stats.pkl")
    monkeypatch.setattr("ttt_agents.loading.vec_normalize._MAX_BYTES", 100)
    with pytest.raises(InputError, match="too large"):
        read_with("stats.pkl")


def test_a_zip_is_called_damaged_only_if_it_fails_to_unpack():
    model = saved()
    model.policy.value_net = nn.Linear(64, 2)
    model.save(MODEL)
    with pytest.raises(InputError, match=r"cannot be read as an SB3 model .*value_net.weight"):
        read_sb3_zip(MODEL, False)
    MODEL.write_bytes(MODEL.read_bytes().replace(b"policy_class", b"policy_glass"))
    with pytest.raises(InputError, match="damaged"):
        read_sb3_zip(MODEL, False)


def test_tensors_may_overlap():
    model = saved()
    layers = model.policy.mlp_extractor
    layers.policy_net[0].bias.data = layers.policy_net[2].weight.data[0]
    model.save(MODEL)
    assert_same_play(read_sb3_zip(MODEL, False), model)


class ClaimsMemory:
    def __reduce__(self):
        return bytearray, (10**15,)


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("extra", [LeavesAMark(), ClaimsMemory()])
def test_weights_that_hold_a_call_never_reach_torch(extra, zipped, monkeypatch):
    rewrite(weights=packed(saved().policy.state_dict() | {"extra": extra}, _use_new_zipfile_serialization=zipped))
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("torch was given the file"))
    with pytest.raises(InputError):
        read_sb3_zip(MODEL, False)
    assert not Path("ran").exists()


def test_sizes_claimed_in_data_are_ignored_or_refused():
    model = saved(RecurrentPPO, lstm_hidden_size=4)
    rewrite({"policy_kwargs": {"lstm_hidden_size": 4, "net_arch": [10**9]}})
    assert_same_play(read_sb3_zip(MODEL, False), model)
    for claim in ({"lstm_hidden_size": 10**4}, {"lstm_hidden_size": 1, "n_lstm_layers": 10**9}):
        rewrite({"policy_kwargs": claim})
        with pytest.raises(InputError, match="larger network than its weights"):
            read_sb3_zip(MODEL, False)
    for space in (entry(Discrete(10**12)), entry(MultiDiscrete([2**62] * 4)), entry(MultiBinary([10**6] * 2))):
        rewrite({"observation_space": space})
        with pytest.raises(InputError, match="no board"):
            read_sb3_zip(MODEL, False)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_damage_anywhere_is_a_message():
    saved(space=KEYWORDS, env=(env := normalised(KEYWORDS, norm_obs_keys=["z"])), steps=32, net_arch=[2])
    (data, weights), statistics, rng = members(), pickle.dumps(env), random.Random(0)
    old_format = packed(torch.load(io.BytesIO(weights)), _use_new_zipfile_serialization=False)

    def damaged(content):
        at = rng.randrange(len(content))
        return content[:at] + rng.randbytes(1) + content[at + 1 :]

    for _ in range(400):
        part = rng.choice(["observation_space", "action_space", "_last_obs", "weights", "statistics"])
        changed = dict(data)
        if part in data:
            content = damaged(base64.b64decode(data[part][":serialized:"]))
            changed[part] = data[part] | {":serialized:": base64.b64encode(content).decode()}
        rewrite(changed, damaged(rng.choice([weights, old_format])) if part == "weights" else weights)
        Path("stats.pkl").write_bytes(damaged(statistics) if part == "statistics" else statistics)
        with contextlib.suppress(InputError):
            read_with("stats.pkl")


def test_the_template_for_a_foreign_file_runs_as_pasted(ttt):
    Path("q.npy").touch()
    with pytest.raises(InputError) as refusal:
        ttt_agents.load("q.npy")
    *lines, last_line = str(refusal.value).splitlines()
    Path("my_code.py").write_text("def choose_move(board): return max(c for c in range(9) if board[c] == 0)")
    Path("agent.py").write_text(textwrap.dedent("\n".join(line for line in lines if line.startswith(" "))))
    command = last_line.removeprefix("Then run: ttt ").split()
    score = json.loads(ttt(*command, "--seat", "second", "--json").out)["scores"][0]
    assert score["refutation"] == ttt_envs.refute(
        lambda position: position.legal_moves[-1], layout="position", seat="second"
    )


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("policy.pth", lambda path: saved().policy.save(path)),
        ("net.zip", lambda path: torch.save(nn.Linear(9, 9), path)),
        ("net.safetensors", lambda path: safetensors.torch.save_file({"bias": torch.ones(9)}, path)),
        ("policy_p1", lambda path: path.write_bytes(pickle.dumps(LeavesAMark()))),
    ],
)
def test_any_other_file_gets_the_template(name, write):
    write(Path(name))
    with pytest.raises(InputError) as refusal:
        ttt_agents.load(name, trust=True)
    assert refusal.value.advice == HOW_TO_LOAD
    assert not Path("ran").exists()


def test_our_files_and_damaged_ones_are_not_foreign():
    model = saved()
    ours = pack_tensors("policy", {"table": np.zeros((20, 9))}, {})
    for name, content in {"m.zip": MODEL.read_bytes(), "p.safetensors": ours}.items():
        for length in (len(content), len(content) // 2, 40):
            Path(name).write_bytes(content[:length])
            assert refuse_foreign(Path(name)) is None
    model.save("m.pkl")
    assert_same_play(open_source("m.pkl", LoadOptions()).thing, model)
