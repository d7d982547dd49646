"""Drawing a game with pygame: its status, its board with any overlays, and its caption."""

from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.render.canvas import Canvas, pygame
from ttt_envs.render.captions import standing
from ttt_envs.render.colours import FAINT, INK, LAST_MOVE, LOSING_MOVE, PAPER, PLAYER_COLOURS, Colour
from ttt_envs.render.overlays import CellNotes, Notes

_FOUR_COLOURS: list[Colour] = [(206, 226, 250), (208, 238, 204), (231, 213, 244), (253, 222, 190)]
_STRIPES: dict[int, Colour] = {1: (242, 190, 186), 2: (178, 202, 240)}
_VALUES: dict[int, tuple[str, Colour]] = {1: ("win", (16, 116, 56)), 0: ("draw", INK), -1: ("loss", (164, 72, 0))}
_BAR: Colour = (110, 70, 170)


class Geometry:
    """Where the status, the cells and the caption go within `area`."""

    def __init__(self, game: Game, area: pygame.Rect) -> None:
        self.unit = min(area.width, area.height)
        margin, band = self.unit // 30, self.unit // 9
        self.side = max(1, min((area.width - 2 * margin) // game.cols, (area.height - 2 * band - margin) // game.rows))
        self.board = pygame.Rect(0, 0, self.side * game.cols, self.side * game.rows)
        self.board.center = area.center
        self.status = pygame.Rect(area.left + margin, self.board.top - band, area.width - 2 * margin, band)
        self.caption = self.status.move(0, self.board.height + band + margin // 4)
        self.cells = [
            pygame.Rect(self.board.left + col * self.side, self.board.top + row * self.side, self.side, self.side)
            for row in range(game.rows)
            for col in range(game.cols)
        ]

    def cell_at(self, point: tuple[int, int]) -> int | None:
        return next((cell for cell, box in enumerate(self.cells) if box.collidepoint(point)), None)


def draw_game(
    canvas: Canvas,
    area: pygame.Rect,
    history: History,
    caption: str = "",
    notes: Notes | None = None,
    numbered: bool = False,
    cursor: int | None = None,
    *,
    status: str | None = None,
    preview: int | None = None,
    last_move_loses: bool = False,
) -> Geometry:
    """`preview` is a cell that shows a pale mark of the mover's."""
    geometry = Geometry(history.position.game, area)
    for cell, box in enumerate(geometry.cells):
        note = notes[cell] if notes else CellNotes()
        is_last = history.attempts[-1:] == (cell,)
        _draw_background(canvas, box, note, is_last, LOSING_MOVE if last_move_loses else LAST_MOVE)
        if is_last and last_move_loses:
            canvas.text("losing move", _part(box, 0.06, 0.78, 0.88, 0.17), box.width * 0.15)
        if history.position.board[cell] != ".":
            _draw_mark(canvas, _part(box, 0.24, 0.24, 0.52, 0.52), history, history.owner(cell))
        elif cell == preview:
            _draw_mark(canvas, _part(box, 0.24, 0.24, 0.52, 0.52), history, history.position.to_move, pale=True)
        elif note.prohibited:
            canvas.shape("prohibition", _part(box, 0.33, 0.33, 0.34, 0.34), INK)
        elif note.shaded_for:
            for index, player in enumerate(note.shaded_for):
                left = 0.52 - 0.12 * len(note.shaded_for) + 0.24 * index
                _draw_mark(canvas, _part(box, left, 0.4, 0.2, 0.2), history, player)
        elif numbered:
            canvas.text(str(cell), _part(box, 0.35, 0.38, 0.3, 0.24), box.width * 0.15, FAINT)
        _draw_figures(canvas, box, note)
    _draw_grid(canvas, geometry)
    if cursor is not None:
        pygame.draw.rect(canvas.surface, _BAR, geometry.cells[cursor], max(2, geometry.side // 30), geometry.side // 20)
    for line in history.completed_lines:
        start, end = (pygame.Vector2(geometry.cells[cell].center) for cell in (line[0], line[-1]))
        overshoot = (end - start) / (len(line) - 1) * 0.33
        canvas.stroke((*(start - overshoot),), (*(end + overshoot),), max(2, geometry.side * 0.045), INK)
    speaker = history.winner if history.over else history.position.to_move
    canvas.text(status or standing(history), geometry.status, geometry.unit * 0.05, PLAYER_COLOURS.get(speaker, INK))
    canvas.text(caption, geometry.caption, geometry.unit * 0.036)
    return geometry


def picture(history: History, side: int) -> Canvas:
    """A square frame, which states the variant's rule."""
    canvas = Canvas((side, side))
    draw_game(canvas, canvas.rect, history, history.rule)
    return canvas


def _part(box: pygame.Rect, left: float, top: float, width: float, height: float) -> pygame.Rect:
    return pygame.Rect(box.left + left * box.width, box.top + top * box.width, width * box.width, height * box.width)


def _draw_background(canvas: Canvas, box: pygame.Rect, note: CellNotes, is_last: bool, tint: Colour) -> None:
    fill = _FOUR_COLOURS[note.colour] if note.colour is not None else tint if is_last else PAPER
    canvas.surface.fill(fill, box)
    if note.shaded_for:
        canvas.shape("hatching", box, _STRIPES[note.shaded_for[0]])
    if is_last:  # a frame as well as a tint, so that it reads without colour
        pygame.draw.rect(canvas.surface, INK, _part(box, 0.045, 0.045, 0.915, 0.915), max(1, box.width // 90))


def _draw_mark(canvas: Canvas, box: pygame.Rect, history: History, player: int | None, pale: bool = False) -> None:
    shared = history.position.game.rules.variant.shared_marks
    shape = ("hollow X" if player == 2 else "X") if shared else "O" if player == 1 else "X"
    colour = pygame.Color(PLAYER_COLOURS.get(player or 0, FAINT)).lerp(PAPER, 0.72 if pale else 0)
    canvas.shape(shape, box, (colour.r, colour.g, colour.b))


def _draw_figures(canvas: Canvas, box: pygame.Rect, note: CellNotes) -> None:
    size = box.width * 0.135
    if note.label:
        # White on a dark badge, so that no one takes it for the cell's number.
        badge = _part(box, 0.07, 0.07, 0.2, 0.2)
        pygame.draw.rect(canvas.surface, INK, badge, border_radius=badge.width // 4)
        canvas.text(note.label, badge, size * 1.1, PAPER)
    if note.value is not None:
        word, colour = _VALUES[note.value]
        canvas.text(word, _part(box, 0.52, 0.06, 0.42, 0.19), size, colour)
    if note.chance is not None:
        canvas.text(f"{note.chance:.0%}", _part(box, 0.28, 0.74, 0.44, 0.15), size * 0.9, _BAR)
        canvas.surface.fill(_BAR, _part(box, 0.1, 0.9, 0.8 * note.chance, 0.035))


def _draw_grid(canvas: Canvas, geometry: Geometry) -> None:
    board, width = geometry.board, max(2, geometry.side // 40)
    for x in range(board.left + geometry.side, board.right, geometry.side):
        canvas.surface.fill(INK, (x - width // 2, board.top, width, board.height))
    for y in range(board.top + geometry.side, board.bottom, geometry.side):
        canvas.surface.fill(INK, (board.left, y - width // 2, board.width, width))
    pygame.draw.rect(canvas.surface, FAINT, board, 1)
