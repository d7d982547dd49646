"""Recurrent modules, which are noticed by the signature of their forward."""

from copy import deepcopy
from textwrap import dedent

import pytest
import torch
from agents_as_written import imitator
from torch import nn

from ttt_envs import InputError, as_policy, evaluate, refute


class Delayed(nn.Module):
    """A network that plays well only if its memory and its board agree on whether the game has just begun."""

    def __init__(self, size=4):
        super().__init__()
        self.inner, self.size = deepcopy(imitator("planes")), size

    def logits(self, x, seen):
        is_consistent = (x.sum(-1, keepdim=True) < 2) != (seen[:, :1] > 0)
        return torch.where(is_consistent, self.inner(x), -self.inner(x))

    def blank(self, x):
        return torch.zeros(len(x), self.size)

    def forward(self, x, h=None):
        h = self.blank(x) if h is None else h
        return self.logits(x, h), h + 1


class StateFirst(Delayed):
    def forward(self, x, h=None):
        return super().forward(x, h)[::-1]


class LikeAnLstm(Delayed):
    def forward(self, x, mask=None, state=None):
        h, c = state or (self.blank(x), self.blank(x))
        return {"value": x.sum(-1), "logits": self.logits(x, h), "state": (h + 1, c)}


class TwoStates(Delayed):
    def forward(self, x, h=None, c=None):
        h, c = (self.blank(x), self.blank(x)) if h is None else (h, c)
        return self.logits(x, h * c), x.sum(-1), h + 1, c + 1


RECURRENT = [(Delayed, 4), (Delayed, 9), (StateFirst, 4), (LikeAnLstm, 4), (TwoStates, 1)]


@pytest.mark.parametrize("judge", [evaluate, refute])
@pytest.mark.parametrize(("kind", "size"), RECURRENT)
def test_a_recurrent_module_is_refused(kind, size, judge):
    with pytest.raises(InputError, match="may have a memory"):
        judge(kind(size), seat="second")


def test_the_pasted_template_carries_the_memory():
    names = {"network": Delayed()}
    with pytest.raises(InputError) as refusal:
        as_policy(Delayed())
    exec(dedent(refusal.value.advice.partition("`policy`:\n")[2]), names)
    score, expected = (evaluate(each, opponent="random") for each in (names["policy"], imitator("planes")))
    assert (score.win, score.loss) == pytest.approx((expected.win, expected.loss))


class LikeTianshou(Delayed):
    def forward(self, x, state=None, info=None):
        return self.inner(x), state


class WithATemperature(Delayed):
    def forward(self, x, temperature=None):
        return self.inner(x) / (1 if temperature is None else temperature)


class WithAMask(Delayed):
    def forward(self, x, mask=None):
        logits = self.inner(x) + (0 if mask is None else mask.log())
        return logits, logits.softmax(-1)


@pytest.mark.parametrize("kind", [LikeTianshou, WithATemperature, WithAMask])
def test_a_module_without_a_memory_is_scored(kind):
    assert evaluate(kind(), opponent="random") == evaluate(imitator("planes"), opponent="random")
