"""What a released program or a user's stored data relies on, beyond run folders."""

import json
import pickle

import pytest
import seeded_games
from helpers import ROOT

from ttt_envs import Game

STORED = ROOT / "tests" / "stored" / "format-1"
DIGESTS = json.loads((STORED / "seeded-games.json").read_text())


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
