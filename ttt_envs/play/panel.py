"""The window's side panel: the game and its commands in one block, and the overlays and their legends in another.

Every length is in ems, a unit that grows with the window. Each item has a fixed place in that unit, so nothing moves or
shrinks unless the window is resized.
"""

from collections.abc import Collection

from ttt_envs.play.sessions import Session
from ttt_envs.render.captions import short_name
from ttt_envs.render.colours import ACCENT, BACKDROP, COLOUR_NAMES, FAINT, INK, MUTED, OUTLINE, PAPER
from ttt_envs.render.pictures.canvas import Canvas, pygame
from ttt_envs.render.pictures.overlays import OVERLAYS

_BLOCK_WIDTH, _BLOCK_HEIGHT, _MARGIN = 24, 21, 1.3
_INNER = _BLOCK_WIDTH - 2 * _MARGIN
_LEAST_BOARD = 30  # the least width and height of the board's area
_BUTTON_HEIGHT, _GAP, _OVERLAY_HEIGHT = 2.0, 0.4, 3.9
_BODY, _SMALL = 0.88, 0.76
_KEY_NAMES = {"left": "\N{LEFTWARDS ARROW}", "right": "\N{RIGHTWARDS ARROW}"}


class Panel:
    """The two blocks stand one above the other beside the board, or side by side below it if they are larger there."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas, window = canvas, canvas.rect
        em_beside = min(window.width / (_LEAST_BOARD + _BLOCK_WIDTH), window.height / (2 * _BLOCK_HEIGHT))
        em_below = min(window.width / (2 * _BLOCK_WIDTH), window.height / (_LEAST_BOARD + _BLOCK_HEIGHT))
        self._em = max(em_beside, em_below)
        block = pygame.Vector2(_BLOCK_WIDTH, _BLOCK_HEIGHT) * self._em
        if em_beside >= em_below:
            self.board_area = pygame.Rect(0, 0, window.width - block.x, window.height)
            self._area = pygame.Rect(self.board_area.topright, (window.width - self.board_area.width, window.height))
            self._game_block = pygame.Vector2(self._area.left, self._area.centery - block.y)
            self._overlay_block = pygame.Vector2(self._area.left, self._area.centery)
        else:
            self.board_area = pygame.Rect(0, 0, window.width, window.height - block.y)
            self._area = pygame.Rect(self.board_area.bottomleft, (window.width, window.height - self.board_area.height))
            self._game_block = pygame.Vector2(self._area.centerx - block.x, self._area.top)
            self._overlay_block = pygame.Vector2(self._area.centerx, self._area.top + 0.7 * self._em)
        self.buttons: dict[str, pygame.Rect] = {}  # each button's area, by the keyboard key that does the same

    def draw(self, session: Session, lit: Collection[str], hovered: str | None) -> None:
        """Draw the panel. `lit` has the keys of the overlays that are on, and `hovered` the key under the mouse."""
        self._canvas.surface.fill(PAPER, self._area)
        self._draw_game(session)
        self._draw_commands(session, hovered)
        self._draw_overlays(session, lit, hovered)

    def _draw_game(self, session: Session) -> None:
        canvas, em, block = self._canvas, self._em, self._game_block
        title, _, rule = session.match.history.rule.partition(": ")
        rule = f"{rule[0].upper()}{rule[1:]}."
        if session.match.game.rules.variant.shared_marks:
            rule += " Red's X is solid, and Blue's is hollow."
        canvas.text(title, self._box(block, 0, 0.9, _INNER, 2.2), 1.6 * em, bold=True, anchor="midleft")
        canvas.text(rule, self._box(block, 0, 3.2, _INNER, 2.6), _BODY * em, MUTED, anchor="topleft")
        seating = session.seating
        if session.own_side is not None:
            seating += f" Your marks are {COLOUR_NAMES[session.own_side + 1].lower()}."
        canvas.text(seating, self._box(block, 0, 6.2, _INNER, 2.6), _BODY * em, anchor="topleft")
        canvas.text(session.tally, self._box(block, 0, 8.9, _INNER, 1.4), _BODY * em, bold=True, anchor="topleft")

    def _draw_commands(self, session: Session, hovered: str | None) -> None:
        labels = {command.key: command.label for command in session.commands} | {"f": "fullscreen", "q": "quit"}
        width = (_INNER - _GAP) / 2
        for index, (key, label) in enumerate(labels.items()):
            row, col = divmod(index, 2)
            left, top = col * (width + _GAP), 11 + row * (_BUTTON_HEIGHT + _GAP)
            self.buttons[key] = self._box(self._game_block, left, top, width, _BUTTON_HEIGHT)
            self._canvas.tile(self.buttons[key], 0.4 * self._em, OUTLINE if key == hovered else BACKDROP)
            cap_width = 3.4 if key == "space" else 1.4
            self._draw_key(key, self._box(self._game_block, left + 0.3, top + 0.3, cap_width, 1.4))
            words = self._box(self._game_block, left + cap_width + 0.8, top, width - cap_width - 1, _BUTTON_HEIGHT)
            self._canvas.text(label.capitalize(), words, _BODY * self._em, anchor="midleft")

    def _draw_overlays(self, session: Session, lit: Collection[str], hovered: str | None) -> None:
        canvas, em, block = self._canvas, self._em, self._overlay_block
        history = session.match.history
        mover, other = (
            short_name(history, player) for player in (history.position.to_move, 3 - history.position.to_move)
        )
        for index, overlay in enumerate(OVERLAYS):
            top, legend = 0.2 + index * _OVERLAY_HEIGHT, overlay.legend(session.match.game)
            is_lit = bool(legend) and overlay.key in lit
            if legend:
                self.buttons[overlay.key] = self._box(block, 0, top, _INNER, _OVERLAY_HEIGHT - 0.1)
                if overlay.key == hovered:
                    canvas.tile(self.buttons[overlay.key], 0.4 * em, BACKDROP)
                self._draw_key(overlay.key, self._box(block, 0.3, top + 0.2, 1.4, 1.4))
                self._draw_switch(self._box(block, _INNER - 2.3, top + 0.35, 2, 1.1), is_lit)
            title = self._box(block, 2.2, top + 0.2, _INNER - 4.7, 1.4)
            canvas.text(
                overlay.title.capitalize(), title, _BODY * em, INK if legend else FAINT, bold=True, anchor="midleft"
            )
            below = self._box(block, 2.2, top + 1.55, _INNER - 2.2, 2.3)
            colour = INK if is_lit else MUTED if legend else FAINT
            words = legend.format(mover=mover, other=other, policy=session.shown_title) if legend else overlay.where
            canvas.text(words, below, _SMALL * em, colour, anchor="topleft")

    def _draw_key(self, key: str, cap: pygame.Rect) -> None:
        self._canvas.tile(cap, 0.25 * self._em, PAPER, OUTLINE)
        self._canvas.text(_KEY_NAMES.get(key, key.capitalize()), cap, _SMALL * self._em, MUTED, bold=True)

    def _draw_switch(self, track: pygame.Rect, is_on: bool) -> None:
        self._canvas.tile(track, track.height / 2, ACCENT if is_on else OUTLINE)
        knob = pygame.Rect(track.right - track.height if is_on else track.left, track.top, track.height, track.height)
        self._canvas.tile(knob.inflate(-4, -4), track.height / 2, PAPER)

    def _box(self, block: pygame.Vector2, left: float, top: float, width: float, height: float) -> pygame.Rect:
        em = self._em
        return pygame.Rect(block.x + (_MARGIN + left) * em, block.y + top * em, width * em, height * em)
