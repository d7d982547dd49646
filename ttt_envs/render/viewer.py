"""What `render()` does in every environment."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ttt_envs.errors import one_of
from ttt_envs.game.history import History
from ttt_envs.render.colours import FRAME_SIDE
from ttt_envs.render.text.boards import history_text

if TYPE_CHECKING:
    from ttt_envs.render.pictures.monitor import Monitor

RENDER_MODES = ["human", "rgb_array", "ansi"]
RENDER_FPS = 2


class Viewer:
    def __init__(self, render_mode: str | None) -> None:
        self.mode = None if render_mode is None else one_of("render_mode", render_mode, RENDER_MODES)
        self._monitor: Monitor | None = None

    def render(self, histories: Sequence[History], metadata: Mapping[str, Any]) -> list[Any]:
        """One frame per history: text, an image, or None when they are shown in a window.

        The environment's `metadata` is read at every call, because a user may change its `render_fps` at any time.
        """
        if self.mode == "ansi":
            return [history_text(history) for history in histories]
        if self.mode == "rgb_array":
            from ttt_envs.render.pictures.board import Scene, picture

            return [picture(Scene.of(history), FRAME_SIDE).pixels() for history in histories]
        if self.mode == "human":
            from ttt_envs.render.pictures.monitor import Monitor

            self._monitor = self._monitor or Monitor()
            self._monitor.show(histories, metadata.get("render_fps", RENDER_FPS))
        return [None] * len(histories)

    def close(self) -> None:
        if self._monitor is not None:
            self._monitor.close()
        self._monitor = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A window cannot be pickled, so a copy keeps only the mode, and opens a window of its own."""
        return Viewer, (self.mode,)
