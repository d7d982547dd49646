"""What seeds, pickles and SB3 zips of earlier releases rely on."""

import json
import pickle
from dataclasses import asdict, replace

import pytest
import seeded_games
from helpers import ROOT
from sb3_contrib import MaskablePPO

import ttt_agents
from ttt_envs import Estimate, Game, Score, evaluate

STORED = ROOT / "tests" / "stored" / "format-1"
DIGESTS = json.loads((STORED / "seeded-games.json").read_text())
FORMAT_2 = ROOT / "tests" / "stored" / "format-2"
# Of a MaskablePPO that learned misère in the layout signed-fixed, against the random player. The pickles hold the same.
FIGURES = json.loads((FORMAT_2 / "signed-fixed.json").read_text())
THIRD_RELEASE = ROOT / "tests" / "stored" / "12ad6d2"


@pytest.mark.parametrize("name", seeded_games.GAMES)
def test_a_seed_gives_the_games_that_it_gave(name):
    assert seeded_games.games_digest(name) == DIGESTS[name]


@pytest.mark.parametrize("name", seeded_games.RUNS)
def test_a_seed_gives_the_run_that_it_gave(name):
    assert seeded_games.run_digest(name) == DIGESTS[name]


def test_a_pickled_dict_of_positions_still_finds_its_keys():
    table = pickle.loads((STORED / "positions.pickle").read_bytes())
    for game in (Game("misere"), Game("notakto", 3, 4)):
        assert [table[game.position(moves)] for moves in ([], [4], [4, 0, 7])] == [0, 1, 2]


@pytest.mark.parametrize("opened_by", ["us", "SB3"])
def test_a_stored_sb3_zip_keeps_its_layout_and_its_score(opened_by):
    path = FORMAT_2 / "signed-fixed.zip"
    policy = ttt_agents.load(path, "misere") if opened_by == "us" else MaskablePPO.load(path)
    for seat, expected in FIGURES["scores"].items():
        score = evaluate(policy, "misere", "random", seat)
        for name, figure in expected.items():
            assert getattr(score, name) == pytest.approx(figure), (seat, name)


@pytest.mark.parametrize(
    ("file", "kind", "expected"),
    [("score.pickle", Score, FIGURES["scores"]["second"]), ("estimate.pickle", Estimate, FIGURES["estimate"])],
)
def test_a_pickled_result_opens_whole(file, kind, expected):
    result = pickle.loads((FORMAT_2 / file).read_bytes())
    assert type(result) is kind
    fields = json.loads(json.dumps(asdict(result)))  # this reads the fields that were added since, too
    assert {name: fields[name] for name in expected} == expected
    assert str(result) and result._repr_html_()
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_stored_score_has_no_count_of_losing_positions_and_still_equals_todays():
    stored = pickle.loads((FORMAT_2 / "score.pickle").read_bytes())
    assert stored.losing_positions is None
    assert stored == replace(stored, losing_positions=3)


def test_a_pickled_check_opens_whole():
    check = pickle.loads((THIRD_RELEASE / "check.pickle").read_bytes())
    assert check == ttt_agents.Check(384, False, 1.0, 0.468054254956191, -1.0, -1.0, -1.0, 1.0, 1.0, 106)
    assert asdict(check)["losing_positions"] == 106  # `asdict` reads the fields that were added since, too
    assert (check.policy, check.return_against_perfect) == (None, None)
    assert pickle.loads(pickle.dumps(check)) == check
