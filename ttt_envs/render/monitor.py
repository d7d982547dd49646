"""The window of `render_mode="human"`, which shows games and takes no moves."""

import math
import time
import warnings
from collections.abc import Sequence

from ttt_envs.game.history import History
from ttt_envs.render import display
from ttt_envs.render.board import Scene, draw_game
from ttt_envs.render.canvas import Canvas, pygame

_SIZE = (700, 700)
_MOST_GAMES = 16


class Monitor:
    def __init__(self, fps: float) -> None:
        self._pause = 1 / fps
        self._showing = display.has_display()
        if not self._showing:
            warnings.warn("There is no display, so render_mode='human' shows nothing. Use 'rgb_array'.", stacklevel=2)

    def show(self, histories: Sequence[History]) -> None:
        if not (self._showing and display.has_display()):
            return
        if display.window_size() is None:
            display.open_window(_SIZE)
        canvas, histories = Canvas(display.window_size() or _SIZE), histories[:_MOST_GAMES]
        across = math.ceil(math.sqrt(len(histories)))
        width, height = canvas.rect.width // across, canvas.rect.height // math.ceil(len(histories) / across)
        for index, history in enumerate(histories):
            area = pygame.Rect(index % across * width, index // across * height, width, height)
            draw_game(canvas, area, Scene.of(history))
        display.show(canvas)
        deadline = time.monotonic() + self._pause
        while self._showing and (left := deadline - time.monotonic()) > 0:
            if pygame.event.wait(math.ceil(left * 1000)).type == pygame.QUIT:
                self.close()

    def close(self) -> None:
        """Once closed, by the program or by a person, it stays closed."""
        if self._showing:
            display.close_window()
        self._showing = False
