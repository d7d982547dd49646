"""How a move appears in the window: its mark grows, and then a stroke runs through any line that it completes."""

import time

from ttt_envs.game.history import History

MARK_SECONDS, LINE_SECONDS = 0.18, 0.3


class Animation:
    """The change from one history to the next: a new mark grows, and then a stroke runs through any line it made.

    Only a move forward is animated. An undo or a new game shows at once.
    """

    def __init__(self, before: History, after: History) -> None:
        self.began = time.monotonic()
        is_a_move = bool(after.moves) and after.moves[:-1] == before.moves
        self._mark_seconds = MARK_SECONDS if is_a_move else 0.0
        self._line_seconds = LINE_SECONDS if is_a_move and after.completed_lines else 0.0
        self.running = is_a_move

    def frame(self) -> tuple[float, float]:
        """The shares of the mark and of the line to draw now, each from 0 to 1. `running` ends when both are 1."""
        elapsed = time.monotonic() - self.began
        grown = _eased(elapsed, self._mark_seconds), _eased(elapsed - self._mark_seconds, self._line_seconds)
        self.running = grown != (1, 1)
        return grown


def _eased(elapsed: float, duration: float) -> float:
    """The share of an animation that is done: it rises from 0 to 1, quickly at first and then more slowly."""
    if elapsed >= duration:
        return 1.0
    return 1 - (1 - elapsed / duration) ** 2 if elapsed > 0 else 0.0
