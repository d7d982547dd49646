"""Exact scores during any Stable-Baselines3 training."""

import io
import os
import pickle
from collections.abc import Callable
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from ttt_agents.sb3.vec_env import both_seats_error
from ttt_agents.storage.files import write_atomically
from ttt_envs.adapters.as_policy import as_policy, recorded_game, warn_of_notes
from ttt_envs.adapters.options import AUTO, Options
from ttt_envs.errors import InputError, one_of
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.layouts import LayoutChoice
from ttt_envs.game.seats import SEATS, sides_of
from ttt_envs.policies.named import opponent_or_default
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.checks import GOALS, Check, Checker


class ExactScoreCallback(BaseCallback):
    """Logs exact scores under ``exact/``, keeps the best model, and can stop once the model is proved unbeatable.

    >>> import ttt_envs, ttt_agents, stable_baselines3
    >>> callback = ttt_agents.ExactScoreCallback("normal", stop_at="certified", best_model_path="best.zip")
    >>> model = stable_baselines3.A2C("MlpPolicy", ttt_envs.TicTacToeEnv("normal"), seed=0).learn(10, callback)
    >>> callback.best.certified
    False

    :param game: the game that the model is learning; by default the game of the model's environment, or "normal"
        if the environment names none. A game that differs from the environment's is refused
    :param every: steps between checks; by default so many that checks take a small share of the training time
    :param stop_at: "certified" to stop once the model is unbeatable, "optimal" to stop once it makes no mistake in any
        position, or None to train on
    :param best_model_path: where to save the best model so far, as an SB3 ``.zip``. Given a folder, the file is
        ``best_model.zip`` there. Any ``VecNormalize`` is saved beside ``NAME.zip``, as ``NAME_vecnormalize.pkl``
    :param seat: "first", "second", or "both" (also "random"): the seats that are judged
    :param opponent: the opponent against which `expected_return` is computed, as in `ttt_envs.evaluate`
    :param mask: whether the model is limited to legal moves, as in `ttt_envs.as_policy`
    :param layout: how the model sees a board, as in `ttt_envs.as_policy`. A ttt-envs environment tells its own
    :param wrapper: a function that wraps an environment as the training environment is wrapped,
        as in `ttt_envs.as_policy`

    The list ``checks`` holds every `Check` so far. Their ``policy`` is None, because the model goes on changing. For
    other figures, score ``self.model`` in a callback of your own.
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
        wrapper: Callable[[Any], Any] | None = None,
    ) -> None:
        super().__init__()
        if every is not None and every < 1:
            raise InputError(f"every is a number of steps, at least 1, not {every!r}.")
        self._game, self._every = None if game is None else as_game(game), every
        self._options = Options(mask=mask, layout=layout, wrapper=wrapper, shows_notes=layout == AUTO)
        self._stop_at = None if stop_at is None else one_of("stop_at", stop_at, GOALS)
        self._best_model_path = None if best_model_path is None else _zip_path(best_model_path)
        self._sides, self._opponent = sides_of(seat), opponent
        self._checker = None if self._game is None else self._checker_for(self._game)
        self.checks: list[Check] = []
        self._stopping = False
        self._policy: GamePolicy | None = None  # the model as it is scored. It follows the model's weights

    @property
    def best(self) -> Check | None:
        """The best `Check` so far, or None before the first."""
        return None if self._checker is None else self._checker.best

    def _checker_for(self, game: Game) -> Checker:
        opponent = as_policy(opponent_or_default(self._opponent, game), game)
        return Checker(game, self._sides, opponent, self._stop_at, self._every)

    def _init_callback(self) -> None:
        if _plays_both_seats(self.training_env):
            raise both_seats_error()
        played = recorded_game(self.model)
        if self._game is not None and played not in (None, self._game):
            raise InputError(
                f"The callback was given the game {self._game}, but the model learns {played}.",
                "Leave the callback's game out, or train in an environment of that game.",
            )
        if self._checker is None or (self._game is None and played not in (None, self._checker.game)):
            self._checker = self._checker_for(played or Game())
        self._policy = None
        if self.checks and self.model.num_timesteps < self.checks[-1].steps:
            self._checker.due = 0  # `learn` has reset its step count
        self._stopping = False

    def _on_rollout_start(self) -> None:
        """Check here, just after an update, because the weights have now learned from all the steps counted so far."""
        assert self._checker is not None
        if self.parent is None and self.model.num_timesteps >= self._checker.due:
            self._check()

    def _on_step(self) -> bool:
        # A parent callback such as EveryNTimesteps keeps the schedule, and calls `_on_step` only when a check is due.
        if self.parent is not None:
            self._check()
        return not self._stopping

    def _on_training_end(self) -> None:
        if not self._stopping and (not self.checks or self.checks[-1].steps != self.model.num_timesteps):
            self._check()

    def _check(self) -> None:
        assert self._checker is not None
        check = self._checker.check(self._model_as_policy(self._checker.game), self.model.num_timesteps)
        self.checks.append(check)
        if check is self.best and self._best_model_path is not None:
            self._save(self._best_model_path)
        self._log(check)
        self._stopping = check.meets(self._stop_at)

    def _model_as_policy(self, game: Game) -> GamePolicy:
        """The model is read once for each call of `learn`. Only "auto" must look again, as the model improves."""
        earlier = self._policy
        if earlier is None or self._options.layout == AUTO:
            self._policy = as_policy(self.model, game, self._options)
        assert self._policy is not None
        if self._options.shows_notes and (earlier is None or earlier.layout != self._policy.layout):
            warn_of_notes(self._policy)
        return self._policy

    def _save(self, path: Path) -> None:
        archive = io.BytesIO()
        self.model.save(archive)
        if (statistics := self.model.get_vec_normalize_env()) is not None:
            # VecNormalize's statistics keep changing, so save them as they were when this model was judged.
            write_atomically(path.with_name(f"{path.stem}_vecnormalize.pkl"), pickle.dumps(statistics))
        write_atomically(path, archive.getvalue())

    def _log(self, check: Check) -> None:
        """Write the check as a row of its own in SB3's log, with the game and seats that it judged.

        `logger.dump` writes and clears all that has been recorded. So the algorithm's pending figures are taken out
        first and put back afterwards, to appear in the algorithm's own next row.
        """
        assert self._checker is not None
        pending: tuple[dict[str, Any], ...] = (
            self.logger.name_to_value,
            self.logger.name_to_count,
            self.logger.name_to_excluded,
        )
        kept = [dict(entries) for entries in pending]
        for entries in pending:
            entries.clear()
        for name, figure in asdict(check).items():
            if figure is not None and name != "steps":
                self.logger.record(f"exact/{name}", float(figure))
        seat = SEATS[self._sides[0]] if len(self._sides) == 1 else "both"
        self.logger.record("exact/game", str(self._checker.game), exclude="tensorboard")
        self.logger.record("exact/seat", seat, exclude="tensorboard")
        self.logger.record("time/total_timesteps", check.steps, exclude="tensorboard")
        self.logger.dump(check.steps)
        for entries, earlier in zip(pending, kept, strict=True):
            entries.update(earlier)


def _plays_both_seats(games: VecEnv) -> bool:
    """Whether any of `games` is a `TicTacToeEnv` with seat="both", in this process or in another."""
    # SuperSuit's wrapper holds no SB3 environment, so it cannot be asked for attributes.
    inner = games.unwrapped
    return isinstance(inner, VecEnv) and inner.has_attr("plays_both_seats") and any(inner.get_attr("plays_both_seats"))


def _zip_path(place: str | PathLike[str]) -> Path:
    path = Path(place)
    if path.is_dir() or os.fspath(place).endswith(("/", os.sep)):
        return path / "best_model.zip"
    return path if path.suffix else path.with_suffix(".zip")
