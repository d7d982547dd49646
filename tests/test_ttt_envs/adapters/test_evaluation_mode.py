"""Modules are scored as `eval()` leaves them, and are left as they were."""

import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from types import SimpleNamespace

import pytest
import torch
from agents_as_written import imitator
from helpers import make
from torch import nn

from ttt_envs import as_policy, evaluate


class Noisy(nn.Module):
    def __init__(self):
        super().__init__()
        self.network, self.rate, self.settings = deepcopy(imitator("planes")), 30.0, SimpleNamespace(on=True)
        self.register_buffer("scale", torch.tensor(2.0))

    def forward(self, boards):
        logits = self.network(boards)
        return logits + self.rate * self.scale * self.settings.on * torch.randn_like(logits)


class ByAttribute(Noisy):
    def train(self, mode=True):
        self.rate = 99.0 if mode else 0.0
        return super().train(mode)


class ByBuffer(Noisy):
    def train(self, on=True):
        self.scale.fill_(float(on))
        return super().train(on)


class BySettings(Noisy):
    def train(self, mode=True):
        self.settings.on = mode


class ByEval(Noisy):
    def eval(self):
        self.rate = 0.0
        return super().eval()


def state_of(module):
    return [part.training for part in module.modules()], [
        (part.rate, part.scale.item(), part.settings.on) for part in module.modules() if isinstance(part, Noisy)
    ]


@pytest.mark.parametrize(
    "build", [ByAttribute, ByBuffer, BySettings, ByEval, lambda: nn.Sequential(ByAttribute(), nn.Dropout())]
)
def test_noise_that_eval_switches_off_is_off_and_comes_back(build):
    module = build()
    list(module.modules())[2].eval()
    before = state_of(module)
    assert evaluate(module, opponent="random") == evaluate(imitator("planes"), opponent="random")
    assert state_of(module) == before
    assert "training mode" in as_policy(module).notes[0]


@pytest.mark.parametrize(
    "loop", ["train(self)", "train(self, games=100)", "train(self, x, y)", "train(self, verbose=True)", "eval(self)"]
)
def test_a_loop_that_is_named_train_or_eval_is_never_run(loop):
    names = {"nn": nn}
    exec(f"class Student(nn.Sequential):\n    def {loop}:\n        raise AssertionError", names)
    module = names["Student"](deepcopy(imitator("planes")), nn.Dropout())
    assert evaluate(module, opponent="random") == evaluate(imitator("planes"), opponent="random")
    assert all(part.training for part in module.modules())


def test_threads_share_a_noisy_part_between_modules():
    rates = []

    class Slow(ByAttribute):
        def forward(self, boards):
            threading.Event().wait(0.002)  # time for another thread to switch the module back
            rates.append(self.rate)
            return super().forward(boards)

    shared = Slow()
    modules = [shared, shared, nn.Sequential(shared), nn.Sequential(shared)]
    before = list(map(state_of, modules))
    envs = [make("normal", opponent=as_policy(module), seat="second") for module in modules]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda env: [env.reset() for _ in range(5)], envs))
    assert set(rates) == {0}
    assert list(map(state_of, modules)) == before
