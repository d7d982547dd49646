"""A learner's state may be nested and hold torch's state dicts, and comes back as it was given."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import outcome_of

import ttt_agents
from ttt_agents.learners.registry import LEARNERS
from ttt_agents.storage.nested import flatten, unflatten
from ttt_agents.storage.tensors import pack_tensors, read_tensors, under_prefix, with_prefix
from ttt_envs.errors import InputError

SETTINGS = {"goal": "budget", "games": 32, "check_every": 128, "opponents": "random"}


class Regression(ttt_agents.Learner):
    """It fits each move's reward, with a network, an optimiser and a schedule."""

    def __init__(self, settings, games, seed):
        super().__init__(settings, games, seed)
        self.network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(18, 9))
        self.optimiser = torch.optim.Adam(self.network.parameters(), 0.05)
        self.schedule = torch.optim.lr_scheduler.MultiStepLR(self.optimiser, [3, 9])

    def learn(self):
        values = self.network(torch.tensor(self.games.observations()).float())
        cells = (self.rng.random(values.shape) + self.games.masks()).argmax(axis=1)
        rewards, _ = self.games.step(cells)
        self.optimiser.zero_grad()
        (values[np.arange(len(cells)), cells] - torch.tensor(rewards)).square().mean().backward()
        self.optimiser.step()
        self.schedule.step()

    def policy(self):
        def move(observations, masks):
            values = self.network(torch.tensor(observations).float()).detach().numpy()
            return np.where(masks, values, -np.inf).argmax(axis=1)

        return move

    def state(self):
        return {name: getattr(self, name).state_dict() for name in ("network", "optimiser", "schedule")}

    def restore(self, state):
        for name, part in state.items():
            getattr(self, name).load_state_dict(part)


def through_a_file(state):
    Path("saved").write_bytes(pack_tensors("checkpoint", with_prefix("learner", flatten(state)), {}))
    return unflatten(under_prefix("learner", read_tensors(Path("saved"), "checkpoint")[0]))


def assert_same(found, given):
    assert type(found) is type(given)
    if isinstance(given, dict):
        assert_same(list(found.items()), list(given.items()))
        assert getattr(found, "_metadata", None) == getattr(given, "_metadata", None)
    elif isinstance(given, list | tuple):
        for pair in zip(found, given, strict=True):
            assert_same(*pair)
    elif isinstance(given, np.ndarray | torch.Tensor):
        assert (found.dtype, found.shape, found.tolist()) == (given.dtype, given.shape, given.tolist())
        assert getattr(found, "requires_grad", None) == getattr(given, "requires_grad", None)
    else:
        assert found == given


def test_all_that_a_state_may_hold_comes_back_as_it_was_given():
    network = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
    optimiser = torch.optim.AdamW(network.parameters())
    network(torch.eye(2)).sum().backward()
    optimiser.step()
    state = {
        "network": network.state_dict(),
        "optimiser": optimiser.state_dict(),
        "generator": np.random.default_rng(0).bit_generator.state,
        "keys": {1: np.ones(1), "1": np.zeros(2), (0, "x"): 0.1, None: [], np.int8(3): {}, "type": "list"},
        "plain": [None, True, 1, 1.0, float("inf"), "é", (), Counter([4, 4])],
        "numpy": (np.float64(0.1), np.bool_(True), np.array(2), np.eye(3)[:, 1:].T, np.zeros((0, 2))),
        "torch": [network[0].weight, torch.ones(2, requires_grad=True), torch.rand(2).bfloat16(), torch.eye(2) > 0],
    }
    for given in (state, network.state_dict(), optimiser.state_dict(), {"__structure__": np.ones(2)}, {}):
        assert_same(through_a_file(given), given)


@pytest.mark.parametrize("value", [torch.nn.ReLU(), defaultdict(int), {1}, np.array(["a"]), np.array([None])], ids=repr)
def test_what_cannot_come_back_is_refused_with_its_place(value):
    with pytest.raises(InputError, match=r"state\['memory'\]\[1\]"):
        through_a_file({"memory": [0, value]})


def test_a_flat_dict_of_arrays_is_stored_under_its_own_names():
    assert list(flatten({"values": np.ones(2), "a/b": np.array(1)})) == ["values", "a/b"]


@pytest.mark.parametrize("algo", LEARNERS)
def test_our_own_learners_stay_flat_so_that_init_can_pick_from_their_state(algo):
    ttt_agents.train({"algo": algo, "steps": 1}, "run")
    assert "learner/__structure__" not in safetensors.numpy.load_file("run/checkpoint.safetensors")


def test_such_a_learner_resumes_into_the_very_same_run_and_can_begin_another():
    ttt_agents.train(SETTINGS | {"steps": 512}, "whole", learner=Regression)
    ttt_agents.train(SETTINGS | {"steps": 192}, "cut", learner=Regression)
    ttt_agents.train(SETTINGS | {"steps": 512}, "cut", learner=Regression, resume=True)
    assert outcome_of("cut") == outcome_of("whole")

    ttt_agents.train(SETTINGS | {"steps": 32, "init": "whole"}, "next", learner=Regression)
    state = unflatten(under_prefix("learner", safetensors.numpy.load_file("next/checkpoint.safetensors")))
    assert state["optimiser"]["state"][0]["step"] == state["schedule"]["last_epoch"] == 512 // 32 + 1
