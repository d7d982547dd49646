"""ARS builds its policies without the schedule that SB3's other algorithms pass."""

import numpy as np
import pytest
import reference
from helpers import make
from sb3_contrib import ARS
from sb3_contrib.ars.policies import ARSLinearPolicy, ARSPolicy
from torch import nn

import ttt_agents


class Cube(nn.Module):
    def forward(self, signal):
        return signal**3


class Narrow(ARSPolicy):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, net_arch=[5], **options)


class Linear(ARSLinearPolicy):
    pass


@pytest.mark.parametrize(
    ("policy", "options"), [("MlpPolicy", {"activation_fn": Cube, "net_arch": [7]}), (Narrow, {}), (Linear, {})]
)
def test_a_custom_ars_zip_plays_as_its_predict_does(policy, options):
    model = ARS(policy, make("normal"), policy_kwargs=options, zero_policy=False, seed=0)
    model.save("model.zip")
    boards = reference.unfinished("normal")[::15]
    observations = np.array([reference.observation("normal", board) for board in boards])
    masks = np.array([reference.mask(board) for board in boards])
    loaded = ttt_agents.load("model.zip", trust=True)
    assert np.array_equal(loaded(observations, masks), model.predict(observations, deterministic=True)[0])
