"""The hints that the window can show on a board. Each overlay uses its own part of a cell, so all can be combined."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.game.position import Position, key_of
from ttt_envs.game.rules import cells_in
from ttt_envs.policies.paper import CENTRE, View, opposite
from ttt_envs.policies.protocol import GamePolicy

_MOST_QUESTIONS, _ASKING_SECONDS = 400, 0.5


@dataclass
class CellNotes:
    """What the overlays show in one cell. The comment on each field says where in the cell it is drawn."""

    label: str = ""  # a badge below the middle
    value: int | None = None  # top right: the move's value for the mover
    chance: float | None = None  # bottom: the chance that the policy plays the cell
    colour: int | None = None  # background: which of Notakto's four lines through the centre the cell is on
    shaded_for: tuple[int, ...] = ()  # stripes: the players, 1 or 2, for whom the cell wins
    prohibited: bool = False  # middle: a sign that playing the cell completes a line and loses

    @property
    def leaves_room_for_a_mark(self) -> bool:
        """Whether a mark of the full size can be drawn in the cell without covering any of these notes."""
        return not (self.label or self.shaded_for or self.prohibited) and self.chance is None


Notes = list[CellNotes]


@dataclass(frozen=True)
class Overlay:
    key: str  # the keyboard key that switches the overlay on and off
    title: str
    # The legend for a game, or None if the overlay does not apply to that game. The panel replaces `{mover}` and
    # `{other}` with the players' marks or colours, and `{policy}` with the name of the policy whose chances are shown.
    legend: Callable[[Game], str | None]
    annotate: Callable[[Notes, History, GamePolicy | None], None]
    where: str = ""  # says which games have the overlay, in place of the legend in any other game


def annotate(history: History, overlays: Iterable[Overlay], policy: GamePolicy | None) -> Notes:
    """The notes of these overlays for each cell. A finished game gets empty notes."""
    position = history.position
    notes = [CellNotes() for _ in range(position.game.cells)]
    for overlay in overlays:
        if not history.over and overlay.legend(position.game):
            overlay.annotate(notes, history, policy)
    return notes


def _lines_win(game: Game) -> bool:
    return game.rules.variant.line_reward > 0


def _has_colours(game: Game) -> bool:
    return game.is_classic and game.rules.variant.shared_marks


def _completing(position: Position, player: int) -> tuple[int, ...]:
    """The empty cells in which this player's mark would complete a line."""
    rules, key = position.game.rules, key_of(position)
    return cells_in(int(rules.completing[rules.marks(key, player - 1)]) & rules.free(key))


def _labels_legend(game: Game) -> str | None:
    if not game.is_classic or _has_colours(game):
        return None
    if _lines_win(game):
        return "A label counts {mover}'s marks in the unblocked lines through a cell. The paper prefers the highest."
    return "A label counts {other}'s marks in the unblocked lines through a cell. The paper prefers the lowest."


def _labels(notes: Notes, history: History, policy: GamePolicy | None) -> None:
    position = history.position
    view = View(position)
    for cell in position.legal_moves:
        count = view.own_label(cell) if _lines_win(position.game) else view.opponent_label(cell)
        notes[cell].label = f"label {count}"


def _colours_legend(game: Game) -> str | None:
    if _lines_win(game):
        return None
    colours = " Lines A to D pass through the centre." if _has_colours(game) else ""
    return f"A cell with a no-entry sign would complete a line, and lose.{colours}"


def _colours(notes: Notes, history: History, policy: GamePolicy | None) -> None:
    position = history.position
    for cell in _completing(position, position.to_move):
        notes[cell].prohibited = True
    for colour in range(CENTRE) if _has_colours(position.game) else ():
        for cell in (colour, opposite(colour)):
            notes[cell].colour = colour
            notes[cell].label = f"line {'ABCD'[colour]}" if cell in position.legal_moves else ""


def _winning_legend(game: Game) -> str:
    if _lines_win(game):
        return "In a striped cell, the player whose small mark is shown would complete a line."
    return "By taking a striped cell, {mover} can win, whatever {other} does next."


def _winning(notes: Notes, history: History, policy: GamePolicy | None) -> None:
    position = history.position
    if _lines_win(position.game):
        for player in (1, 2):
            for cell in _completing(position, player):
                notes[cell].shaded_for += (player,)
    else:
        for cell, value in position.game.move_values(position).items():
            if value > 0:
                notes[cell].shaded_for = (position.to_move,)


def _values(notes: Notes, history: History, policy: GamePolicy | None) -> None:
    position = history.position
    for cell, value in position.game.move_values(position).items():
        notes[cell].value = value


def _chances(notes: Notes, history: History, policy: GamePolicy | None) -> None:
    position = history.position
    if policy is None:
        return
    # A user's agent may choose at random and still answer with one cell, so its chances are estimated by asking many
    # times.
    sampling, keys = policy.sampling().copy(), np.array([key_of(position)])
    questions = 1 if policy.traits.immutable or policy.traits.plain_network else _MOST_QUESTIONS
    deadline, answers = time.monotonic() + _ASKING_SECONDS, [sampling.probabilities(keys, [history.moves])]
    while len(answers) < questions and time.monotonic() < deadline:
        answers.append(sampling.probabilities(keys, [history.moves]))
    for cell, chance in enumerate(np.concatenate(answers).mean(axis=0).tolist()):
        if cell in position.legal_moves or chance:
            notes[cell].chance = chance


OVERLAYS = (
    Overlay("l", "the paper's labels", _labels_legend, _labels, "Only for normal and misère, on the 3x3 board."),
    Overlay(
        "c", "cells to avoid", _colours_legend, _colours, "Only for misère and Notakto, where completing a line loses."
    ),
    Overlay("w", "winning cells", _winning_legend, _winning),
    Overlay(
        "m",
        "move values",
        lambda game: "Each cell shows {mover}'s result after playing there, if nobody then makes a mistake.",
        _values,
    ),
    Overlay(
        "p",
        "probabilities",
        lambda game: "Each cell shows the chance that {policy} would choose it, playing {mover} here.",
        _chances,
    ),
)
