"""Runs share a row of the report only if they differ in nothing but the seed."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from helpers import ROOT

import ttt_agents
from ttt_agents.reports.records import find_records, group
from ttt_agents.reports.sections import sections_of

TINY = {"variant": "notakto", "algo": "tabular", "goal": "budget", "steps": 64, "games": 16}
LEARNER = """
import ttt_agents
from first_cell import CELL

class Mine(ttt_agents.Learner):
    def learn(self): self.games.step(self.games.masks().argmax(axis=1))
    def policy(self): return lambda observations, masks: masks.argmax(axis=1)
    def state(self): return {}
    def restore(self, state): pass
"""


def rows(folder="all"):
    """The names of the folders that each row of the report counts."""
    settings = [each for section in sections_of(group(find_records([Path(folder)]))) for each in section.settings]
    assert len({setting.name for setting in settings}) == len(settings)
    return sorted([run.folder.name for run in setting.runs] for setting in settings)


@pytest.mark.parametrize("key", ["init", "opponents"])
def test_runs_that_began_from_other_files_are_apart(key):
    for seed, parent in enumerate("ab"):
        ttt_agents.train(TINY | {"seed": seed}, parent)
    for seed, parent in enumerate("aab"):
        ttt_agents.train(TINY | {"seed": seed, key: parent}, f"all/{parent}{seed}")
    assert rows() == [["a0", "a1"], ["b2"]]
    for path in Path("all").glob("*/run.json"):  # as an earlier release left them
        path.unlink()
    assert rows() == [["a0", "a1"], ["b2"]]


def test_runs_of_edited_code_are_apart():
    def train(seed, steps=64):
        config = TINY | {"algo": "mine.py:Mine", "seed": seed, "steps": steps}
        ttt_agents.train(config, f"all/{seed}", resume=Path(f"all/{seed}").exists(), trust=True)

    Path("mine.py").write_text(LEARNER)
    Path("first_cell.py").write_text("CELL = 0")
    train(0)
    train(4, steps=32)
    Path("mine.py").write_text(f"# A comment changes nothing.{LEARNER}")
    train(1)
    Path("mine.py").write_text(f"{LEARNER}RATE = 2")
    train(2)
    train(0)  # finished, so the new code has no part in it
    train(4)  # trained by both versions
    Path("first_cell.py").write_text("CELL = 1")
    train(3)
    sys.modules.pop("first_cell")
    assert rows() == [["0", "1"], ["2"], ["3"], ["4"]]


def test_a_repeated_seed_counts_once_and_by_its_furthest_run():
    ttt_agents.train(TINY, "all/a", on_check=lambda check: False)
    for name, seed in {"b": 0, "c": 0, "d": 1}.items():
        ttt_agents.train(TINY | {"seed": seed}, f"all/{name}")
    assert rows() == [["b", "d"]]
    assert [bool(run.problem) for run in find_records([Path("all")])] == [True, False, True, False]


def test_the_report_reads_what_was_recorded_and_not_an_edited_config():
    config = ttt_agents.train(TINY | {"seat": "first"}, "all").folder / "config.yaml"
    config.write_text(config.read_text().replace("notakto", "misere"))
    (section,) = sections_of(group(find_records([Path("all")])))
    assert section.title == "notakto, first seat"


def test_a_seed_that_reached_its_goal_stays_in_its_row_when_the_budget_rises():
    config = {"variant": "notakto", "algo": "tabular", "steps": 10**6}
    ttt_agents.train(config, "all/setting/seed-0")
    for seed in (0, 1):
        folder = Path(f"all/setting/seed-{seed}")
        ttt_agents.train(config | {"seed": seed, "steps": 2 * 10**6}, folder, resume=folder.exists())
    assert rows() == [["seed-0", "seed-1"]]
    Path("all/sweep.yaml").write_text("seeds: 2")  # a sweep, as an earlier release left it
    for path in Path("all").glob("*/*/run.json"):
        path.unlink()
    assert rows() == [["seed-0", "seed-1"]]


STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize(
    "folder", [path.parent for path in sorted(STORED.rglob("score.json"))], ids=lambda path: "/".join(path.parts[-3:])
)
def test_every_stored_run_reports_the_figures_of_its_score(folder):
    score = json.loads((folder / "score.json").read_text())
    (record,) = find_records([shutil.copytree(folder, Path("run"))])
    assert (record.status, record.problem) == ("finished", "")
    assert record.game.variant == score["scores"][0]["variant"]
    assert (record.last["moves"], record.best["steps"]) == (score["run"]["moves"], score["run"]["policy_steps"])
