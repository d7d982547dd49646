"""The window's side panel: the rule, the players, the commands and the overlays' legends."""

from collections.abc import Collection
from dataclasses import dataclass

from ttt_envs.play.sessions import Session
from ttt_envs.render.canvas import Canvas, pygame, text_height
from ttt_envs.render.colours import INK, PAPER, Colour
from ttt_envs.render.overlays import OVERLAYS

_BACKGROUND: Colour = (237, 236, 230)
_MUTED: Colour = (84, 86, 94)
_SMALLEST = 6


@dataclass(frozen=True)
class _Row:
    words: str
    key: str = ""  # makes the row a button
    lit: bool = False
    scale: float = 1.0
    colour: Colour = INK
    gap: float = 0.3  # above it, in font sizes

    def key_width(self, points: int) -> int:
        return round(points * (1.7 if len(self.key) == 1 else 4.0)) if self.key else 0

    def text_box(self, box: pygame.Rect, points: int) -> pygame.Rect:
        indent = self.key_width(points) + points // 2 if self.key else 0
        return pygame.Rect(box.left + indent, box.top, box.width - indent, box.height)

    def height(self, box: pygame.Rect, points: int) -> float:
        needed = text_height(self.words, self.text_box(box, points).width, int(points * self.scale))
        return max(needed, points * 1.5 if self.key else 0)


def split_window(window: pygame.Rect) -> tuple[pygame.Rect, pygame.Rect]:
    """The board's area and the panel's: side by side, or stacked in a tall window."""
    board, panel = window.copy(), window.copy()
    if window.width >= window.height:
        panel.width = int(
            min(window.width / 2, max(window.width * 0.33, min(window.width - window.height, window.height * 0.6), 230))
        )
        panel.right, board.width = window.right, window.width - panel.width
    else:
        board.height = min(window.width, window.height // 2)
        panel.top, panel.height = board.bottom, window.height - board.height
    return board, panel


def draw_panel(canvas: Canvas, area: pygame.Rect, session: Session, lit: Collection[str]) -> dict[str, pygame.Rect]:
    """Returns where each key's button is."""
    canvas.surface.fill(_BACKGROUND, area)
    margin = min(area.size) // 18
    inner, rows = area.inflate(-2 * margin, -2 * margin), _rows(session, lit)
    points = max(_SMALLEST, min(area.width // 18, max(area.height // 36, 14)))
    while points > _SMALLEST and sum(row.height(inner, points) + row.gap * points for row in rows) > inner.height:
        points -= 1
    buttons, top = {}, float(inner.top)
    for row in rows:
        top += row.gap * points
        box = pygame.Rect(inner.left, top, inner.width, min(row.height(inner, points), inner.height))
        canvas.text(row.words, row.text_box(box, points), points * row.scale, row.colour, centred=False)
        if row.key:
            buttons[row.key] = box
            cap = pygame.Rect(box.left, box.top, row.key_width(points), box.height)
            pygame.draw.rect(canvas.surface, INK if row.lit else PAPER, cap, border_radius=points // 4)
            pygame.draw.rect(canvas.surface, _MUTED, cap, 1, points // 4)
            canvas.text(row.key.capitalize(), cap, points * 0.9, PAPER if row.lit else INK)
        top += box.height
    return buttons


def _rows(session: Session, lit: Collection[str]) -> list[_Row]:
    title, _, rule = session.match.history.rule.partition(": ")
    rows = [_Row(title, scale=1.6, gap=0), _Row(f"{rule[0].upper()}{rule[1:]}.")]
    rows += [_Row(fact, gap=0.3 if index else 0.9) for index, fact in enumerate(session.captions)]
    if session.match.game.rules.variant.shared_marks:
        rows.append(_Row("Red's X is solid, and Blue's is hollow.", scale=0.88, colour=_MUTED))
    if session.takes_moves:
        typing = ", type its number," * session.takes_digits
        rows.append(_Row(f"Click a cell{typing} or use the arrows and Enter.", scale=0.88, colour=_MUTED))
    keys = [(command.key, command.label) for command in session.commands] + [("f", "fullscreen"), ("q", "quit")]
    rows += [_Row(label, key, gap=0.25 if index else 0.9) for index, (key, label) in enumerate(keys)]
    legends = [(overlay, legend) for overlay in OVERLAYS if (legend := overlay.legend(session.match.game))]
    for index, (overlay, legend) in enumerate(legends):
        rows.append(_Row(overlay.title, overlay.key, overlay.key in lit, gap=0.25 if index else 0.9))
        if overlay.key in lit:
            policy = session.shown_policy
            legend = legend.replace("the policy", policy.name) if policy else legend
            rows.append(_Row(legend, scale=0.88, colour=_MUTED, gap=0.1))
    return rows
