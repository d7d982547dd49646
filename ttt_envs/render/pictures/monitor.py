"""The window of `render_mode="human"`, which shows games and takes no moves."""

import math
import warnings
from collections.abc import Sequence

from ttt_envs.game.history import History
from ttt_envs.render.pictures import display
from ttt_envs.render.pictures.board import Scene, draw_game
from ttt_envs.render.pictures.canvas import Canvas, pygame

_SIZE = (700, 700)
_MOST_GAMES = 16


class Monitor:
    def __init__(self) -> None:
        self._clock = pygame.time.Clock()
        self._is_first_frame = True
        self._has_display = display.has_display()
        self._showing = self._has_display  # until a person closes the window
        if not self._showing:
            warnings.warn("There is no display, so render_mode='human' shows nothing. Use 'rgb_array'.", stacklevel=2)

    def show(self, histories: Sequence[History], fps: float) -> None:
        if not (self._showing and display.has_display()):
            return
        # A hidden window is opened again only for the first frame, since an earlier environment may have hidden it.
        # A window that is hidden later was minimised by the user, and stays so.
        if display.window_size() is None or (self._is_first_frame and not pygame.display.get_active()):
            display.open_window(_SIZE)
        self._is_first_frame = False
        canvas, histories = Canvas(display.window_size() or _SIZE), histories[:_MOST_GAMES]
        across = math.ceil(math.sqrt(len(histories)))
        width, height = canvas.rect.width // across, canvas.rect.height // math.ceil(len(histories) / across)
        for index, history in enumerate(histories):
            area = pygame.Rect(index % across * width, index // across * height, width, height)
            draw_game(canvas, area, Scene.of(history))
        display.show(canvas)
        self._clock.tick(fps)
        # The QUIT event is left in the queue, and the window is only hidden, because the user may have an event loop.
        if pygame.event.peek(pygame.QUIT):
            display.hide_window()
            self._showing = False

    def close(self) -> None:
        if self._has_display:
            display.close_window()
