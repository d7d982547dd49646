"""The training loop: one learner, its games and opponents, its checks and its checkpoints."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from ttt_agents.learners.base import Learner
from ttt_agents.learners.games import TrainersGames
from ttt_agents.learners.registry import LEARNERS
from ttt_agents.policies.saved_policy import policy_of
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs.folder import RunFolder
from ttt_agents.storage.nested import flatten, unflatten
from ttt_agents.storage.tensors import Tensors, under_prefix, with_prefix
from ttt_agents.training.generators import generator_states, restore_generators
from ttt_agents.training.on_check import Answer
from ttt_agents.training.opponents import OpponentMix
from ttt_agents.training.plan import Plan
from ttt_agents.training.probe import probe, require_same_play
from ttt_envs.adapters.as_policy import as_policy
from ttt_envs.envs.batch import Batch
from ttt_envs.errors import InputError
from ttt_envs.policies.named import default_policy
from ttt_envs.scoring.checks import Check, Checker


class Trainer:
    """Calls the learner until the goal or the budget is reached, and checks its policy and saves along the way.

    Checkpoints are written only between two calls of `Learner.learn`, when the learner's state is small and complete.
    A resumed run is therefore identical to a run that was never interrupted.
    """

    best_snapshot: Snapshot

    def __init__(self, plan: Plan, learner: type[Learner], folder: RunFolder) -> None:
        self._config = config = plan.config
        self._plan, self._folder = plan, folder
        self._code = plan.code_after([])  # the versions of the user's code that have trained this run
        batch = Batch(
            config.game,
            config.games,
            opponent="random" if config.opponents else None,  # a placeholder, which `OpponentMix` replaces
            seat=config.seat if config.opponents else "both",
            exploring_starts=config.exploring_starts,
        )
        self._games = TrainersGames(batch, config.seed, config.symmetries, config.rewards)
        self._learner = learner(config.learner_settings, self._games, config.seed)
        self._mix = OpponentMix(plan, batch)
        self.checker = Checker(config.game, config.sides, default_policy(config.game), config.goal, config.check_every)
        self.log = folder.open_log()
        self._saved_policy: Snapshot | None = None
        self._diagnostics: Mapping[str, float] = {}
        self._latest: Snapshot | None = None
        self._is_stopped = False  # whether `on_check` has cut the run short
        self._began = self._last_save = time.perf_counter()
        if folder.checkpoint.exists():
            self._restore()
            return
        if plan.start is not None:
            self._learner.start_from(plan.start, unflatten(under_prefix("learner", plan.start.tensors)))
        self._mix.refresh(0, self.snapshot)  # before the games begin, since an opponent may have the first move
        self._games.begin()

    @property
    def is_finished(self) -> bool:
        return self.checker.reached_goal or self._games.steps >= self._config.steps

    def run(self, should_stop: Callable[[], bool], on_check: Callable[[Check], Answer]) -> None:
        """Train until the goal or the budget, or until `should_stop` or `on_check` asks for a stop. Then save."""
        games, checker = self._games, self.checker
        while True:
            is_due = not checker.reached_goal and games.steps >= checker.due
            if is_due and not self._check(on_check).goes_on:
                self._is_stopped = not self.is_finished
                break
            if self.is_finished or should_stop():
                break
            if self._mix.is_due(games.steps):
                with self._watching_for_overflow():
                    self._mix.refresh(games.steps, self.snapshot)
            if time.perf_counter() - self._last_save >= self._config.checkpoint_seconds:
                self._save(last=False)
            self._learn()
        self._save(last=True)
        if (
            games.steps >= self._config.steps
            and not checker.reached_goal
            and self.log.summary.last["steps"] != games.steps
        ):
            # Check the final policy, but keep this check out of the checkpoint. A run with a larger budget would not
            # make it, and a run that is resumed with that budget must be identical to such a run.
            self._check(on_check)
            self._save_policy()
            self.log.write(must_succeed=True)

    def _learn(self) -> None:
        steps, self._latest = self._games.steps, None
        self._code = self._plan.code_after(self._code)
        try:
            self._diagnostics = {name: float(figure) for name, figure in (self._learner.learn() or {}).items()}
        except Exception:
            self._raise_on_nan(self._learners_state())  # if the state holds NaN, report that as the cause
            raise
        if self._games.steps == steps:
            raise InputError(f"{type(self._learner).__name__}.learn must call self.games.step at least once.")

    def _learners_state(self) -> Tensors:
        return with_prefix("learner", flatten(self._learner.state()))

    def snapshot(self) -> Snapshot:
        """A frozen copy of the learner's current policy. The policy of a user's learner becomes a table of moves."""
        if self._latest is None:
            policy = self._learner.policy()
            if not isinstance(policy, Snapshot):
                self._raise_on_nan(self._learners_state())
                policy = Snapshot.of_moves(as_policy(policy, self._config.game), self._config.symmetries)
            self._raise_on_nan(policy.tensors)
            self._latest = policy
        return self._latest

    @contextmanager
    def _watching_for_overflow(self) -> Iterator[None]:
        """Make numpy raise on overflow, since diverging weights can be finite and yet too large to compute with."""
        # Take the snapshot first, because it may run a user's code, in which an overflow can be harmless.
        self.snapshot()
        with np.errstate(over="raise", invalid="raise"):
            yield

    def _raise_on_nan(self, tensors: Tensors) -> None:
        if any(np.isnan(tensor).any() for tensor in tensors.values() if tensor.dtype.kind == "f"):
            raise FloatingPointError(f"the learner holds NaN by step {self._games.steps:,}")

    def _check(self, on_check: Callable[[Check], Answer]) -> Answer:
        """Judge the policy, hand the check to `on_check`, and log the figures of both."""
        with self._watching_for_overflow():
            check = self.checker.check(policy_of(self.snapshot()), self._games.steps)
        if check is self.checker.best:
            self.best_snapshot = self.snapshot()
        clock = {"moves": self._games.moves, "seconds": round(time.perf_counter() - self._began, 3)}
        diagnostics = {name if "/" in name else f"train/{name}": figure for name, figure in self._diagnostics.items()}
        row = {"steps": check.steps} | clock | asdict(check) | diagnostics | {"time": time.time()}
        # The user gets a new policy object, because the judged one may hold megabytes of cached moves.
        answer = on_check(check._with_policy(policy_of(self.snapshot())))
        self.log.add(row | answer.figures)
        return answer

    def _generators(self) -> dict[str, np.random.Generator]:
        own = getattr(self._learner, "rng", None)
        return {"games_generator": self._games.rng} | ({"learners_generator": own} if own is not None else {})

    def _save(self, last: bool) -> None:
        assert self.checker.best is not None
        tensors, numpy_state = generator_states(self._config.seed, bool(self._config.code))
        tensors |= self._games.state()
        tensors |= self._learners_state() | with_prefix("best", self.best_snapshot.tensors)
        self._raise_on_nan(tensors)
        tensors["log"] = np.frombuffer(self.log.packed(), dtype=np.uint8)
        if self._config.algo not in LEARNERS:
            tensors |= with_prefix("probe", probe(self._learner, self._config))
        for index, (_, snapshot) in self._mix.frozen.items():
            tensors |= with_prefix(f"opponent/{index}", snapshot.tensors)
        metadata: dict[str, Any] = {
            "config": self._config.resolved(),
            "steps": self._games.steps,
            "moves": self._games.moves,
            "seconds": time.perf_counter() - self._began,
            "code": self._code,
            "best": asdict(self.checker.best),
            "diagnostics": self._diagnostics,
            "next_check": self.checker.due,
            "frozen_at": {str(index): steps for index, (steps, _) in self._mix.frozen.items()},
            "numpy_generator": numpy_state,
            **{name: generator.bit_generator.state for name, generator in self._generators().items()},
        }
        if self._is_stopped:
            metadata["stopped"] = "on_check"
        self._folder.write_checkpoint(tensors, metadata)
        # A crash between these writes is harmless: resuming writes the other files again from the checkpoint.
        if (facts := self._folder.read_facts()).code != self._code:
            self._folder.write_facts(replace(facts, code=self._code))
        self._save_policy()
        self.log.write(must_succeed=last)
        self._last_save = time.perf_counter()

    def _save_policy(self) -> None:
        if self._saved_policy is not self.best_snapshot:
            self._folder.write_policy(self.best_snapshot.to_bytes())
            self._saved_policy = self.best_snapshot

    def _restore(self) -> None:
        tensors, metadata = self._folder.read_checkpoint()
        self._games.restore(tensors, metadata["steps"], metadata["moves"])
        self._learner.restore(unflatten(under_prefix("learner", tensors)))
        game, architecture = self._config.game, self.snapshot().architecture
        self.checker.due, self._diagnostics = metadata["next_check"], metadata["diagnostics"]
        self.checker.best = Check(**{each.name: metadata["best"].get(each.name) for each in fields(Check)})
        self.best_snapshot = Snapshot(game, architecture, under_prefix("best", tensors))
        for index, steps in metadata["frozen_at"].items():
            self._mix.follow(
                int(index), steps, Snapshot(game, architecture, under_prefix(f"opponent/{index}", tensors))
            )
        restore_generators(tensors, metadata["numpy_generator"])
        for name, generator in self._generators().items():
            generator.bit_generator.state = metadata.get(name, generator.bit_generator.state)
        if saved := under_prefix("probe", tensors):
            require_same_play(self._learner, self._config, saved)
        self._code = metadata["code"]
        for row in self._folder.rows_to_resume(tensors, metadata):
            self.log.add(row)
        self._began = time.perf_counter() - metadata["seconds"]
