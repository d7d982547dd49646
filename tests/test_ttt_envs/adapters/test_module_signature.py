"""Modules that cannot be called on a board alone get an error with a template."""

from copy import deepcopy
from textwrap import dedent

import pytest
from agents_as_written import imitator
from torch import nn

from ttt_envs import evaluate
from ttt_envs.errors import InputError


class NoForward(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = deepcopy(imitator("planes"))


class TakesAMask(NoForward):
    def forward(self, obs, mask):
        return self.inner(obs).masked_fill(~mask, -1e9)


class TakesMore(NoForward):
    def forward(self, obs, depth, *, temperature):
        return self.inner(obs) / temperature


@pytest.mark.parametrize("layout", [None, "signed", "auto"])
@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (NoForward, "NoForward has no forward method, so it cannot be called."),
        (TakesAMask, "TakesAMask's forward needs mask besides the board."),
        (TakesMore, "TakesMore's forward needs depth and temperature besides the board."),
    ],
)
def test_the_error_names_what_the_module_needs(kind, cause, layout):
    with pytest.raises(InputError) as refusal:
        evaluate(kind(), layout=layout)
    assert refusal.value.cause == cause


def test_the_pasted_template_plays_as_the_network_does():
    with pytest.raises(InputError) as refusal:
        evaluate(TakesAMask())
    names = {"network": TakesAMask()}
    exec(dedent(refusal.value.advice.partition(":\n")[2]), names)
    score = evaluate(names["move"], opponent="random", seat="first", layout="planes")
    assert score == evaluate(imitator("planes"), opponent="random", seat="first")


def test_a_torchrl_actor_that_needs_its_mask_is_told_so():
    modules = pytest.importorskip("torchrl.modules")
    from tensordict.nn import TensorDictModule

    logits = TensorDictModule(nn.Linear(18, 9), ["observation"], ["logits"])
    keys = {"logits": "logits", "mask": "action_mask"}
    actor = modules.ProbabilisticActor(logits, keys, distribution_class=modules.MaskedCategorical)
    with pytest.raises(InputError, match="needs action_mask besides the board"):
        evaluate(actor)
