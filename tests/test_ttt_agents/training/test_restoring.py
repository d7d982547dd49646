"""A user's learner resumes only if its state brings back its play."""

from pathlib import Path

import numpy as np
import pytest
from helpers import outcome_of

import ttt_agents

CONFIG = {"variant": "notakto", "goal": "budget", "steps": 64, "games": 16, "check_every": 32}


class Whole(ttt_agents.Learner):
    """Prefers the cells that it has played most, and breaks ties with its own generator."""

    def __init__(self, settings, games, seed):
        super().__init__(settings, games, seed)
        self.rng, self.counts = np.random.default_rng(seed), np.zeros(9)

    def learn(self):
        cells = (self.rng.random(self.games.masks().shape) + self.games.masks()).argmax(axis=1)
        self.games.step(cells)
        np.add.at(self.counts, cells, 1)

    def policy(self):
        preference = 1 + self.counts + self.rng.random(9)
        return lambda observations, masks: (masks * preference).argmax(axis=1)

    def state(self):
        return {"counts": self.counts}

    def restore(self, state):
        self.counts = state["counts"]


class Forgetful(Whole):
    def restore(self, state):
        pass


def test_a_whole_state_resumes_exactly_however_often_it_is_saved():
    ttt_agents.train(CONFIG | {"steps": 128}, "whole", learner=Whole)
    often = CONFIG | {"checkpoint_seconds": 0}
    ttt_agents.train(often, "run", learner=Whole)
    ttt_agents.train(often | {"steps": 128}, "run", learner=Whole, resume=True)
    assert outcome_of("run") == outcome_of("whole")


@pytest.mark.parametrize("on_check", [None, lambda check: check.steps < 32], ids=["finished", "stopped"])
def test_a_state_that_leaves_something_out_is_refused_and_nothing_is_lost(on_check):
    ttt_agents.train(CONFIG, "run", learner=Forgetful, on_check=on_check)
    results = {path: path.read_bytes() for path in Path("run").iterdir() if path.stem not in ("config", "run")}
    with pytest.raises(ValueError, match="plays otherwise"):
        ttt_agents.train(CONFIG | {"steps": 128}, "run", learner=Forgetful, resume=True)
    assert {path: path.read_bytes() for path in results} == results
