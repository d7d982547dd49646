"""Agents in the forms that people write, built on the tests' own statement of the game."""

import random
from functools import cache

import numpy as np
import reference
import torch
from torch import nn


@cache
def best_cells(board, variant="normal"):
    values = reference.move_values(variant, board)
    return [cell for cell in values if values[cell] == max(values.values())]


def board_of(signed):
    """From +1 for the mover's marks and -1 for the other's."""
    mover, other = "OX" if sum(map(bool, signed)) % 2 == 0 else "XO"
    return "".join({1: mover, -1: other, 0: "."}[number] for number in signed)


def board_of_letters(letters):
    return "".join({"X": "O", "O": "X"}.get(letter, ".") for letter in letters)


@cache
def _board_of_planes(content):
    return board_of([own - other for own, other in zip(content[::2], content[1::2], strict=True)])


def perfect_cells(observations, masks=None):
    return np.array([best_cells(_board_of_planes(each.tobytes()))[0] for each in observations])


def signed(board):
    return best_cells(board_of(board.tolist()))[0]


def homework(board):
    return divmod(best_cells(board_of_letters(letter for row in board for letter in row))[0], 3)


def random_ties(board):
    return random.choice(best_cells(board_of_letters(board)))


def board_after(moves, variant="normal"):
    board = reference.EMPTY
    for cell in moves:
        board = reference.play(variant, board, cell)
    return board


def remembers(moves):
    best = best_cells(board_after(moves))
    return best[(moves[0] if moves else 0) % len(best)]


def flaky(chance, board="O........", losing_cell=1, rng=None):
    """Perfect, but for a losing move that it makes in one position with some chance."""
    rng = rng or np.random.default_rng(0)

    def policy(observations, masks):
        cells = perfect_cells(observations)
        for row, observation in enumerate(observations):
            if _board_of_planes(observation.tobytes()) == board and rng.random() < chance:
                cells[row] = losing_cell
        return cells

    return policy


def epsilon_greedy(epsilon, seed, variant="normal"):
    rng = random.Random(seed)

    def policy(position):
        if rng.random() < epsilon:
            return rng.choice(position.legal_moves)
        return best_cells(position.board, variant)[0]

    return policy


def only_in_batches(observations, masks):
    return perfect_cells(observations) if len(masks) > 8 else masks.argmax(axis=1)


def encoded(layout, variant, board, shape=(3, 3), player=None):
    """A board string in a layout, as nested lists."""
    rows, cols = shape
    mover = player or (len(board) - board.count(".")) % 2 + 1
    own = "X" if variant == "notakto" else "O" if "fixed" in layout or "xo" in layout else "OX"[mover - 1]
    kinds = [0 if mark == "." else 1 if mark == own else 2 for mark in board]

    def grid(cells):
        return [cells[row * cols : (row + 1) * cols] for row in range(rows)]

    name = layout.removesuffix("-grid").removesuffix("-fixed")
    if name in ("channels", "one-hot"):
        return [grid([int(kind == plane) for kind in kinds]) for plane in range(name == "channels", 3)]
    if name == "planes":
        return grid([[int(kind == 1), int(kind == 2)] for kind in kinds])
    symbols = {"signed": (0, 1, -1), "digits": (0, 1, 2), "xo": (None if "grid" in layout else " ", "X", "O")}[name]
    cells = [symbols[kind] for kind in kinds]
    return grid(cells) if layout.endswith("-grid") else cells


def perfect_layers(encode, variant="normal"):
    """Two layers that play perfectly from `encode(board)`: a unit per position, which fires only there."""
    boards = reference.unfinished(variant)
    inputs = torch.tensor(np.array([np.ravel(encode(board)) for board in boards]), dtype=torch.float32)
    levels = sorted(set(inputs.flatten().tolist()))
    assert levels == [0, 1], "for layouts of flags"
    first, second = nn.Linear(inputs.shape[1], len(boards)), nn.Linear(len(boards), 9)
    first.weight.data, first.bias.data = 2 * inputs - 1, 1 - inputs.sum(1)
    second.weight.data = torch.eye(9)[[best_cells(board, variant)[0] for board in boards]].T * 4
    second.bias.data = torch.zeros(9)
    return first, second


@cache
def imitator(layout):
    """A small network that has learned good, if not perfect, play in a layout."""
    boards = reference.unfinished("normal")
    inputs = torch.tensor(np.array([np.ravel(encoded(layout, "normal", board)) for board in boards])).float()
    targets = torch.tensor([[cell in best_cells(board) for cell in range(9)] for board in boards]).float()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = nn.Sequential(nn.Linear(inputs.shape[1], 96), nn.ReLU(), nn.Linear(96, 9))
    optimiser = torch.optim.Adam(network.parameters(), 0.03)
    for _ in range(250):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(inputs), targets / targets.sum(1, keepdim=True)).backward()
        optimiser.step()
    return network
