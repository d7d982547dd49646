"""The interactive window of `ttt play` and `ttt watch`."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from ttt_envs.errors import PolicyError
from ttt_envs.game.history import History
from ttt_envs.play.panel import Panel
from ttt_envs.play.sessions import Session
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.render.colours import INK, MUTED, PAPER
from ttt_envs.render.pictures import display
from ttt_envs.render.pictures.board import Scene, draw_game
from ttt_envs.render.pictures.canvas import Canvas, pygame
from ttt_envs.render.pictures.overlays import OVERLAYS, Notes, annotate

SIZE = (1040, 700)
MARK_SECONDS, LINE_SECONDS = 0.18, 0.3  # how long a new mark, and then the stroke through a line, take to appear
_BUSY_WAIT, _IDLE_WAIT = 0.015, 0.25  # seconds to wait for an event; Ctrl-C is noticed only between waits
# Seconds before the window says that it is working on the overlays; a notice for quicker work would flicker.
_PATIENCE = 0.25
_WORKING = "Working out the hints. On a large board, the first time takes some seconds."
_NO_CHANCES = "The agent has no answer in this position, so no chances are shown."
_NO_POLICY = "No agent chooses this move, so no chances are shown."
_AGAIN = "play again"  # a button with no key of its own
_ARROWS = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}
_REDRAWS = (pygame.VIDEORESIZE, pygame.WINDOWSIZECHANGED, pygame.WINDOWEXPOSED)


class Window:
    """A session in a pygame window.

    Slow work, such as a policy's move or solving a large board, runs on another thread, one job at a time, so that the
    window keeps responding.
    """

    def __init__(self, session: Session, size: tuple[int, int] = SIZE, fullscreen: bool = False) -> None:
        self.session, self.open = session, True
        self._lit: set[str] = set()  # the keys of the overlays that are switched on
        self._cursor: int | None = None
        self._hovered: int | str | None = None  # a cell, or a button's key
        self._windowed_size, self.fullscreen = size, fullscreen
        # The work that is running on the other thread, and the function that will use its result.
        self._job: tuple[Future[Any], Callable[[Any], None]] | None = None
        self._notes: Notes | None = None
        self._notes_since, self._notes_notice = time.monotonic(), ""
        self._drawn_remark = ""
        self._shown = session.match.history
        self._animation = Animation(self._shown, self._shown)
        display.open_window(size, fullscreen)
        self._draw()

    def run(self) -> None:
        try:
            while self.open:
                self.tick()
        finally:
            display.close_window()

    @property
    def busy(self) -> bool:
        return self._job is not None or self._needs_notes or self.session.wants_move or self._animation.running

    def tick(self) -> None:
        """Wait briefly for events and handle them, collect or start a background job, and redraw if need be."""
        first = pygame.event.wait(math.ceil(1000 * (_BUSY_WAIT if self.busy else _IDLE_WAIT)))
        changes = [self._handle(event) for event in (first, *pygame.event.get())]
        if self._job and self._job[0].done():
            (future, use), self._job = self._job, None
            use(future.result())
            changes.append(True)
        if (history := self.session.match.history) is not self._shown:
            self._animation, self._shown = Animation(self._shown, history), history
            self._forget_notes()
        if self._job is None:
            self._start_job()
        if any(changes) or self._animation.running or self._remark != self._drawn_remark:
            self._draw()

    @property
    def _needs_notes(self) -> bool:
        return bool(self._lit) and self._notes is None

    def _forget_notes(self) -> None:
        self._notes, self._notes_since, self._notes_notice = None, time.monotonic(), ""

    def _start_job(self) -> None:
        """Start working out the overlays or the next move. A result is dropped if the game has changed meanwhile."""
        session, history, lit = self.session, self._shown, set(self._lit)

        def make_notes(policy: GamePolicy | None) -> tuple[Notes, str]:
            overlays = [overlay for overlay in OVERLAYS if overlay.key in lit]
            try:
                return annotate(history, overlays, policy), _NO_POLICY if policy is None and "p" in lit else ""
            except PolicyError:  # an agent need not know the positions of the other seat
                return annotate(history, overlays, None), _NO_CHANCES

        def use_notes(made: tuple[Notes, str]) -> None:
            if session.match.history is history and self._lit == lit:
                self._notes, self._notes_notice = made

        def use_move(cell: int) -> None:
            if session.match.history is history and session.wants_move:
                session.advance(cell)

        if self._needs_notes:
            self._job = _in_background(partial(make_notes, session.shown_policy)), use_notes
        elif session.wants_move and time.monotonic() >= self._animation.began + session.pace:
            self._job = _in_background(partial(session.match.choose, history)), use_move

    def _handle(self, event: pygame.event.Event) -> bool:
        """Act on one event, and return whether the picture may have changed."""
        if event.type == pygame.QUIT:
            self.open = False
        elif event.type == pygame.KEYDOWN:
            self._press(pygame.key.name(event.key).strip("[]"))  # the keypad's 4 is "[4]"
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._click(event.pos)
        elif event.type in (pygame.MOUSEMOTION, pygame.WINDOWLEAVE):
            earlier, self._hovered = self._hovered, self._target_at(getattr(event, "pos", (-1, -1)))
            return self._hovered != earlier
        else:
            return event.type in _REDRAWS
        return True

    def _target_at(self, point: tuple[int, int]) -> int | str | None:
        key = next((key for key, box in self.buttons.items() if box.collidepoint(point)), None)
        return key or self.layout.cell_at(point)

    def _click(self, point: tuple[int, int]) -> None:
        self._cursor, target = None, self._target_at(point)
        if isinstance(target, int):
            self.session.offer(target)
        elif target is not None:
            self._press(target)

    def _press(self, key: str) -> None:
        session, game = self.session, self.session.match.game
        commands = {command.key: command.run for command in session.commands}
        if key in ("f", "f11") or (key == "escape" and self.fullscreen):
            self._toggle_fullscreen()
        elif key == _AGAIN or (key in ("return", "enter") and session.match.history.over):
            commands["n"]()
        elif key in ("q", "escape"):
            self.open = False
        elif key in commands:
            commands[key]()
        elif any(overlay.key == key and overlay.legend(game) for overlay in OVERLAYS):
            self._lit ^= {key}
            self._forget_notes()
        elif key.isdecimal() and session.takes_digits:
            session.offer(int(key))
        elif key in ("return", "enter", "space") and self._cursor is not None:
            session.offer(self._cursor)
        elif key in _ARROWS and session.takes_moves:
            down, right = (0, 0) if self._cursor is None else _ARROWS[key]
            row, col = (game.rows // 2, game.cols // 2) if self._cursor is None else divmod(self._cursor, game.cols)
            self._cursor = (row + down) % game.rows * game.cols + (col + right) % game.cols

    def _toggle_fullscreen(self) -> None:
        if not self.fullscreen:
            self._windowed_size = display.window_size() or SIZE
        self.fullscreen = not self.fullscreen
        display.open_window(self._windowed_size, self.fullscreen)

    def _draw(self) -> None:
        session, match, self.canvas = self.session, self.session.match, Canvas(display.window_size() or SIZE)
        panel, hovered = Panel(self.canvas), self._hovered
        offers_another = session.takes_moves and match.history.over
        mark_grown, line_grown = self._animation.frame()
        self._drawn_remark = self._remark
        scene = Scene(
            match.history,
            session.status,
            self._drawn_remark,
            "" if offers_another else match.caption,
            own_side=session.own_side,
            numbered=not match.history.over,
            last_move_loses=match.last_move_loses,
            notes=self._notes,
            cursor=self._cursor,
            preview=hovered if session.awaits_person and isinstance(hovered, int) else None,
            mark_grown=mark_grown,
            line_grown=line_grown,
        )
        self.layout = draw_game(self.canvas, panel.board_area, scene)
        panel.draw(session, self._lit, hovered if isinstance(hovered, str) else None)
        self.buttons = panel.buttons
        if offers_another:
            self.buttons[_AGAIN] = self._draw_offer(match.caption)
        display.show(self.canvas)

    @property
    def _remark(self) -> str:
        session = self.session
        if self._needs_notes and time.monotonic() >= self._notes_since + _PATIENCE:
            return _WORKING
        if (notice := self._notes_notice or session.notice) and not session.match.history.over:
            return notice
        if session.awaits_person:
            return f"Click a cell{', type its number,' if session.takes_digits else ''} or use the arrows and Enter."
        return session.ending

    def _draw_offer(self, caption: str) -> pygame.Rect:
        """Draw the last move's caption with a "Play again" button beside it, and return the button's area."""
        band, unit = self.layout.caption, self.layout.unit
        row = pygame.Rect(0, 0, min(band.width, max(self.layout.board.width, unit * 0.8)), band.height)
        row.center = band.center
        row.inflate_ip(-self.layout.side // 20, 0)
        button = pygame.Rect(0, 0, unit * 0.22, band.height * 0.6)
        button.midright = row.midright
        self.canvas.tile(button, button.height / 5, MUTED if self._hovered == _AGAIN else INK)
        self.canvas.text("Play again", button, self.layout.text_size, PAPER, bold=True)
        words = pygame.Rect(row.topleft, (row.width - button.width * 1.1, row.height))
        self.canvas.text(caption, words, self.layout.text_size, anchor="midleft")
        return button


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


def _in_background(work: Callable[[], Any]) -> Future[Any]:
    """Run `work` on a daemon thread. Python would wait for an executor's thread, and so delay quitting."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
