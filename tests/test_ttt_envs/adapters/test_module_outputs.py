"""Modules that return several outputs with a number for each cell."""

from collections import namedtuple

import pytest
from agents_as_written import imitator
from torch import nn
from torch.distributions import Categorical

from ttt_envs import InputError, assess, evaluate

Heads = namedtuple("Heads", "q logits")


class Ending(nn.Module):
    def __init__(self, finish):
        super().__init__()
        self.network, self.finish = imitator("planes"), finish

    def forward(self, boards):
        return self.finish(self.network(boards))


SCORED = {
    "logits last": lambda logits: {"q": -logits, "logits": logits},
    "logits first": lambda logits: {"logits": logits, "q": -logits},
    "policy": lambda logits: {"policy": logits.softmax(-1), "q": -logits},
    "named tuple": lambda logits: Heads(-logits, logits),
    "distribution": lambda logits: (-logits, Categorical(logits=logits)),
    "with its softmax": lambda logits: (logits, (50 * logits).softmax(-1)),
    "dueling": lambda logits: {"q": logits, "advantage": logits - logits.mean(-1, keepdim=True)},
}


@pytest.mark.parametrize("habit", SCORED)
def test_the_named_output_or_outputs_that_agree_are_scored(habit):
    assert evaluate(Ending(SCORED[habit]), opponent="random") == evaluate(imitator("planes"), opponent="random")


DISAGREEING = {
    "tuple": lambda logits: (-logits, logits),
    "dict": lambda logits: {"a": logits, "b": -logits},
    "constant": lambda logits: (0 * logits, logits),
}


@pytest.mark.parametrize("habit", DISAGREEING)
def test_unnamed_outputs_that_disagree_get_no_verdict(habit):
    with pytest.raises(InputError, match="named 'logits'"):
        assess(Ending(DISAGREEING[habit]), seat="first")


def test_a_named_output_needs_no_note():
    assert assess(Ending(SCORED["logits last"]), seat="first").notes == []
