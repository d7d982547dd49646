"""One learner at work: its games, its opponents, its checks and its checkpoints."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from ttt_agents.learners import LEARNERS
from ttt_agents.learners.canonical import CanonicalBoards
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs.folder import CHECKPOINT, POLICY
from ttt_agents.runs.logs import Row, write_logs
from ttt_agents.sb3.callback import Check, ExactScoreCallback
from ttt_agents.sb3.vec_env import make_vec_env
from ttt_agents.storage.files import interpreting, write_atomically
from ttt_agents.storage.tensors import pack_tensors, read_tensors, under_prefix, with_prefix
from ttt_agents.training.config import Config
from ttt_agents.training.interrupts import Interrupts
from ttt_agents.training.opening import self_contained
from ttt_agents.training.opponents import OpponentMix
from ttt_envs.game.rules import mover
from ttt_envs.policies.protocol import GamePolicy


class Trainer(ExactScoreCallback):
    """The public callback, which here also refreshes opponents and saves.

    It saves between an update and the next rollout, where the state is small and complete. A resumed
    run is therefore the very run that would have happened without the interruption.
    """

    best_snapshot: Snapshot

    def __init__(self, config: Config, folder: Path, interrupts: Interrupts, on_check: Callable[[Check], None]) -> None:
        super().__init__(
            config.game,
            every=config.check_every,
            stop_at=None if config.goal == "budget" else config.goal,
            seat="both" if config.seat == "random" else config.seat,
        )
        self._config, self._folder, self._interrupts, self._on_check = config, folder, interrupts, on_check
        self._settings = self_contained(config)[0].resolved()  # as each checkpoint stores them
        self._games = make_vec_env(
            config.game, config.games, opponent="random", seat=config.seat, exploring_starts=config.exploring_starts
        )
        self._games.batch.moves_played = 0
        self._env = CanonicalBoards(self._games) if config.symmetries else self._games
        self._learner = LEARNERS[config.algo](config.learner_settings, config.game, self._env, config.seed)
        self.model = self._learner.model
        self.model.set_logger(Logger(folder=None, output_formats=[]))
        self._mix = OpponentMix(config, self._games.batch)
        self._latest: tuple[int, Snapshot] | None = None
        self.rows: list[Row] = []
        self._began = self._last_save = time.perf_counter()
        if (folder / CHECKPOINT).exists():
            self._restore()

    def run(self) -> None:
        steps = self.model.num_timesteps
        if self.best is not None and self.best.meets(self._stop_at):
            self._save()
            return
        self._mix.refresh(steps, self._snapshot)  # the first reset may need an opening move
        with self._interrupts.held():
            no_interval: Any = None
            self.model.learn(self._config.steps - steps, self, no_interval, reset_num_timesteps=False)

    def _on_rollout_start(self) -> None:
        super()._on_rollout_start()
        self._mix.refresh(self.model.num_timesteps, self._snapshot)
        self._stopping |= self._interrupts.pending is not None
        if self._stopping or time.perf_counter() - self._last_save >= self._config.checkpoint_seconds:
            self._save(last=self._stopping)

    def _on_training_end(self) -> None:
        if not self._stopping:
            super()._on_training_end()
            self._save()

    def _snapshot(self) -> Snapshot:
        if self._latest is None or self._latest[0] != self.model.num_timesteps:
            architecture, tensors = self._learner.export()
            architecture |= {"symmetries": self._config.symmetries}
            self._latest = self.model.num_timesteps, Snapshot(self._game, architecture, tensors)
        return self._latest[1]

    def _current_policy(self) -> GamePolicy:
        return self._snapshot().policy()

    def _keep_as_best(self) -> None:
        self.best_snapshot = self._snapshot()

    def _log(self, check: Check) -> None:
        diagnostics = {
            name: float(figure) for name, figure in self.logger.name_to_value.items() if "n_updates" not in name
        }
        clock = {"moves": self._games.batch.moves_played, "seconds": round(time.perf_counter() - self._began, 3)}
        self.rows.append({"steps": check.steps} | clock | asdict(check) | diagnostics | {"time": time.time()})
        self._on_check(check)

    def _save(self, last: bool = True) -> None:
        assert self.best is not None
        generator: dict[str, Any] = dict(np.random.get_state(legacy=False))
        tensors = with_prefix("learner", self._learner.state()) | with_prefix("best", self.best_snapshot.tensors)
        tensors |= {
            "boards": self._games.observations(),
            "torch_generator": torch.get_rng_state().numpy(),
            "numpy_generator": generator["state"].pop("key"),
        }
        for index, (_, snapshot) in self._mix.frozen.items():
            tensors |= with_prefix(f"opponent/{index}", snapshot.tensors)
        metadata = {
            "config": self._settings,
            "steps": self.model.num_timesteps,
            "moves": self._games.batch.moves_played,
            "seconds": time.perf_counter() - self._began,
            "rows": self.rows,
            "best_steps": self.best.steps,
            "next_check": self._next_check,
            "frozen_at": {index: steps for index, (steps, _) in self._mix.frozen.items()},
            "numpy_generator": generator,
            "games_generator": self._games.rng.bit_generator.state,
        }
        write_atomically(self._folder / CHECKPOINT, pack_tensors("checkpoint", tensors, metadata))
        # These follow from the checkpoint. Resuming writes them again, so a crash here is harmless.
        write_atomically(self._folder / POLICY, self.best_snapshot.to_bytes())
        try:
            write_logs(self._folder, self.rows)
        except PermissionError:  # on Windows, while a spreadsheet has the log open; the next save catches up
            if last:
                raise
        self._last_save = time.perf_counter()

    def _restore(self) -> None:
        path, batch = self._folder / CHECKPOINT, self._games.batch
        tensors, metadata = read_tensors(path, "checkpoint")
        with interpreting(path, "checkpoint of this run"):
            architecture = self._snapshot().architecture
            self._latest = None
            self.model.num_timesteps, batch.moves_played = metadata["steps"], metadata["moves"]
            self._learner.restore(under_prefix("learner", tensors))
            self.rows, self._next_check = metadata["rows"], metadata["next_check"]
            self.checks = [Check(**{each.name: row[each.name] for each in fields(Check)}) for row in self.rows]
            self.best = {check.steps: check for check in self.checks}[metadata["best_steps"]]
            self.best_snapshot = Snapshot(self._game, architecture, under_prefix("best", tensors))
            for index, steps in metadata["frozen_at"].items():
                frozen = Snapshot(self._game, architecture, under_prefix(f"opponent/{index}", tensors))
                self._mix.follow(int(index), steps, frozen)
            keys = self._game.rules.keys_of(tensors["boards"])
            batch.states = batch.read.at(keys, mover(keys))
            self.model._last_obs = self._env.observations()
            self.model._last_episode_starts = np.ones(batch.size, dtype=bool)
            metadata["numpy_generator"]["state"]["key"] = tensors["numpy_generator"]
            np.random.set_state(metadata["numpy_generator"])
            torch.set_rng_state(torch.from_numpy(tensors["torch_generator"]))
            self._games.rng.bit_generator.state = metadata["games_generator"]
            self._began = time.perf_counter() - metadata["seconds"]


@contextmanager
def isolated(threads: int) -> Iterator[None]:
    """SB3 seeds the global generators. Put them back afterwards, and torch's thread count too."""
    python_state, numpy_state, earlier_threads = random.getstate(), np.random.get_state(), torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        torch.set_num_threads(earlier_threads)
