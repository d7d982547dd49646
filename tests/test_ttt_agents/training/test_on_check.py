"""What `on_check` gets, and what becomes of its answer."""

import json
import pickle
import random
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import reference
import torch
from helpers import ROOT, config_of, outcome_of, prefers, slow_except
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ttt_agents
import ttt_envs
from ttt_agents.runs.folder import RunFolder
from ttt_envs.scoring.checks import Checker

CONFIG = {"variant": "misere", "algo": "tabular", "goal": "budget", "steps": 1000, "games": 100, "check_every": 300}
STEPS = [0, 300, 600, 900, 1000]


def doubled(check):
    return {"double": 2 * check.steps}


def column(folder, name):
    return [row[name] for row in outcome_of(folder)[0]]


@pytest.mark.parametrize("variant", ["normal", "misere", "notakto"])
@pytest.mark.parametrize("opponent", ["paper", "perfect"])
def test_the_return_against_perfect_is_the_mean_of_the_judged_seats(variant, opponent):
    game, agent = ttt_envs.Game(variant), prefers(4, 0, 8, 5, 7)
    own, perfect = reference.table(agent, variant), reference.table(ttt_envs.make_policy("perfect", game), variant)
    wins_first, _, losses_first = reference.tally(variant, own, perfect)
    losses_second, _, wins_second = reference.tally(variant, perfect, own)
    first, second = wins_first - losses_first, wins_second - losses_second
    for sides, expected in {(0,): first, (0, 1): (first + second) / 2}.items():
        checker = Checker(game, sides, ttt_envs.make_policy(opponent, game), None, None)
        assert checker.check(ttt_envs.as_policy(agent, game), 0).return_against_perfect == pytest.approx(expected)


@pytest.mark.parametrize("algo", slow_except(["tabular", "ppo", "dqn", "alphazero"], quick=["tabular"]))
def test_each_checks_policy_keeps_its_figures_after_training_has_gone_on(algo):
    checks = []
    ttt_agents.train(CONFIG | {"algo": algo}, on_check=checks.append)
    for check in checks:
        scores = [ttt_envs.evaluate(check.policy, "misere", "perfect", seat) for seat in ("first", "second")]
        assert np.mean([score.optimal_move_rate for score in scores]) == pytest.approx(check.optimal_move_rate)
        assert np.mean([score.expected_return for score in scores]) == pytest.approx(check.return_against_perfect)


def test_a_check_is_logged_and_pickled_as_figures_alone():
    checks = []
    ttt_agents.train(CONFIG | {"steps": 1}, on_check=checks.append)
    assert json.loads(json.dumps(vars(checks[0]))) == asdict(checks[0])
    unpickled = pickle.loads(pickle.dumps(checks[0]))
    assert asdict(unpickled) == asdict(checks[0])
    assert unpickled.policy is None


def test_figures_reach_both_logs_and_survive_a_stop():
    ttt_agents.train(CONFIG, "run", on_check=lambda check: doubled(check) if check.steps < 600 else False)
    assert RunFolder(Path("run")).was_stopped
    ttt_agents.train(None, "run", resume=True, on_check=doubled)
    assert not RunFolder(Path("run")).was_stopped
    assert column("run", "double") == ["0.0", "600.0", "", "1800.0", "2000.0"]
    events = EventAccumulator("run").Reload()
    assert [event.value for event in events.Scalars("on_check/double")] == [0, 600, 1800, 2000]
    assert [event.step for event in events.Scalars("exact/return_against_perfect")] == STEPS
    assert Path("run/progress.csv").read_text().splitlines()[0].endswith(",format,return_against_perfect")


def test_a_run_that_crashes_after_it_was_resumed_no_longer_counts_as_stopped():
    ttt_agents.train(CONFIG | {"checkpoint_seconds": 0}, "run", on_check=lambda check: False)
    with pytest.raises(ZeroDivisionError):
        ttt_agents.train(None, "run", resume=True, on_check=lambda check: 1 / 0)
    assert not RunFolder(Path("run")).was_stopped


def test_a_run_of_an_earlier_release_takes_new_figures():
    shutil.copytree(ROOT / "tests/stored/12ad6d2/runs/last-policy", "run")
    ttt_agents.train(config_of("run") | {"steps": 768}, "run", resume=True, on_check=doubled)
    figures = column("run", "double")
    assert (figures[0], figures[-1]) == ("", "1536.0")


@pytest.mark.parametrize("figures", [{}, {"later": None}])
def test_an_answer_with_no_figures_stops_nothing(figures):
    assert ttt_agents.train(CONFIG | {"steps": 100}, on_check=lambda check: figures).stopped == "budget"


@pytest.mark.parametrize(
    "figures",
    [{"certified": 1}, {"Moves": 7}, {"losing positions": 3}, {"a b": 1, "a-b": 2}, {"a\nb": 1}, {"cells": [4, 0]}],
    ids=repr,
)
def test_a_figure_that_a_report_could_not_read_is_refused_at_the_first_check(figures):
    steps = []
    with pytest.raises(ValueError, match="on_check"):
        ttt_agents.train(CONFIG, "run", on_check=lambda check: steps.append(check.steps) or figures)
    assert steps == [0]


@pytest.mark.slow
def test_random_numbers_drawn_in_on_check_differ_by_check_and_leave_the_run_alone():
    config, drawn = CONFIG | {"algo": "ppo", "steps": 3000}, []
    ttt_agents.train(config, "plain")
    ttt_agents.train(
        config, "run", on_check=lambda _: drawn.extend([random.random(), np.random.rand(), *torch.rand(1)])
    )
    assert len(set(map(float, drawn))) == len(drawn)
    assert outcome_of("run") == outcome_of("plain")
