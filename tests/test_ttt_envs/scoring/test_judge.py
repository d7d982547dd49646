"""The judge works out only what is asked, and every view of it agrees."""

import random
import warnings

import pytest
import torch
from agents_as_written import best_cells
from helpers import lowest_cell
from torch import nn

from ttt_envs import Game, assess, evaluate, refute
from ttt_envs.scoring.exact.tables import PolicyTable


def test_one_screen_asks_only_where_the_policy_can_get(ttt, misere_run, monkeypatch):
    full = ttt("evaluate", misere_run.folder, "--full").out.splitlines()
    monkeypatch.setattr(PolicyTable, "everywhere", None)
    brief = ttt("evaluate", misere_run.folder).out.splitlines()
    assert brief[0] == full[0]
    assert assess(misere_run.policy, "misere").certified


def test_an_assessment_describes_the_policy_and_its_opponent_as_they_were_at_the_call():
    torch.manual_seed(0)
    networks = nn.Linear(18, 9), nn.Linear(18, 9)
    expected = evaluate(networks[0], opponent=networks[1])
    read_at_once, read_later = (assess(networks[0], opponent=networks[1], mistakes=True, full=True) for _ in range(2))
    text = str(read_at_once)
    for network in networks:
        nn.init.normal_(network.weight)
    assert read_later.seats["second"].lead == expected != evaluate(networks[0], opponent=networks[1])
    assert str(read_later) == text


def test_dice_in_positions_that_it_never_reaches_do_not_cost_a_proof():
    reached, queue = set(), [Game().position([cell]) for cell in range(9)]
    for position in queue:
        reached.add(position)
        after = position.play(best_cells(position.board)[0])
        queue += [each for cell in after.legal_moves if (each := after.play(cell)).result is None]

    def guesses_elsewhere(position):
        return best_cells(position.board)[0] if position in reached else random.choice(position.legal_moves)

    assert assess(guesses_elsewhere, seat="second", layout="position").certified
    assert refute(guesses_elsewhere, seat="second", layout="position") is None


def test_none_from_refute_warns_unless_it_is_a_proof():
    loses_only_as_first = {"first": lowest_cell, "second": "perfect"}
    with pytest.warns(UserWarning, match="lost with best play"):
        assert refute("random", "notakto", "second") is None
    with warnings.catch_warnings(action="error"):
        assert refute(loses_only_as_first, seat="second") is refute("paper", "notakto", "both") is None
        assert refute("random", "notakto", "both") == refute("random", "notakto", "first") is not None
        assert refute("paper", seat="both") == refute("paper") is not None
