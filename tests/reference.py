"""A plain second statement of the games, on strings and fractions. It shares no code with the package."""

from fractions import Fraction
from functools import cache

import numpy as np

VARIANTS = ("normal", "misere", "notakto")
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
EMPTY = "." * 9


def to_move(board):
    return (9 - board.count(".")) % 2 + 1


def empty_cells(board):
    return [cell for cell in range(9) if board[cell] == "."]


def play(variant, board, cell):
    mark = "X" if variant == "notakto" else "OX"[to_move(board) - 1]
    return board[:cell] + mark + board[cell + 1 :]


def result(variant, board):
    if any(board[a] == board[b] == board[c] != "." for a, b, c in LINES):
        first_completed_it = to_move(board) == 2
        return 1 if first_completed_it == (variant == "normal") else -1
    return None if "." in board else 0


@cache
def boards(variant):
    """Every board that can arise, with one game that leads to it."""
    found, queue = {EMPTY: ()}, [EMPTY]
    for board in queue:
        for cell in empty_cells(board) if result(variant, board) is None else ():
            if (after := play(variant, board, cell)) not in found:
                found[after] = (*found[board], cell)
                queue.append(after)
    return found


def unfinished(variant, player=None):
    return [board for board in boards(variant) if result(variant, board) is None and player in (None, to_move(board))]


@cache
def move_values(variant, board):
    sign, values = 1 if to_move(board) == 1 else -1, {}
    for cell in empty_cells(board):
        after = play(variant, board, cell)
        ended = result(variant, after)
        values[cell] = -max(move_values(variant, after).values()) if ended is None else ended * sign
    return values


def observation(variant, board, player=None):
    own = "X" if variant == "notakto" else "OX"[(player or to_move(board)) - 1]
    return np.array([[mark == own, mark not in (own, ".")] for mark in board], dtype=np.int8).reshape(3, 3, 2)


def mask(board):
    return np.array([mark == "." for mark in board], dtype=np.int8)


def ask(policy, variant, boards):
    return policy(np.array([observation(variant, board) for board in boards]), np.array([*map(mask, boards)]))


def table(policy, variant):
    """A policy as {board: {cell: probability}}."""
    every = unfinished(variant)
    answers = np.asarray(ask(policy, variant, every))
    rows = np.eye(9)[answers] if answers.ndim == 1 else answers
    return {
        board: {cell: Fraction(row[cell]).limit_denominator(10**9) for cell in np.flatnonzero(row).tolist()}
        for board, row in zip(every, rows, strict=True)
    }


def anyone(variant):
    return {board: dict.fromkeys(empty_cells(board), 1) for board in unfinished(variant)}


def tally(variant, first, second, opening=()):
    """Wins, draws and losses of the first player, weighted by the tables. A taken cell forfeits."""

    @cache
    def below(board):
        if (ended := result(variant, board)) is not None:
            return np.array([int(ended == each) for each in (1, 0, -1)], dtype=object)
        weights, forfeit = (first[board], [0, 0, 1]) if to_move(board) == 1 else (second[board], [1, 0, 0])
        return sum(
            weight * (below(play(variant, board, cell)) if board[cell] == "." else np.array(forfeit, dtype=object))
            for cell, weight in weights.items()
        )

    board = EMPTY
    for cell in opening:
        board = play(variant, board, cell)
    return tuple(below(board))


def against_best_reply(variant, policy, player):
    """The table's return in `player`'s seat against the most harmful opponent."""

    @cache
    def below(board):
        if (ended := result(variant, board)) is not None:
            return ended if player == 1 else -ended
        if to_move(board) != player:
            return min(below(play(variant, board, cell)) for cell in empty_cells(board))
        moves = policy[board].items()
        return sum(chance * (below(play(variant, board, cell)) if board[cell] == "." else -1) for cell, chance in moves)

    return below(EMPTY)


def shortest_bad_game(variant, policy, player):
    """The length of the shortest game that the table might play and that ends below the seat's value."""
    sign = 1 if player == 1 else -1
    value, layer = max(move_values(variant, EMPTY).values()) * sign, {EMPTY}
    for length in range(1, 10):
        moves = [
            (board, cell)
            for board in layer
            for cell in (policy[board] if to_move(board) == player else empty_cells(board))
        ]
        after = {play(variant, board, cell) for board, cell in moves if board[cell] == "."}
        endings = [result(variant, board) * sign for board in after if result(variant, board) is not None]
        endings += [-1 for board, cell in moves if board[cell] != "."]
        if any(ending < value for ending in endings):
            return length
        layer = {board for board in after if result(variant, board) is None}
    return None
