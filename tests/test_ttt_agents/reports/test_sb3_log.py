import csv
import re
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, make, report_rows
from stable_baselines3 import A2C
from stable_baselines3.common.logger import configure

from ttt_agents.reports.progress_file import read_progress
from ttt_agents.reports.sb3_log import subject_of, total_steps
from ttt_agents.sb3.callback import ExactScoreCallback
from ttt_envs import Game

(STORED,) = (ROOT / "tests/stored/8633294/sb3-log").rglob("progress.csv")


def test_a_log_keeps_its_game_and_seats_through_two_calls_of_learn(ttt):
    model = A2C("MlpPolicy", make("misere"), seed=0)
    model.set_logger(configure("all/sb3", ["csv"]))
    callbacks = {"first": ExactScoreCallback(seat="first", every=5), "second": ExactScoreCallback(seat="second")}
    for _ in range(2):
        model.learn(10, list(callbacks.values()))
    model.logger.close()
    shutil.copytree(ROOT / "tests/stored/format-2/runs", "all/ours")
    said = ttt("report", "all").out
    rows = {row["setting"]: row for row in report_rows("all")}
    for seat, callback in callbacks.items():
        row = rows[f"sb3, seat={seat}"]
        assert (row["trained_on"], row["last_steps"]) == ("misere", "20")
        assert int(row["last_losing_positions"]) == callback.checks[-1].losing_positions
        assert re.search(rf"^misere.*\n(.+\n)+sb3, seat={seat}", said, re.MULTILINE)


@pytest.mark.parametrize("saved", [{"delimiter": ";"}, {"delimiter": "\t"}, {"quoting": csv.QUOTE_ALL}])
def test_a_log_that_was_saved_again_reads_the_same(saved):
    with Path("progress.csv").open("w", newline="") as file:
        csv.writer(file, **saved).writerows([["My model"], *csv.reader(STORED.read_text().splitlines())])
    assert read_progress(Path("progress.csv")).points == read_progress(STORED).points != []


@pytest.mark.parametrize(
    ("steps", "totals"),
    [
        ([0, 5, 10, 0, 5, 0, 5], [0, 5, 10, 10, 15, 15, 20]),
        ([5, 10, 5, 10], [5, 10, 15, 20]),
        ([10, 0], [10, 0]),
        ([10, 0, 15, 5], [10, 0, 15, 5]),
    ],
)
def test_steps_count_on_after_a_new_start_but_not_in_sorted_rows(steps, totals):
    assert total_steps(steps) == totals


@pytest.mark.parametrize("game", [Game("notakto"), Game("misere", 3, 4, 3)])
def test_a_logged_game_is_read_back(game):
    assert subject_of({"exact/game": str(game), "exact/seat": "both"}) == (game, "both")
