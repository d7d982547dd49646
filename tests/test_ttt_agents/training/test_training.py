import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import reference
import torch
from helpers import ROOT, ending_of, outcome_of, replay, slow_except
from reference import VARIANTS

import ttt_agents
import ttt_envs
from ttt_agents.training.opponents import share_out

CONFIGS = ROOT / "configs"


def policy_bytes(run):
    return (run.folder / "policy.safetensors").read_bytes()


@pytest.mark.parametrize("variant", slow_except(VARIANTS, quick=["normal", "notakto"]))
@pytest.mark.parametrize("seed", slow_except(range(5), quick=[0]))
def test_the_default_config_certifies_and_the_reference_agrees(variant, seed):
    run = ttt_agents.train({"variant": variant, "seed": seed})
    assert (run.stopped, run.folder) == ("certified", Path("runs", variant))
    table = reference.table(ttt_agents.load(run.folder), variant)
    worst_cases = [reference.against_best_reply(variant, table, player) for player in (1, 2)]
    assert worst_cases == ([1, -1] if variant == "notakto" else [0, 0])


@pytest.mark.parametrize("algo", slow_except(["ppo", "dqn", "tabular"], quick=["ppo", "tabular"]))
def test_a_seed_and_the_stored_config_reproduce_a_run(algo):
    config = {"algo": algo, "steps": 4_000, "games": 256, "goal": "budget", "seed": 7}
    run = ttt_agents.train(config)
    assert policy_bytes(ttt_agents.train(run.folder / "config.yaml")) == policy_bytes(run)
    assert policy_bytes(ttt_agents.train(config | {"seed": 8})) != policy_bytes(run)


def test_training_leaves_the_callers_generators_alone():
    def draws():
        return random.random(), np.random.random(), torch.rand(1).item()

    def seed():
        random.seed(1), np.random.seed(1), torch.manual_seed(1)

    seed()
    expected = draws()
    seed()
    ttt_agents.load(ttt_agents.train({"steps": 1}))
    assert draws() == expected


@pytest.mark.slow
def test_the_papers_player_alone_teaches_a_draw_that_is_still_refuted():
    run = ttt_agents.train(CONFIGS / "paper-only.yaml")
    score = run.scores["second"]
    assert (run.stopped, score.draw, score.certified) == ("budget", 1, False)
    assert replay("normal", score.refutation)["player_2"] == -1
    assert ttt_envs.evaluate(ttt_agents.load(run, last=True)).draw == 1


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_optimal_configs_keep_the_value_in_every_position(variant):
    run = ttt_agents.train(CONFIGS / f"optimal-{variant}.yaml")
    assert run.stopped == "optimal"
    for board, (cell,) in reference.table(run.policy, variant).items():
        values = reference.move_values(variant, board)
        assert values[cell] == max(values.values())


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_first_rung_of_the_ladder_certifies(variant):
    run = ttt_agents.train(CONFIGS / "ladder" / f"3x4-{variant}.yaml")
    winning_seat = "first" if variant == "normal" else "second"
    score = ttt_envs.evaluate(ttt_agents.load(run), run.policy.game, "random", winning_seat)
    assert (run.stopped, score.certified, score.win) == ("certified", True, 1)


def test_a_budget_that_runs_out_is_reported_as_such():
    run = ttt_agents.train({"variant": "misere", "steps": 1})
    assert (run.stopped, run.goal) == ("budget", "certified")
    assert run.scores["second"] == ttt_envs.evaluate(ttt_agents.load(run), "misere")
    assert run.scores["first"].refutation


def test_a_saved_run_as_opponent_is_copied_into_the_run(misere_run):
    shutil.copytree(misere_run, "teacher")
    config = {"variant": "misere", "algo": "tabular", "steps": 5000, "opponents": [{"name": "teacher", "noise": 0.3}]}
    run = ttt_agents.train(config, "pupil")
    with pytest.raises(ValueError, match="plays misere, not normal"):
        ttt_agents.train(config | {"variant": "normal"}, "other")
    shutil.rmtree("teacher")
    assert policy_bytes(ttt_agents.train("pupil/config.yaml")) == policy_bytes(run)
    assert not Path("other").exists()


@pytest.mark.parametrize(
    ("config", "warning"),
    [
        ({"variant": "notakto", "seat": "second", "opponents": "paper", "goal": "budget"}, "second seat nothing"),
        ({"variant": "notakto", "seat": "second", "opponents": "self"}, "no agent can be proved unbeatable"),
        ({"goal": "optimal"}, "rarely meets every position"),
    ],
)
def test_a_futile_config_gets_a_warning(config, warning):
    with pytest.warns(UserWarning, match=warning):
        ttt_agents.train({"algo": "tabular", "steps": 1, "exploring_starts": 0} | config)


@pytest.mark.filterwarnings("error")
def test_noise_makes_the_lost_seat_teachable():
    opponent = {"name": "paper", "noise": 0.3}
    config = {"variant": "notakto", "seat": "second", "algo": "tabular", "goal": "budget", "exploring_starts": 0}
    run = ttt_agents.train(config | {"opponents": [opponent], "steps": 60_000})
    learnt, chance = (ttt_envs.evaluate(policy, "notakto", noise=0.3) for policy in (run.policy, "random"))
    assert learnt.expected_return > chance.expected_return + 0.2


def test_games_are_shared_out_by_weight():
    assert [len(games) for games in share_out(1003, [6, 3, 1])] == [601, 301, 101]
    assert [games.tolist() for games in share_out(3, [1e9, 1, 1])] == [[0], [1], [2]]


def test_ties_for_the_best_check_go_to_fewer_losing_positions_and_then_to_the_later():
    config = {"variant": "misere", "algo": "tabular", "goal": "budget", "steps": 20_000, "games": 256, "seat": "second"}
    config |= {"opponents": "paper", "exploring_starts": 0, "symmetries": False, "check_every": 1000}
    run = ttt_agents.train(config)
    rows = outcome_of(run.folder)[0]
    best = min(reversed(rows), key=lambda row: (float(row["exploitability"]), int(row["losing_positions"])))
    assert ending_of(run.folder)["policy_steps"] == int(best["steps"]) > 0
