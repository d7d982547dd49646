"""What `render()` does in every environment."""

from collections.abc import Sequence
from typing import Any

from ttt_envs.errors import one_of
from ttt_envs.render.scene import Scene
from ttt_envs.render.text import scene_text

RENDER_MODES = ["ansi"]
RENDER_FPS = 2


class Viewer:
    def __init__(self, render_mode: str | None) -> None:
        self.mode = None if render_mode is None else one_of("render_mode", render_mode, RENDER_MODES)

    def render(self, scenes: Sequence[Scene]) -> list[Any]:
        """One frame per scene: text, an image, or None when they are shown in a window."""
        return [scene_text(scene) if self.mode == "ansi" else None for scene in scenes]

    def close(self) -> None:
        """Safe to call twice."""
