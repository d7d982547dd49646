import json
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from helpers import config_of, outcome_of, slow_except

import ttt_agents
import ttt_envs
from ttt_agents.learners.alphazero import AlphaZeroLearner
from ttt_agents.policies.search import SearchResult, search
from ttt_envs import Game
from ttt_envs.game import graph, solver
from ttt_envs.game.position import key_of
from ttt_envs.game.symmetry import symmetries
from ttt_envs.scoring import best_response

SMALL = {"algo": "alphazero", "goal": "budget", "games": 64, "steps": 1280, "alphazero": {"buffer_size": 500}}
PARTS = {"logit_range": 8, "averaging": 0.05, "hunt_every": 3, "hunt_width": 50, "safe_straying": True}


@pytest.mark.parametrize("variant", slow_except(reference.VARIANTS, quick=["notakto"]))
def test_the_bare_network_is_certified_from_self_play_alone(variant):
    plain = {"algo": "alphazero", "games": 512, "steps": 4e5, "alphazero": {"half_life": 1e5}}
    run = ttt_agents.train(plain | {"variant": variant})
    assert (run.stopped, run.track) == ("certified", "self-play")
    table = reference.table(ttt_agents.load(run), variant)
    worst_cases = [reference.against_best_reply(variant, table, player) for player in (1, 2)]
    assert worst_cases == ([1, -1] if variant == "notakto" else [0, 0])


@pytest.mark.slow
@pytest.mark.parametrize("board", [{}, {"variant": "notakto", "cols": 4}])
def test_the_solver_only_judges(board, monkeypatch):
    """Learning never calls the solver, and the weights are the same however often the policy is checked."""
    forbidden = {module.__file__ for module in (solver, graph, best_response)}
    learn, called = AlphaZeroLearner.learn, set()

    def watched(learner):
        sys.setprofile(lambda frame, event, argument: called.add(frame.f_code.co_filename))
        try:
            return learn(learner)
        finally:
            sys.setprofile(None)

    monkeypatch.setattr(AlphaZeroLearner, "learn", watched)
    config = SMALL | board | {"alphazero": SMALL["alphazero"] | PARTS}
    often, seldom = (ttt_agents.train(config | {"check_every": every}).folder for every in (64, 10**9))
    assert {"search.py", "hunt.py"} <= {Path(name).name for name in called}
    assert not called & forbidden
    weights = [{name: crc for name, crc in outcome_of(run)[1].items() if "learner/" in name} for run in (often, seldom)]
    assert weights[0] == weights[1]
    assert len(outcome_of(often)[0]) > len(outcome_of(seldom)[0])


def test_its_defaults_hold_no_aid_and_opponents_get_a_clear_answer(ttt):
    config = config_of(ttt_agents.train(SMALL | {"steps": 1}))
    assert (config["exploring_starts"], config["opponents"]) == (0, [])
    for setting in ("opponents=paper", "opponents.0.noise=0.1"):
        assert "takes no opponents" in ttt("train", "--algo", "alphazero", "--set", setting, status=2).err
    assert ttt_agents.train(SMALL | {"steps": 1, "exploring_starts": 0.1}).track == "assisted"


@pytest.mark.parametrize("parts", [{}, PARTS], ids=["plain", "every part"])
def test_it_resumes_into_the_very_same_run(parts):
    config = SMALL | {"variant": "misere", "check_every": 640, "alphazero": SMALL["alphazero"] | parts}
    ttt_agents.train(config | {"steps": 640}, "run")
    ttt_agents.train(config, "run", resume=True)
    assert outcome_of("run") == outcome_of(ttt_agents.train(config).folder)


@pytest.mark.parametrize("variant", reference.VARIANTS)
def test_a_search_with_no_knowledge_solves_endings(variant):
    game = Game(variant)
    positions = [position for position in game.positions() if len(position.legal_moves) <= 4][::5]

    def ignorant(keys):
        return np.zeros((len(keys), 9), dtype=np.float32), np.zeros(len(keys), dtype=np.float32)

    found = search(game.rules, np.array([*map(key_of, positions)]), ignorant, 300)
    for position, cell in zip(positions, found.ranking(300).argmax(axis=1), strict=True):
        values = reference.move_values(variant, position.board)
        assert values[cell] == max(values.values()), position


@pytest.mark.parametrize("game", [Game("normal"), Game("notakto"), Game("misere", 2, 4)], ids=str)
def test_keys_and_observations_have_one_standard_orientation(game):
    keys = np.array([*map(key_of, game.positions())])
    images, sources = symmetries(game.rules).canonical(np.array([each.observation() for each in game.positions()]))
    found = symmetries(game.rules).canonical_keys(keys)
    assert np.array_equal(found[0], game.rules.keys_of(images))
    assert np.array_equal(found[1], sources)


def test_search_is_scored_exactly_and_plays_alike_in_any_batch(ttt, misere_run):
    run = ttt_agents.train(SMALL)
    bare, searching = ttt_agents.load(run), ttt_agents.load(run, search=24)
    assert ttt_envs.evaluate(searching).optimal_move_rate > ttt_envs.evaluate(bare).optimal_move_rate
    boards = reference.unfinished("normal")[::40]
    alone = [reference.ask(searching, "normal", [board])[0] for board in boards]
    assert reference.ask(searching, "normal", boards).tolist() == alone
    record = json.loads(ttt("evaluate", run.folder, "paper", "--search", 24, "--json").out)
    assert record["scores"][0]["refutation"] == ttt_envs.refute(searching)
    assert not record["estimates"]
    ttt("watch", run.folder, "--search", 8, "--out", "game.gif")
    assert "--algo alphazero" in ttt("evaluate", misere_run.folder, "--search", 8, status=2).err


def test_a_move_that_the_network_has_written_off_can_be_overruled_only_within_the_logit_range():
    legal = np.array([[True, True, False]])
    found = SearchResult(np.array([[0.0, -40.0, 99.0]]), np.array([[-0.9, 0.9, 0.0]]), legal, legal)
    assert found.improved_policy(1, 6).argmax() == 0
    assert found.improved_policy(1, 6, logit_range=8).argmax() == 1


def test_the_saved_network_is_the_running_average():
    def weights(steps, **settings):
        folder = ttt_agents.train(SMALL | {"steps": steps, "alphazero": settings}).folder
        saved = ttt_agents.load(folder, last=True).snapshot.tensors["0.weight"]
        (folder / "last-policy.safetensors").unlink()
        assert np.array_equal(ttt_agents.load(folder, last=True).snapshot.tensors["0.weight"], saved)
        return saved

    expected = 0.75 * weights(64, averaging=0.25) + 0.25 * weights(128)
    assert weights(128, averaging=0.25) == pytest.approx(expected, abs=1e-6)
