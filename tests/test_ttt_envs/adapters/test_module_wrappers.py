"""Modules that cannot be called on a board alone get lines that work when pasted."""

from copy import deepcopy
from pathlib import Path
from textwrap import dedent

import pytest
import torch
from agents_as_written import imitator
from torch import nn

from ttt_envs import Game, evaluate
from ttt_envs.errors import InputError

pytestmark = pytest.mark.usefixtures("few_repeats")


def pasted(text, network):
    names = {"network": network}
    exec(dedent(text.partition(":\n")[2]), names)
    return names["policy"]


class Base(nn.Module):
    def __init__(self, layout="planes"):
        super().__init__()
        self.inner = deepcopy(imitator(layout))


class FillsTaken(Base):
    def forward(self, obs, mask):
        return self.inner(obs).masked_fill(~mask, -1e9)


class FloatMask(Base):
    def forward(self, obs, action_mask):
        return torch.zeros(len(obs), 1), self.inner(obs) + (1 - action_mask) * -1e9


class MasksTheTaken(Base):
    def forward(self, obs, *, mask):
        return {"logits": self.inner(obs).masked_fill(mask, -torch.inf)}


class OnlyAMethod(Base):
    def get_logits(self, obs):
        return self.inner(obs)

    def save(self, path):
        Path("saved").touch()


class OnlyParts(nn.Module):
    def __init__(self, layout):
        super().__init__()
        self.critic, self.actor = nn.Linear(18, 1), deepcopy(imitator(layout))


@pytest.mark.filterwarnings("ignore:It was read in the layout")
@pytest.mark.parametrize("kind", [FillsTaken, FloatMask, MasksTheTaken, OnlyAMethod, OnlyParts])
@pytest.mark.parametrize(
    ("layout", "given"), [("planes", "planes"), pytest.param("signed", None, marks=pytest.mark.slow)]
)
def test_the_printed_wrapper_plays_as_the_network_does(kind, layout, given):
    with pytest.raises(InputError) as refusal:
        evaluate(kind(layout), layout=given)
    assert refusal.value.cause.startswith(kind.__name__) and "layouts" not in str(refusal.value)
    score = evaluate(pasted(refusal.value.advice, kind(layout)), opponent="random")
    expected = evaluate(imitator(layout), opponent="random", layout=layout)
    assert (score.win, score.loss) == pytest.approx((expected.win, expected.loss))
    assert not Path("saved").exists()


class NeedsMore(Base):
    def forward(self, obs, temperature):
        return self.inner(obs) / temperature


@pytest.mark.parametrize("kind", [Base, NeedsMore])
def test_a_call_that_we_cannot_know_raises_until_it_is_filled_in(kind):
    game = Game("misere", 3, 4)
    with pytest.raises(InputError, match=kind.__name__) as refusal:
        evaluate(kind(), game, layout="planes")
    with pytest.raises(InputError, match="Fill in"):
        evaluate(pasted(refusal.value.advice, kind()), game)
