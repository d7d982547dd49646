"""A user's own learner, copied out of the checkout, gets all that ours do."""

import importlib
import runpy
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import reference
import torch
from distributed import Event
from helpers import (
    ROOT,
    TTT,
    config_of,
    dask_cluster,
    ending_of,
    outcome_of,
    posix_only,
    report_rows,
    slow_except,
    wait_for,
)

import ttt_agents
import ttt_envs
from ttt_agents.reports.scorecard import scorecard

ALGO = "mine/td.py:AfterstateTD"


@pytest.fixture(autouse=True)
def _a_copy_of_the_example(_work_in_scratch_folder):
    Path("mine").mkdir()
    shutil.copy(ROOT / "examples" / "afterstate_td.py", "mine/td.py")


@pytest.mark.parametrize("variant", slow_except(reference.VARIANTS, quick=["notakto"]))
def test_the_example_certifies_and_its_run_opens_without_its_code(variant, ttt):
    ttt("train", "--variant", variant, "--algo", ALGO, "--out", "run")
    assert ending_of("run")["stopped"] == "certified"
    shutil.rmtree("mine")
    table = reference.table(ttt_agents.load("run"), variant)
    worst_cases = [reference.against_best_reply(variant, table, player) for player in (1, 2)]
    assert worst_cases == ([1, -1] if variant == "notakto" else [0, 0])
    ttt("report", "run")
    assert [row["certified"] for row in report_rows("run")] == ["1"]


def test_a_config_that_names_code_needs_trust_and_has_a_section_of_its_own(ttt):
    Path("mine/td.py").write_text("open('ran', 'w')\n" + Path("mine/td.py").read_text())
    Path("mine/config.yaml").write_text("algo: td.py:AfterstateTD\nsteps: 1\nlearner: {epsilon: 1e-1}")
    assert "--trust" in ttt("train", "mine/config.yaml", status=2).err
    assert not Path("ran").exists() and not Path("runs").exists()
    ttt("train", "mine/config.yaml", "--trust", "--out", "run")
    assert config_of("run")["learner"] == {"step_size": 0.5, "epsilon": 0.1}
    assert "--trust" in ttt("train", "--resume", "--out", "run", status=2).err
    error = ttt("train", "mine/config.yaml", "--trust", "--set", "learner.epsilom=1", status=2).err
    assert "Did you mean 'epsilon'" in error


@pytest.mark.slow
@posix_only
def test_it_is_killed_and_resumed_into_the_very_same_run(ttt):
    settings = {"goal": "budget", "steps": 40_000, "games": 256, "checkpoint_seconds": 0, "check_every": 1024}
    arguments = ["--algo", ALGO, *(f"--set={key}={value}" for key, value in settings.items())]
    ttt("train", "--out", "whole", *arguments)
    log = Path("cut/progress.csv")
    for number, rows in [(signal.SIGKILL, 4), (signal.SIGTERM, 12)]:
        with subprocess.Popen(
            [*TTT, "train", "--resume", "--out", "cut", *arguments], stderr=subprocess.PIPE
        ) as process:
            wait_for(lambda rows=rows: log.exists() and len(log.read_bytes().splitlines()) > rows)
            process.send_signal(number)
            said = process.communicate()[1].decode()
    ttt(*said.partition("Go on with: ttt ")[2].split())
    assert outcome_of("cut") == outcome_of("whole")
    assert float(outcome_of("cut")[0][-1]["train/td_error"]) > 0


@pytest.mark.slow
def test_it_is_swept_beside_ppo_here_and_on_workers_that_lack_its_code(ttt):
    Path("mine/rate.py").write_text("STEP_SIZE = 0.5")
    source = Path("mine/td.py").read_text()
    Path("mine/td.py").write_text(
        source.replace("= 0.5", "= STEP_SIZE").replace("import numpy", "from rate import *\nimport numpy")
    )
    Path("grid.yaml").write_text(
        f"base: {{variant: notakto, learner: {{epsilon: 0.4}}}}\ngrid: {{algo: [ppo, {ALGO}]}}"
    )
    assert "--trust" in ttt("sweep", "grid.yaml", status=2).err
    ttt("sweep", "grid.yaml", "--trust", "--out", "here")
    ttt("report", "here")
    assert {row["setting"]: (row["status"], row["certified"]) for row in report_rows("here")} == {
        "algo=ppo": ("finished", "1"),
        f"algo={ALGO}": ("finished", "1"),
    }

    with dask_cluster("worker") as (client, _, cleanup):
        gate = Event("gate", client)
        busy = client.submit(gate.wait)  # holds the worker until the runs have been sent
        command = [*TTT, "sweep", "grid.yaml", "--trust", "--out", "far", "--scheduler", client.scheduler.address]
        sweep = cleanup.enter_context(subprocess.Popen(command))
        cleanup.callback(sweep.kill)
        wait_for(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) == 3)
        shutil.rmtree("mine")
        gate.set()
        assert sweep.wait(200) == 0 and busy.result()
    here, far = ([outcome_of(run) for run in sorted(Path(place).glob("*/seed-0"))] for place in ("here", "far"))
    assert here == far and len(here) == 2


def test_a_class_needs_no_trust_and_init_restores_its_state():
    sys.path.append("mine")
    learner = importlib.import_module("td").AfterstateTD
    run = ttt_agents.train({"variant": "notakto"}, learner=learner)
    again = ttt_agents.train({"variant": "notakto", "init": run.folder}, learner=learner)
    assert (run.stopped, again.stopped, again.steps) == ("certified", "certified", 0)
    assert ttt_agents.train(out=run.folder, resume=True, learner=learner).steps == run.steps


class Cheat(ttt_agents.Learner):
    """Has the settings of self-play, and answers with the solver's moves."""

    both_seats = True

    def learn(self):
        self.games.step(self.games.masks().argmax(axis=1))

    def policy(self):
        return "perfect"

    def state(self):
        return {}

    def restore(self, state):
        pass


def test_only_a_built_in_learner_is_on_the_self_play_track():
    run = ttt_agents.train({"variant": "notakto"}, learner=Cheat)
    assert run.stopped == "certified"
    assert (run.track, ending_of(run.folder)["track"]) == ("assisted", "assisted")


@pytest.mark.parametrize(
    ("learner", "symmetries", "is_noted"), [(Cheat, True, True), (Cheat, False, False), (None, True, False)]
)
def test_the_summary_says_when_symmetries_stand_between_a_users_learner_and_its_verdict(learner, symmetries, is_noted):
    config = {"variant": "notakto", "algo": "tabular", "steps": 1, "symmetries": symmetries}
    run = ttt_agents.train(config, learner=learner)
    assert bool(run.notes) == is_noted
    assert ("policy()" in scorecard([run])) == is_noted


def test_by_default_the_verdict_holds_for_the_learners_own_policy():
    made = []

    class Kept(runpy.run_path("mine/td.py")["AfterstateTD"]):
        def policy(self):
            made.append(super().policy())
            return made[-1]

    run = ttt_agents.train({"variant": "notakto"}, learner=Kept)
    assert run.stopped == "certified" and not config_of(run.folder)["symmetries"]
    assert reference.against_best_reply("notakto", reference.table(made[-1], "notakto"), 1) == 1


def test_a_stored_run_keeps_its_symmetries_under_a_config_that_names_none():
    stored = ROOT / "tests" / "stored" / "8633294"
    shutil.copytree(stored / "runs" / "own-learner", "run")
    config = config_of("run") | {"algo": f"{stored / 'q_learner.py'}:QLearner", "steps": 512}
    del config["symmetries"]
    with pytest.raises(ttt_envs.InputError, match="symmetries"):
        ttt_agents.train(config | {"symmetries": False}, "run", resume=True, trust=True)
    assert ttt_agents.train(config, "run", resume=True, trust=True).steps == 512
    assert config_of("run")["symmetries"] is True


def test_a_sweep_that_began_with_symmetries_gives_them_to_its_new_seeds(ttt):
    Path("grid.yaml").write_text(f"base: {{variant: notakto, algo: '{ALGO}', games: 16, steps: 16}}")
    sweep = ("sweep", "grid.yaml", "--trust", "--out", "sweep", "--workers", "1")
    ttt(*sweep, "--set", "symmetries=true")
    ttt(*sweep, "--set", "seeds=2")
    assert [config_of(f"sweep/base/seed-{seed}")["symmetries"] for seed in range(2)] == [True, True]


class SelfPlayQ(ttt_agents.Learner):
    """A torch network that plays both seats, and draws from torch's global generator."""

    both_seats = True

    @dataclass
    class Settings:
        width: int = 64

    def __init__(self, settings, games, seed):
        super().__init__(settings, games, seed)
        nn = torch.nn
        self.network = nn.Sequential(
            nn.Flatten(),
            nn.Linear(2 * self.game.cells, settings.width),
            nn.ReLU(),
            nn.Linear(settings.width, self.game.cells),
        )
        self.optimiser = torch.optim.SGD(self.network.parameters(), 0.5)

    def values(self):
        return self.network(torch.tensor(self.games.observations()).float()), torch.tensor(self.games.masks() == 0)

    def learn(self):
        values, taken = self.values()
        cells = torch.rand_like(values).masked_fill(taken, -1).argmax(1)
        rewards, ended = self.games.step(cells.numpy())
        replies, taken = self.values()
        targets = torch.tensor(rewards) - replies.detach().masked_fill(taken, -9).amax(1) * torch.tensor(~ended)
        self.optimiser.zero_grad()
        (values[range(len(cells)), cells] - targets).square().mean().backward()
        self.optimiser.step()

    def policy(self):
        return self.network

    def state(self):
        return self.network.state_dict()

    def restore(self, state):
        self.network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})


@pytest.mark.slow
def test_a_learner_of_both_seats_has_no_opponents_and_resumes():
    notakto = {"variant": "notakto", "games": 128, "learner": {"width": "1e2"}}
    assert ttt_agents.train(notakto, learner=SelfPlayQ).stopped == "certified"
    config = {"goal": "budget", "games": 64, "check_every": 640}
    ttt_agents.train(config | {"steps": 640}, "run", learner=SelfPlayQ)
    ttt_agents.train(config | {"steps": 1280}, "run", learner=SelfPlayQ, resume=True)
    assert outcome_of("run") == outcome_of(ttt_agents.train(config | {"steps": 1280}, learner=SelfPlayQ).folder)
    with pytest.raises(ValueError, match="takes no opponents"):
        ttt_agents.train({"opponents": "paper"}, learner=SelfPlayQ)


def test_on_a_large_board_its_table_holds_the_positions_that_it_reaches(monkeypatch):
    game, learners = ttt_envs.Game("misere", 2, 4), []
    monkeypatch.setattr(ttt_envs.game.graph.full_graph(game.rules), "large", True)

    class Watched(SelfPlayQ):
        def learn(self):
            self.games.step(self.games.masks().argmax(axis=1))
            learners.append(self)

    run = ttt_agents.train(
        {"variant": "misere", "rows": 2, "cols": 4, "steps": 1, "symmetries": False, "goal": "budget"}, learner=Watched
    )
    for seat, score in run.scores.items():
        live = ttt_envs.evaluate(ttt_envs.as_policy(learners[0].network, game, layout="planes"), game, seat=seat)
        assert (score.expected_return, score.refutation) == (live.expected_return, live.refutation)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learn": lambda self: None}, "must call self.games.step"),
        ({"state": lambda self: {"table": {1, 2}}}, "table.*its type is set"),
        ({"state": lambda self: {"table": np.array(["x"])}}, "arrays of numbers.*table"),
        ({"policy": lambda self: lambda boards, masks: np.full(len(masks), 99)}, "no cell"),
        ({"Settings": type("Settings", (), {})}, "@dataclass"),
    ],
)
def test_mistakes_in_a_learner_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        ttt_agents.train({"steps": 1}, learner=type("Faulty", (SelfPlayQ,), change))
    with pytest.raises(ValueError, match="lacks the method learn"):
        ttt_agents.train(learner=type("Empty", (ttt_agents.Learner,), {}))


def test_a_config_whose_name_looks_like_a_flag_is_not_trusted(ttt):
    Path("mine.py").write_text("open('ran', 'w').close()")
    Path("--mine.yaml").write_text("algo: mine.py:Mine")
    assert "--trust" in ttt("train", "./--mine.yaml", status=2).err
    assert not Path("ran").exists()
