"""Today's public surface as plain data, in the shape of each release's `surface.yaml` in `stored/`.

Each part takes the `ttt` fixture, and may write into the current folder.
"""

import csv
import inspect
import json
from pathlib import Path

import gymnasium
import pettingzoo
import typer

import ttt_agents
import ttt_envs
from ttt_agents.cli import app
from ttt_agents.learners.registry import LEARNERS
from ttt_agents.settings.raw import RawConfig
from ttt_agents.sweeps.grid import SweepSettings
from ttt_agents.training.config import ALIASES, FullConfig, OpponentSettings
from ttt_agents.training.config_reader import read_config

DICE_AGENT = """
import numpy as np

def move(observations, masks):
    return (np.random.random(masks.shape) + masks).argmax(axis=1)
"""


def arguments(function):
    kinds = inspect.Parameter
    variadic = (kinds.VAR_POSITIONAL, kinds.VAR_KEYWORD)
    named = [each for each in inspect.signature(function).parameters.values() if each.kind not in variadic]
    return {
        "positional": [each.name for each in named if each.kind != kinds.KEYWORD_ONLY],
        "keywords": [each.name for each in named if each.kind != kinds.POSITIONAL_ONLY],
        "required": [each.name for each in named if each.default is each.empty],
        "defaults": {each.name: _plain(each.default) for each in named if each.default is not each.empty},
    }


def _plain(default):
    return default if isinstance(default, str | int | float | None) else str(default)


def names(ttt):
    return {package.__name__: list(package.__all__) for package in (ttt_envs, ttt_agents)}


def signatures(ttt):
    public = {name: getattr(package, name) for package in (ttt_envs, ttt_agents) for name in package.__all__}
    return {name: arguments(thing) for name, thing in public.items() if name not in ("InputError", "Policy")}


def members(ttt):
    """Of real objects, because many attributes are set only when one is made."""
    return {name: _members(thing) for name, thing in _objects().items()}


def _objects():
    learners = []

    class Idle(ttt_agents.Learner):
        def learn(self):
            learners.append(self)
            self.games.step(self.games.masks().argmax(axis=1))

        def policy(self):
            return "random"

        def state(self):
            return {}

        def restore(self, state):
            pass

    run = ttt_agents.train({"games": 4, "steps": 4, "opponents": "random"}, "idle", learner=Idle, progress=False)
    assessment = ttt_envs.assess("random", seat="second", mistakes=True)
    seat = assessment.seats["second"]
    environments = {
        "TicTacToeAECEnv": ttt_envs.env().unwrapped,
        "TicTacToeEnv": ttt_envs.TicTacToeEnv(),
        "TicTacToeParallelEnv": ttt_envs.parallel_env().unwrapped,
        "TicTacToeVecEnv": ttt_agents.make_vec_env(n_envs=2),
        "TicTacToeVectorEnv": ttt_envs.TicTacToeVectorEnv(num_envs=2),
    }
    for environment in environments.values():
        environment.reset()
    return environments | {
        "Assessment": assessment,
        "Assessment.seats[seat]": seat,
        "Assessment.seats[seat].agreement[0]": seat.agreement[0],
        "Assessment.seats[seat].mistakes[0]": seat.mistakes[0],
        "Assessment.seats[seat].noise_curve[0]": seat.noise_curve[0],
        "Check": ttt_agents.Check(**dict.fromkeys(arguments(ttt_agents.Check)["required"])),
        "Estimate": ttt_envs.estimate("random", games=2),
        "ExactScoreCallback": ttt_agents.ExactScoreCallback(),
        "Game": ttt_envs.Game(),
        "Games": learners[0].games,
        "InputError": ttt_envs.InputError(),
        "Learner": learners[0],
        "Position": ttt_envs.Game().position(),
        "Run": run,
        "Score": ttt_envs.evaluate("random"),
    }


def _members(thing):
    found = {name: inspect.getattr_static(thing, name, None) for name in dir(thing)}
    methods = [name for name, member in found.items() if inspect.isfunction(member)]
    return {
        "is_a": [kind.__name__ for kind in type(thing).__mro__],
        "attributes": [name for name in found if name not in methods],
        "methods": {name: arguments(getattr(thing, name)) for name in methods},
    }


def environment_ids(ttt):
    return {
        "gymnasium": list(gymnasium.registry),
        "gymnasium_vector": [name for name, spec in gymnasium.registry.items() if spec.vector_entry_point],
        "pettingzoo_aec": list(pettingzoo.aec_registry),
        "pettingzoo_parallel": list(pettingzoo.parallel_registry),
    }


def commands(ttt):
    group = typer.main.get_command(app)
    return {name: _command(command) for name, command in {"ttt": group, **group.commands}.items()}


def _command(command):
    positional = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each not in positional]
    flags = {flag: option for option in options for flag in (*option.opts, *option.secondary_opts)}
    return {
        "positional": ["many" if each.nargs == -1 else "one" for each in positional],
        "required": [f"argument {index}" for index, each in enumerate(positional, 1) if each.required]
        + [flag for flag, option in flags.items() if option.required],
        "switches": [flag for flag, option in flags.items() if option.is_flag],
        "with_a_value": [flag for flag, option in flags.items() if not option.is_flag],
        "repeatable": [flag for flag, option in flags.items() if option.multiple],
        "defaults": {flag: _plain(option.default) for flag, option in flags.items()},
    }


def config_keys(ttt):
    halfway = RawConfig.of({"algo": "dqn", "steps": 100, "dqn": {"exploration_fraction": 0.5}})
    return {
        "run": list(FullConfig.model_fields),
        **{name: list(learner.settings.model_fields) for name, learner in LEARNERS.items()},
        "opponent": list(OpponentSettings.model_fields),
        "sweep": list(SweepSettings.model_fields),
        "aliases": dict(ALIASES),
        "converted": {"dqn.exploration_fraction: 0.5, of 100 steps": read_config(halfway).dqn.exploration_steps},
    }


def printed_keys(ttt):
    Path("dice.py").write_text(DICE_AGENT)
    evaluations = (
        "evaluate random --variant notakto --mistakes",
        "evaluate random dice.py:move --seat first --opponent random --games 2",
    )
    return {
        "evaluate": _key_paths([json.loads(ttt(*line.split(), "--json").out) for line in evaluations]),
        "solve": _key_paths(json.loads(ttt("solve", "--json").out)),
        "paper": _key_paths(json.loads(ttt("paper", "--json").out)),
    }


def stored_keys(ttt):
    settings = {"variant": "notakto", "algo": "tabular", "goal": "budget", "steps": 60_000}
    ttt_agents.train(settings, "run", progress=False)  # it goes on past its certificate, which adds keys
    ttt("report", "run")
    return {
        "score.json": _key_paths(json.loads(Path("run/score.json").read_text(encoding="utf-8"))),
        "progress.csv": _columns(Path("run/progress.csv")),
        "report.csv": _columns(Path("run/report.csv")),
    }


def _key_paths(value):
    """Such as `scores.win`, for a key of any row in the list `scores`."""
    if isinstance(value, list):
        return sorted({path for row in value for path in _key_paths(row)})
    if isinstance(value, dict):
        return sorted([*value, *(f"{key}.{path}" for key, inner in value.items() for path in _key_paths(inner))])
    return []


def _columns(path):
    return next(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
