"""Submissions as students write them, for the tests of `ttt grade`."""

from pathlib import Path

MINIMAX = """
from functools import cache
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]

def after(board, cell):
    return board[:cell] + ("X" if board.count("X") == board.count("O") else "O") + board[cell + 1 :]

@cache
def value(board):
    if any(board[a] == board[b] == board[c] != " " for a, b, c in LINES):
        return -1
    return max((-value(after(board, cell)) for cell in range(9) if board[cell] == " "), default=0)

def best_cells(board):
    values = {cell: -value(after(board, cell)) for cell in range(9) if board[cell] == " "}
    return [cell for cell in values if values[cell] == max(values.values())]
"""
PERFECT = f"LAYOUT = 'xo'{MINIMAX}\ndef move(board, player):\n    return best_cells(''.join(board))[0]\n"
WIN_OR_BLOCK = """
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]

def move(board):
    # Complete a line of our own if we can, and then one of theirs. Otherwise take the centre, a corner or a side.
    for mark in (MINE, THEIRS):
        for line in LINES:
            marks = [board[cell] for cell in line]
            if marks.count(mark) == 2 and EMPTY in marks:
                return line[marks.index(EMPTY)]
    return next(cell for cell in (4, 0, 2, 6, 8, 1, 3, 5, 7) if board[cell] == EMPTY)
"""


def win_or_block(*marks):
    return f"MINE, THEIRS, EMPTY = {marks}{WIN_OR_BLOCK}"


def defines(*signatures, body="pass"):
    return "".join(f"def {signature}:\n    {body}\n\n" for signature in signatures)


def hand_in(files):
    for name, text in files.items():
        Path("class", name).parent.mkdir(parents=True, exist_ok=True)
        Path("class", name).write_bytes(text if isinstance(text, bytes) else text.encode())
