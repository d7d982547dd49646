import base64
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import reference
import torch
from helpers import certified_by_seat, make
from sb3_contrib import QRDQN, MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import ttt_agents
import ttt_envs
from ttt_agents.loading.load import code_reference

BOARDS = reference.unfinished("normal")[::20]
OBSERVATIONS = np.array([reference.observation("normal", board) for board in BOARDS])


def plays_as(policy, model):
    expected, _ = model.predict(OBSERVATIONS, deterministic=True)
    return np.array_equal(reference.ask(policy, "normal", BOARDS), expected)


@pytest.mark.parametrize(
    ("algorithm", "layers", "activation"),
    [
        (PPO, [], nn.Tanh),
        (PPO, {"pi": [7, 33, 5], "vf": [4]}, nn.GELU),
        (MaskablePPO, [20], nn.LeakyReLU),
        (DQN, [9, 9, 9], nn.ELU),
        (DQN, [], nn.SiLU),
        (QRDQN, [12], nn.ReLU),
    ],
)
def test_stock_policies_of_any_shape_load_without_trust(algorithm, layers, activation):
    options = {"net_arch": layers, "activation_fn": activation, "features_extractor_kwargs": {}}
    model = algorithm("MlpPolicy", make("normal"), policy_kwargs=options)
    model.save("model")
    assert plays_as(ttt_agents.load("model.zip", mask=False), model)


class LeavesAMark:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_no_pickle_in_a_zip_is_run():
    model = PPO("MlpPolicy", make("normal"))
    model.save("honest")
    with zipfile.ZipFile("honest.zip") as honest, zipfile.ZipFile("model.zip", "w") as rigged:
        data = json.loads(honest.read("data"))
        needed = ("policy_class", "observation_space", "action_space")
        for name, entry in data.items():
            if isinstance(entry, dict) and ":serialized:" in entry and name not in needed:
                entry[":serialized:"] = base64.b64encode(pickle.dumps(LeavesAMark())).decode()
        rigged.writestr("data", json.dumps(data))
        rigged.writestr("policy.pth", honest.read("policy.pth"))
    assert plays_as(ttt_agents.load("model.zip"), model)
    with zipfile.ZipFile("weights.zip", "w") as rigged, rigged.open("policy.pth", "w") as weights:
        torch.save(LeavesAMark(), weights)
    with zipfile.ZipFile("weights.zip", "a") as rigged:
        rigged.writestr("data", json.dumps(data))
    with pytest.raises(ValueError, match="cannot be read"):
        ttt_agents.load("weights.zip")
    assert not Path("ran").exists()


def test_a_custom_network_needs_trust_and_says_why(ttt):
    class Doubled(BaseFeaturesExtractor):
        def __init__(self, space):
            super().__init__(space, 18)

        def forward(self, boards):
            return 2 * boards.flatten(1) - 1

    model = PPO("MlpPolicy", make("normal"), policy_kwargs={"features_extractor_class": Doubled})
    model.save("model")
    error = ttt("evaluate", "model.zip", status=2).err
    assert "custom features_extractor_class" in error
    assert "--trust" in error
    assert plays_as(ttt_agents.load("model.zip", trust=True), model)
    assert certified_by_seat(ttt("evaluate", "model.zip", "--trust", "--json").out) == {"first": False, "second": False}


def test_code_is_found_by_file_and_by_module_each_with_its_own_helper():
    for folder, cell in (("ann", 1), ("bob", 2)):
        Path(folder).mkdir()
        Path(folder, "helper.py").write_text(f"CELL = {cell}")
        Path(folder, "policy.py").write_text("from helper import CELL\nplay = lambda boards, _: [CELL] * len(boards)")
    sources = ("ann/policy.py:play", "bob/policy.py:play", "bob.policy:play", "ann/policy.py:play")
    assert [reference.ask(ttt_agents.load(source), "normal", BOARDS[:1])[0] for source in sources] == [1, 2, 2, 1]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (r"C:\model.zip", None),
        ("C:model.zip", None),
        ("C:/runs/misere", None),
        (r"C:\my code\agent.py:play", (r"C:\my code\agent.py", "play")),
        ("pkg.agent:Model.play", ("pkg.agent", "Model.play")),
    ],
)
def test_windows_paths_are_not_taken_for_modules(text, parts):
    assert code_reference(text) == parts


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("papre", "Did you mean 'paper'"),
        ("mine", "Did you mean 'mine.py'"),
        ("misere", "--variant misere"),
        ("runs/none", "does not exist"),
        ("~nobody-at-all/model.zip", "does not exist"),
        ("net.pt", "ttt evaluate agent.py"),
        (".", "not a run folder"),
        ("junk.zip", "junk.zip is cut off, damaged or not a saved SB3 model"),
        ("mine.py", "mine.py:play"),
        ("mine.py:plya", "Did you mean 'play'"),
        ("nowhere:play", "no module 'nowhere'"),
        ("asks.py:play", "if __name__ == '__main__'"),
        ("broken.py:play", "ZeroDivisionError.*broken.py, line 2"),
    ],
)
def test_refusals(source, message):
    Path("junk.zip").write_bytes(b"PK\x03\x04")
    Path("net.pt").touch()
    Path("mine.py").write_text("def play(boards, masks): ...")
    Path("asks.py").write_text("raise EOFError  # as input() does with nothing to read")
    Path("broken.py").write_text("\n1 / 0")
    with pytest.raises(ValueError, match=message):
        ttt_agents.load(source)


def test_a_loaded_run_can_sample_and_explains_an_unbatched_call():
    policy = ttt_agents.load(ttt_agents.train({"steps": 1}))
    chances = reference.ask(ttt_envs.as_policy(policy, deterministic=False), "normal", BOARDS)
    assert chances.shape == (len(BOARDS), 9)
    assert chances[0].max() < 1
    with pytest.raises(ValueError, match=r"ttt_envs\.act"):
        policy(OBSERVATIONS[0], reference.mask(BOARDS[0]))
