"""Exact scores during any Stable-Baselines3 training."""

import io
import warnings
from dataclasses import asdict, dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from ttt_agents.storage.files import write_atomically
from ttt_envs.errors import InputError, one_of
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.graph import Block, Graph, full_graph
from ttt_envs.game.layouts import LayoutChoice, as_layout
from ttt_envs.game.rules import Array
from ttt_envs.game.seats import SEATS, sides_of
from ttt_envs.policies.adapters import adapt, as_opponent
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.confirmation import confirmed
from ttt_envs.scoring.passes import outcome
from ttt_envs.scoring.score import Evaluation
from ttt_envs.scoring.tables import PolicyTable


def steps_between_studies(positions: int) -> int:
    """How long to train after asking a network about so many positions, to keep that a small share.

    It goes by counts and not by the clock, so that a seed reproduces its run.
    """
    return 3 * positions // 2


@dataclass(frozen=True)
class Check:
    """The exact figures at one moment. Those without a seat in their name are means over the judged seats."""

    steps: int
    certified: bool
    exploitability: float
    optimal_move_rate: float | None  # None on a large board, where it would mean asking about everything
    expected_return: float
    return_first: float | None = None
    return_second: float | None = None
    exploitability_first: float | None = None
    exploitability_second: float | None = None

    def meets(self, goal: str | None) -> bool:
        return {"certified": self.certified, "optimal": self.optimal_move_rate == 1}.get(goal or "", False)


class ExactScoreCallback(BaseCallback):
    """Logs exact scores under `exact/`, keeps the best model, and can stop at a proof.

    :param game: the game that the model is learning; by default that of its environment, or else "normal"
    :param every: steps between checks; by default enough to keep checking a small share of the time
    :param stop_at: "certified", "optimal", or None to train on
    :param best_model_path: where to save the best model so far, as an SB3 `.zip`
    :param seat: "first", "second" or "both": the seats that are judged
    :param opponent: whom `expected_return` is against, as in `ttt_envs.evaluate`
    :param mask: as in `ttt_envs.as_policy`
    :param layout: how the model sees a board, as in `ttt_envs.as_policy`

    Afterwards `checks` lists every check, and `best` is the best of them.
    """

    def __init__(
        self,
        game: Game | str | None = None,
        *,
        every: int | None = None,
        stop_at: str | None = None,
        best_model_path: str | PathLike[str] | None = None,
        seat: str = "both",
        opponent: Any = None,
        mask: bool | None = None,
        layout: LayoutChoice = None,
    ) -> None:
        super().__init__()
        if every is not None and every < 1:
            raise InputError(f"every is a number of steps, at least 1, not {every!r}.")
        self._named_game, self._every, self._mask = None if game is None else as_game(game), every, mask
        self._layout = None if layout is None else as_layout(layout)
        self._stop_at = None if stop_at is None else one_of("stop_at", stop_at, ("certified", "optimal"))
        self._best_model_path = None if best_model_path is None else Path(best_model_path)
        self._sides = sides_of(seat)
        self._named_opponent = opponent
        if self._named_game is not None:
            self._settle_on(self._named_game)
        self.checks: list[Check] = []
        self.best: Check | None = None
        self._next_check = 0
        self._stopping = False

    def _settle_on(self, game: Game) -> None:
        self._game, self._opponent = game, as_opponent(self._named_opponent, game)

    def _init_callback(self) -> None:
        games = self.training_env.get_attr("game", [0]) if self.training_env.has_attr("game") else []
        played = next((game for game in games if isinstance(game, Game)), None)
        if self._named_game is None:
            self._settle_on(played or Game())
        elif played not in (None, self._named_game):
            warnings.warn(f"The callback judges {self._named_game}, but the model learns {played}.", stacklevel=1)

    def _on_training_start(self) -> None:
        self._stopping = False
        if self.checks and self.model.num_timesteps < self.checks[-1].steps:
            self._next_check = 0  # `learn` has reset its step count

    def _on_rollout_start(self) -> None:
        """Between an update and the next rollout, the weights belong to exactly this step count."""
        if self.model.num_timesteps >= self._next_check:
            self._check()

    def _on_step(self) -> bool:
        return not self._stopping

    def _on_training_end(self) -> None:
        if not self._stopping:
            if not self.checks or self.checks[-1].steps != self.model.num_timesteps:
                self._check()
            self._stopping = True

    def _current_policy(self) -> GamePolicy:
        return adapt(self.model, self._game, mask=self._mask, layout=self._layout)

    def _keep_as_best(self) -> None:
        if self._best_model_path is not None:
            path, archive = self._best_model_path, io.BytesIO()
            self.model.save(archive)
            write_atomically(path if path.suffix else path.with_suffix(".zip"), archive.getvalue())

    def _log(self, check: Check) -> None:
        for name, figure in asdict(check).items():
            if figure is not None and name != "steps":
                self.logger.record(f"exact/{name}", float(figure))
        self.logger.dump(check.steps)

    def _check(self) -> None:
        check, positions = self._examine(self._current_policy())
        self.checks.append(check)
        self._next_check = check.steps + (self._every or steps_between_studies(positions))
        if self.best is None or self._rank(check) >= self._rank(self.best):
            self.best = check
            self._keep_as_best()
        self._log(check)
        self._stopping = check.meets(self._stop_at)

    def _examine(self, policy: GamePolicy) -> tuple[Check, int]:
        """The check, and how many positions it asked about."""
        everywhere = self._stop_at == "optimal" or not full_graph(self._game.rules).large
        ask = PolicyTable.everywhere if everywhere else PolicyTable.reachable
        # Showing that a network rolls no dice takes seconds, and once is enough.
        repeat = not (self.best and self.best.certified)
        exams = [Evaluation(*confirmed(policy, side, ask, repeat=repeat)) for side in self._sides]
        returns = []
        by_seat: dict[str, float] = {}
        for exam in exams:
            table, seat = exam.table, SEATS[exam.table.side]
            games = table.against(partial(self._opponents_chances, table.graph))
            returns.append(outcome(table.graph, games, table.side).expected_return)
            by_seat |= {f"return_{seat}": returns[-1], f"exploitability_{seat}": exam.exploitability}
        provable = [exam for exam in exams if exam.table.value >= 0]
        check = Check(
            steps=self.model.num_timesteps,
            certified=bool(provable) and all(not exam.exploitability and exam.certified for exam in provable),
            exploitability=fmean(exam.exploitability for exam in exams),
            optimal_move_rate=fmean(exam.optimal_move_rate for exam in exams) if everywhere else None,
            expected_return=fmean(returns),
            **by_seat,
        )
        return check, sum(len(exam.table.nodes) for exam in exams)

    def _opponents_chances(self, graph: Graph, block: Block) -> Array:
        return self._opponent.probabilities(block.keys, graph.move_lists(block.ids))

    def _rank(self, check: Check) -> tuple[float, ...]:
        rate = check.optimal_move_rate or 0.0
        rate_if_sought = rate if self._stop_at == "optimal" else 0.0
        return check.certified, rate_if_sought, -check.exploitability, round(check.expected_return, 9), rate
