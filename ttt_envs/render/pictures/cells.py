"""Drawing one cell: its tile, its mark, and the overlays' notes. Sizes are shares of the cell's side."""

from ttt_envs.game.history import History
from ttt_envs.render.colours import (
    ACCENT,
    FAINT,
    INK,
    LAST_MOVE,
    LOSING_MOVE,
    MUTED,
    OUTLINE,
    PAPER,
    PLAYER_COLOURS,
    RESULT_COLOURS,
    Colour,
)
from ttt_envs.render.pictures.canvas import Canvas, pygame
from ttt_envs.render.pictures.overlays import CellNotes
from ttt_envs.render.text.words import RESULT_WORDS

_FOUR_COLOURS: list[Colour] = [(214, 230, 251), (215, 240, 211), (234, 220, 246), (253, 228, 202)]
_STRIPES: dict[int, Colour] = {1: (248, 214, 211), 2: (208, 222, 246)}
_LAST_OUTLINE: Colour = (168, 124, 16)
_MARK_SIDE, _SMALL_MARK_SIDE, _TEXT, _RADIUS = 0.56, 0.42, 0.115, 0.07


class Cell:
    def __init__(self, canvas: Canvas, box: pygame.Rect, history: History) -> None:
        self._canvas, self._history = canvas, history
        self._box = box.inflate(-max(2, box.width // 20), -max(2, box.width // 20))
        self._side = self._box.width

    def tile(self, note: CellNotes) -> None:
        self._tile(PAPER if note.colour is None else _FOUR_COLOURS[note.colour], OUTLINE, 1)
        if note.shaded_for:
            self._canvas.shape("hatching", self._square(0.94), _STRIPES[note.shaded_for[0]])

    def last_move_tile(self, loses: bool) -> None:
        """Draws the last move's tile. A heavy outline is added to the tint, for readers who cannot tell colours."""
        self._tile(LOSING_MOVE if loses else LAST_MOVE, _LAST_OUTLINE, max(2, self._side / 50))

    def losing_label(self) -> None:
        """Labels the losing move. The label has its own background, because a line's stroke may pass under it."""
        self._canvas.surface.fill(LOSING_MOVE, self._part(0.07, 0.8, 0.86, 0.16))
        self._canvas.text("losing move", self._part(0.04, 0.79, 0.92, 0.18), self._side * 0.13, bold=True)

    def ring(self, colour: Colour = ACCENT) -> None:
        ring = self._box.inflate(2, 2)
        pygame.draw.rect(self._canvas.surface, colour, ring, max(2, self._side // 30), round(self._side * _RADIUS))

    def mark(self, player: int | None, note: CellNotes, grown: float = 1.0) -> None:
        """Draws a player's mark. It is smaller above a chance, which a taken cell has if a policy would forfeit."""
        side = _MARK_SIDE if note.leaves_room_for_a_mark else _SMALL_MARK_SIDE
        self._mark(self._square(side * grown), player)

    def preview(self, player: int, note: CellNotes) -> None:
        """Shows that a click would play here: by a pale mark or, if that would cover the notes, by a ring."""
        if note.leaves_room_for_a_mark:
            self._mark(self._square(_MARK_SIDE), player, pale=True)
        else:
            self.ring(PLAYER_COLOURS[player])

    def number(self, cell: int) -> None:
        self._canvas.text(
            f"cell {cell}", self._part(0.08, 0.05, 0.48, 0.17), self._side * _TEXT, MUTED, anchor="midleft"
        )

    def signs(self, note: CellNotes) -> None:
        if note.prohibited:
            self._canvas.shape("prohibition", self._part(0.37, 0.25, 0.26, 0.26), INK)
        for index, player in enumerate(note.shaded_for):
            left = 0.52 - 0.12 * len(note.shaded_for) + 0.24 * index
            self._mark(self._part(left, 0.28, 0.2, 0.2), player)

    def figures(self, note: CellNotes) -> None:
        """Draws the move's value, label and chance. Each is given in words, so that the picture needs no legend."""
        canvas, size = self._canvas, self._side * _TEXT
        if note.value is not None:
            word, colour = RESULT_WORDS[note.value], RESULT_COLOURS[note.value]
            canvas.text(word, self._part(0.56, 0.05, 0.37, 0.17), size, colour, bold=True, anchor="midright")
        if note.label:
            badge = self._part(0.23, 0.545, 0.54, 0.17)
            canvas.tile(badge, badge.height / 2, INK)
            canvas.text(note.label, badge, size, PAPER)
        if note.chance is not None:
            canvas.text(f"chance {note.chance:.0%}", self._part(0.04, 0.73, 0.92, 0.17), size, ACCENT)
            canvas.surface.fill(OUTLINE, self._part(0.1, 0.91, 0.8, 0.03))
            canvas.surface.fill(ACCENT, self._part(0.1, 0.91, 0.8 * note.chance, 0.03))

    def _tile(self, fill: Colour, outline: Colour, pen: float) -> None:
        self._canvas.tile(self._box, self._side * _RADIUS, fill, outline, pen)

    def _mark(self, box: pygame.Rect, player: int | None, pale: bool = False) -> None:
        shape = self._history.mark_of(player or 1)  # only a mark in Notakto can have no known player
        if player == 2 and self._history.position.game.rules.variant.shared_marks:
            shape = "hollow X"  # both players mark X, so the second player's must differ by more than its colour
        colour = pygame.Color(PLAYER_COLOURS.get(player or 0, FAINT)).lerp(PAPER, 0.8 if pale else 0)
        self._canvas.shape(shape, box, (colour.r, colour.g, colour.b))

    def _square(self, share: float) -> pygame.Rect:
        margin = round(self._side * (1 - share) / 2)
        return self._box.inflate(-2 * margin, -2 * margin)

    def _part(self, left: float, top: float, width: float, height: float) -> pygame.Rect:
        side = self._side
        return pygame.Rect(self._box.left + left * side, self._box.top + top * side, width * side, height * side)
