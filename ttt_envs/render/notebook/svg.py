"""A board as SVG, drawn without pygame. The board has its own background, so it shows in a dark notebook too."""

from ttt_envs.game.history import History
from ttt_envs.render.colours import BACKDROP, FAINT, INK, LAST_MOVE, LOSING_MOVE, OUTLINE, PAPER, PLAYER_COLOURS, Colour

_CELL, _TILE = 10, 9  # in the drawing's own units


def board_svg(history: History, cell_pixels: int, last: int | None = None, is_losing: bool = False) -> str:
    """The board, with numbers in its empty cells. The cell `last` is tinted, and also framed if `is_losing`."""
    game = history.position.game
    shapes = [f'<rect width="100%" height="100%" rx="1" fill="{_css(BACKDROP)}"/>']
    centres = [((cell % game.cols + 0.5) * _CELL, (cell // game.cols + 0.5) * _CELL) for cell in range(game.cells)]
    tint = LOSING_MOVE if is_losing else LAST_MOVE
    for cell, mark in enumerate(history.board):
        colour = PLAYER_COLOURS.get(history.owner(cell) or 0, INK)
        shapes.append(_square(*centres[cell], _TILE, _css(tint if cell == last else PAPER), _pen(OUTLINE, 0.3)))
        shapes.append(_number(*centres[cell], cell) if mark == "." else _mark(*centres[cell], mark, _pen(colour, 1.1)))
    if is_losing and last is not None:
        shapes.append(_square(*centres[last], _TILE, "none", _pen(INK, 0.8)))
    for line in history.completed_lines:
        (x1, y1), (x2, y2) = centres[line[0]], centres[line[-1]]
        shapes.append(f'<path d="M{x1} {y1}L{x2} {y2}" {_pen(INK, 0.7)}/>')
    size = f'width="{game.cols * cell_pixels}" height="{game.rows * cell_pixels}"'
    view = f'viewBox="0 0 {game.cols * _CELL} {game.rows * _CELL}"'
    label = f'role="img" aria-label="{history.board}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {label} {size} {view}>{"".join(shapes)}</svg>'


def _square(x: float, y: float, side: float, fill: str, pen: str) -> str:
    corner = f'x="{x - side / 2:g}" y="{y - side / 2:g}"'
    return f'<rect {corner} width="{side}" height="{side}" rx="0.8" fill="{fill}" {pen}/>'


def _mark(x: float, y: float, mark: str, pen: str) -> str:
    if mark == "O":
        return f'<circle cx="{x}" cy="{y}" r="2.8" fill="none" {pen}/>'
    return f'<path d="M{x - 2.6:g} {y - 2.6:g}l5.2 5.2m0 -5.2l-5.2 5.2" {pen}/>'


def _number(x: float, y: float, cell: int) -> str:
    font = f'font-size="4" font-family="sans-serif" text-anchor="middle" fill="{_css(FAINT)}"'
    return f'<text x="{x}" y="{y + 1.4:g}" {font}>{cell}</text>'


def _pen(colour: Colour, width: float) -> str:
    return f'stroke="{_css(colour)}" stroke-width="{width}" stroke-linecap="round"'


def _css(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)
