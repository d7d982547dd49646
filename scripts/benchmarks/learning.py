"""How fast agents are scored and trained, beside the usual way on tictactoe_v3."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo
import torch
from sb3_contrib import MaskablePPO

import ttt_agents
import ttt_envs
from benchmarks.timing import Table, race, rate, timed
from ttt_agents.runs.folder import RunFolder
from ttt_envs.game.variants import VARIANTS


def scoring() -> Table:
    torch.manual_seed(0)
    nn = torch.nn
    network = nn.Sequential(nn.Linear(18, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 9))
    model = MaskablePPO("MlpPolicy", ttt_envs.TicTacToeEnv(), policy_kwargs={"net_arch": [128, 128]}, seed=0)
    callback = ttt_agents.ExactScoreCallback()
    model.learn(1, callback)
    works: dict[str, Callable[[], object]] = {
        "sampling 100 games on tictactoe_v3": partial(_sample_games, network, _tictactoe_v3()),
        "`evaluate`: a full score": partial(ttt_envs.evaluate, network, opponent="random"),
        "`refute`": partial(ttt_envs.refute, network, seat="second"),
        "`evaluate` of such an SB3 model": partial(ttt_envs.evaluate, model, opponent="random"),
        "a check of that model in training, in both seats": callback._check,
    }
    seconds = race({name: partial(timed, work) for name, work in works.items()})
    sampling = next(iter(seconds.values()))
    rows = [[name, f"{each * 1e3:.1f}", f"{sampling / each:.0f}"] for name, each in seconds.items()]
    return ["a network with two layers of 128", "ms", "times faster"], rows


def training() -> Table:
    _train_to_a_certificate("notakto", 0)  # a warm-up
    rows = []
    for variant in VARIANTS:
        seconds = median(timed(partial(_train_to_a_certificate, variant, seed)) for seed in range(5))
        rows.append([f"`ttt_agents.train`, {variant}", f"{seconds:.1f}", "certified"])
    peer = MaskablePPO("MlpPolicy", _BothSeats(), seed=0)
    seconds = timed(partial(peer.learn, 32_768))
    outcome = f"loses {ttt_envs.evaluate(peer).loss:.0%} of its games against the paper's first player"
    rows.append(["default MaskablePPO, 32,768 steps on tictactoe_v3", f"{seconds:.1f}", outcome])
    return ["training", "seconds", "the agent"], rows


def vec_env() -> Table:
    return ["PPO on `make_vec_env`", "share of its time"], [["inside the environment", f"{_vec_env_share():.1%}"]]


def learners() -> Table:
    rows = []
    for algo, steps in (("tabular", 2e6), ("ppo", 3e5), ("dqn", 1.5e5), ("alphazero", 6e4)):
        with tempfile.TemporaryDirectory() as folder:
            ttt_agents.train({"algo": algo, "goal": "budget", "steps": steps}, folder)
            ending = RunFolder(Path(folder)).read_score().ending
        rows.append([algo, ending.track or "", rate(ending.seconds / ending.moves)])
    return ["learner", "track", "training moves/s"], rows


def _train_to_a_certificate(variant: str, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if ttt_agents.train({"variant": variant, "seed": seed}, folder).stopped != "certified":
            raise RuntimeError(f"Seed {seed} of {variant} reached no certificate.")


def _tictactoe_v3() -> Any:
    return pettingzoo.make("aec", "classic/tictactoe-v3")


def _sample_games(network: torch.nn.Module, env: Any) -> None:
    rng = np.random.default_rng(0)
    for _ in range(100):
        env.reset()
        for agent in env.agent_iter():
            seen, _, terminated, _, _ = env.last()
            if terminated:
                env.step(None)
                continue
            with torch.no_grad():
                board = seen["observation"].reshape(-1)
                scores = network(torch.from_numpy(board).float()).numpy() if agent == "player_2" else rng.random(9)
            env.step(int(np.where(seen["action_mask"], scores, -np.inf).argmax()))


class _BothSeats(gym.Env[Any, Any]):
    """tictactoe_v3 for one learner that makes every move and is paid for its own."""

    def __init__(self) -> None:
        self._env = _tictactoe_v3()
        self.observation_space = self._env.observation_space("player_1")["observation"]
        self.action_space = self._env.action_space("player_1")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._env.reset()
        self._seen = self._env.last()[0]
        return self._seen["observation"], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._env.step(int(action))
        self._seen, reward, terminated, _, _ = self._env.last()
        return self._seen["observation"], -float(reward), terminated, False, {}

    def action_masks(self) -> Any:
        return self._seen["action_mask"]


def _vec_env_share() -> float:
    env = ttt_agents.make_vec_env(seat="random", exploring_starts=0.5)
    spent = []

    def clocked(method: Any, *args: Any, **kwargs: Any) -> Any:
        results = []
        spent.append(timed(lambda: results.append(method(*args, **kwargs))))
        return results[0]

    for name in ("reset", "step", "env_method", "get_attr"):
        setattr(env, name, partial(clocked, getattr(env, name)))
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=1024, n_epochs=3, seed=0)
    total = timed(partial(model.learn, 200_000))
    return sum(spent) / total
