"""The environment to put inside a user's wrappers, when a model that learned behind wrappers is scored.

Such a model must see each position as its wrappers would show it. So the moves that lead to the position are replayed
in this environment, and the wrappers transform the observations as they did in training.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from ttt_envs.adapters.options import Script
from ttt_envs.envs.observations import ObservationFormat
from ttt_envs.envs.single import TicTacToeEnv
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import NumericLayout
from ttt_envs.game.position import as_cell
from ttt_envs.game.rules import Array


@dataclass(frozen=True)
class UsersWrapper:
    """The user's `wrapper=` function, which wraps an environment. `Options.wrapper` holds one of these."""

    function: Callable[[Any], Any]

    @classmethod
    def of(cls, function: Callable[[Any], Any] | None) -> Self | None:
        if function is not None and not callable(function):
            raise InputError(f"wrapper is a function from an environment to a wrapped one, not {function!r:.60}.")
        return None if function is None else cls(function)

    def scripted_env(self, game: Game, layout: NumericLayout, dtype: Any) -> tuple[TicTacToeEnv, Script]:
        """A new environment to wrap, and the script through which the caller sets the moves that it replays."""
        form = ObservationFormat(game, layout)
        # If no environment offers this dtype with this layout, the wrappers must convert to it: keep int8.
        with suppress(InputError):
            form = ObservationFormat.of(game, layout.name, dtype)
        env = _ScriptedEnv(form)
        return env, env.script


class _ScriptedEnv(TicTacToeEnv):
    """Replays the script's moves for both players. The action given to `step` is recorded, but is not played.

    Once the script's moves run out, the board stays as it is.
    """

    def __init__(self, form: ObservationFormat) -> None:
        super().__init__(form.game, seat="both", layout=form.layout.name, dtype=form.dtype)
        self.script = Script()
        self._to_come: list[int] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._to_come = list(self.script.moves)
        return self._after(len(self._to_come) % 2)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self.script.received.append(as_cell(action, self.game.cells))
        board, info = self._after(2)
        return board, 0.0, False, False, info

    def _after(self, count: int) -> tuple[Array, dict[str, Any]]:
        """Play up to `count` more of the script's moves, and return the observation and the info."""
        for cell in self._to_come[:count]:
            super().step(cell)
        del self._to_come[:count]
        assert self._state is not None
        board, mask, _, _, info = self._result_of(self._state)
        return board.copy(), info | {"action_mask": mask.copy()}
