"""`--sample` on a run that saved no chances."""

import json

import numpy as np
from helpers import ROOT

import ttt_agents
from ttt_envs import Game, as_policy


def test_an_outside_learners_run_says_that_only_its_moves_were_saved(ttt):
    learner = f"{ROOT / 'examples' / 'afterstate_td.py'}:AfterstateTD"
    ttt("train", "--algo", learner, "--steps", 500, "--out", "run")
    text = " ".join(ttt("evaluate", "run", "--sample").out.split())
    assert "Only its moves were saved" in text
    assert "as it samples" not in text
    assert "Only its moves" not in ttt("evaluate", "run").out
    sampled, greedy = (json.loads(ttt("evaluate", "run", "--json", *flags).out) for flags in (["--sample"], []))
    assert sampled["scores"] == greedy["scores"]


def test_a_table_that_is_asked_to_sample_still_answers_with_chances(misere_run):
    greedy, sampled = (ttt_agents.load(misere_run, deterministic=choice) for choice in (True, False))
    position = Game("misere").position([4])
    batch = position.observation()[None], position.mask()[None]
    assert np.array_equal(sampled(*batch), np.eye(9)[greedy(*batch)])
    assert sampled.samples is False
    assert not greedy.notes
    assert len(as_policy(sampled, "misere", deterministic=False).notes) == 1
