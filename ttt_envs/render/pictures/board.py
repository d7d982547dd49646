"""Drawing a game with pygame: its status, its board with any overlays, and its caption."""

from dataclasses import dataclass

from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.render.captions import ending, status_in_pictures
from ttt_envs.render.colours import INK, MUTED, PLAYER_COLOURS, RESULT_COLOURS, Colour
from ttt_envs.render.pictures.canvas import Canvas, pygame
from ttt_envs.render.pictures.cells import Cell
from ttt_envs.render.pictures.overlays import CellNotes, Notes


@dataclass(frozen=True)
class Scene:
    """Everything that one frame shows."""

    history: History
    status: str  # above the board
    remark: str  # under the status
    caption: str  # under the board
    own_side: int | None = None  # the side that the status calls "you"; None for an onlooker
    numbered: bool = False  # whether empty cells show their numbers
    last_move_loses: bool = False  # whether the last move is labelled as the losing move
    notes: Notes | None = None  # what the overlays show in each cell
    cursor: int | None = None  # the cell that is ringed as selected
    preview: int | None = None  # the cell under the pointer, which a click would play
    mark_grown: float = 1.0  # in an animation, the share of its full size that the last mark has reached
    line_grown: float = 1.0  # the same share for the stroke through a completed line

    @classmethod
    def of(cls, history: History, caption: str = "") -> "Scene":
        """The scene for an onlooker. Its remark gives the rule during the game, and afterwards why the game ended."""
        return cls(history, status_in_pictures(history), ending(history) or history.rule, caption)


class Geometry:
    """Where the words and the cells go within `area`."""

    def __init__(self, game: Game, area: pygame.Rect) -> None:
        self.unit = min(area.width, area.height)
        margin, above, below = self.unit // 30, self.unit // 7, self.unit // 9
        width, height = area.width - 2 * margin, area.height - above - below - margin
        self.side = max(3, min(width // game.cols, height // game.rows))
        self.text_size = max(self.unit * 0.027, min(12, self.unit * 0.04))  # larger in a strip's small frames
        self.board = pygame.Rect(0, 0, self.side * game.cols, self.side * game.rows)
        self.board.center = area.centerx, area.centery + (above - below) // 2
        self.status = pygame.Rect(area.left + margin, self.board.top - above, width, above * 0.52)
        self.remark = pygame.Rect(self.status.left, self.status.bottom, width, above * 0.4)
        self.caption = pygame.Rect(self.status.left, self.board.bottom, width, below)
        self.cells = [
            pygame.Rect(self.board.left + col * self.side, self.board.top + row * self.side, self.side, self.side)
            for row in range(game.rows)
            for col in range(game.cols)
        ]

    def cell_at(self, point: tuple[int, int]) -> int | None:
        return next((cell for cell, box in enumerate(self.cells) if box.collidepoint(point)), None)


def draw_game(canvas: Canvas, area: pygame.Rect, scene: Scene) -> Geometry:
    """Draws `scene` within `area`, and returns where the cells lie, so that a window can tell which is clicked."""
    history = scene.history
    geometry = Geometry(history.position.game, area)
    for cell, box in enumerate(geometry.cells):
        _draw_cell(Cell(canvas, box, history), cell, scene)
    for line in history.completed_lines if scene.line_grown else ():
        first, last = (pygame.Vector2(geometry.cells[cell].center) for cell in (line[0], line[-1]))
        overshoot = (last - first) / (len(line) - 1) * 0.33
        start = first - overshoot
        end = start.lerp(last + overshoot, scene.line_grown)
        canvas.stroke((start.x, start.y), (end.x, end.y), max(2, geometry.side * 0.045), INK)
    if scene.last_move_loses:
        Cell(canvas, geometry.cells[history.attempts[-1]], history).losing_label()
    canvas.text(scene.status, geometry.status, geometry.unit * 0.046, _status_colour(scene), bold=True)
    canvas.text(scene.remark, geometry.remark, geometry.text_size, MUTED)
    canvas.text(scene.caption, geometry.caption, geometry.text_size)
    return geometry


def picture(scene: Scene, side: int) -> Canvas:
    """`scene` as a square frame of `side` pixels."""
    canvas = Canvas((side, side))
    draw_game(canvas, canvas.rect, scene)
    return canvas


def _status_colour(scene: Scene) -> Colour:
    """The colour of the player whom the status names. But a person's own result has the colour of that result."""
    history = scene.history
    if not history.over:
        return PLAYER_COLOURS[history.position.to_move]
    if scene.own_side is None:
        return PLAYER_COLOURS.get(history.winner, INK)
    return RESULT_COLOURS[history.reward(scene.own_side)]


def _draw_cell(drawn: Cell, cell: int, scene: Scene) -> None:
    history, note = scene.history, scene.notes[cell] if scene.notes else CellNotes()
    if history.attempts[-1:] == (cell,):
        drawn.last_move_tile(scene.last_move_loses)
    else:
        drawn.tile(note)
    if history.position.board[cell] != ".":
        is_new = history.moves[-1:] == (cell,) and not history.forfeited
        drawn.mark(history.owner(cell), note, scene.mark_grown if is_new else 1)
    else:
        if cell == scene.preview:
            drawn.preview(history.position.to_move, note)
        if scene.numbered:
            drawn.number(cell)
        drawn.signs(note)
    drawn.figures(note)
    if cell == scene.cursor:
        drawn.ring()
