"""Reading what a user's policy returns: cells, rows and columns, or probabilities."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array
from ttt_envs.policies.protocol import as_probabilities, joined, row_sums, uniform

_SUM_TOLERANCE = 1e-5
_ONE_ANSWER = "Return a cell's number, a pair (row, col), or a probability for each cell."


class BadReplyError(Exception):
    """An agent returned something that is no valid answer.

    `row` is the index of the faulty answer in the batch, or None if the reply as a whole is at fault.
    """

    def __init__(self, fault: str, advice: str, row: int | None = None) -> None:
        super().__init__(fault)
        self.fault, self.advice, self.row = fault, advice, row


def read_answers(replies: Sequence[Any] | Array, game: Game) -> Array:
    """Checks a reply to each of some turns. Returns a cell for each or, if any is probabilities, a row for each."""
    if len(replies) == 1 and type(cell := replies[0]) is int and 0 <= cell < game.cells:
        return np.array([cell])  # by far the commonest reply, and ten times quicker to check
    alike = _as_numbers(replies)
    if alike is not None and len(alike) and _is_answer(alike.shape[1:], game):
        return _validated(alike.reshape(len(alike), -1), game, _tolerance(replies[0]))
    answers = [np.zeros(0, dtype=np.intp)]
    for row, reply in enumerate(replies):
        if isinstance(reply, Mapping) and set(reply) <= set(range(game.cells)):
            reply = [reply.get(cell, 0) for cell in range(game.cells)]
        answer = _as_numbers(reply)
        if answer is None or not _is_answer(answer.shape, game):
            raise BadReplyError(f"returned {_in_words(reply, answer, game)}", _ONE_ANSWER, row)
        try:
            answers.append(_validated(answer.reshape(1, -1), game, _tolerance(reply)))
        except BadReplyError as error:
            raise BadReplyError(error.fault, error.advice, row) from None
    return joined(answers, game.cells)


def split_batch(reply: Any, count: int, game: Game) -> Sequence[Any] | Array:
    """A function's one reply to a batch of `count` turns, as a reply to each."""
    numbers = _as_numbers(reply)
    if numbers is None:
        is_one_each = isinstance(reply, Sequence | np.ndarray) and np.iterable(reply) and len(reply) == count
    else:
        is_one_each = numbers.shape[:1] == (count,) and _is_answer(numbers.shape[1:], game)
    if not is_one_each:
        advice = "Return one answer for each board: a cell's number, a pair (row, col), or a probability for each cell."
        raise BadReplyError(f"returned {_in_words(reply, numbers, game)}", advice)
    replies: Sequence[Any] | Array = reply
    return replies


def without_illegal_moves(answers: Array, masks: Array) -> Array:
    """The answers with only legal moves. An answer that has none becomes a random legal move."""
    if answers.ndim == 1 and masks[np.arange(len(answers)), answers].all():
        return answers
    legal = as_probabilities(answers, masks.shape[1]) * masks
    return uniform(np.where(legal.any(axis=1, keepdims=True), legal, masks))


def _is_answer(shape: tuple[int, ...], game: Game) -> bool:
    sizes = tuple(size for size in shape if size != 1)
    return sizes in ((), (2,), (game.cells,), (game.rows, game.cols))


def _validated(answers: Array, game: Game, tolerance: float) -> Array:
    """Cells or probabilities, from a row for each position: a cell, (row, col), or a probability for each cell."""

    def refuse(faulty: Array, fault: str, advice: str) -> None:
        if faulty.any():
            row = int(np.argwhere(faulty)[0, 0])
            raise BadReplyError(f"returned {np.round(answers[row], 6).squeeze().tolist()}, {fault},", advice, row)

    if answers.dtype.kind == "f":
        refuse(~np.isfinite(answers), "which holds NaN or infinity", "Return finite numbers.")
    if answers.shape[1] == game.cells:
        answers = answers.astype(np.float64)
        advice = (
            f"A reply of {game.cells} numbers is read as a probability for each cell. Return just the chosen cell, "
            "or numbers from 0 to 1 that sum to one, as a softmax gives."
        )
        refuse(answers < 0, "which holds a negative number", advice)
        sums = row_sums(answers)
        refuse(abs(sums - 1) > tolerance, "numbers that do not sum to one", advice)
        return answers / sums[:, None]
    if answers.shape[1] == 1:
        limits = [game.cells]
        advice = f"Return a whole number from 0 to {game.cells - 1}: cells are counted row by row, starting at 0."
    else:
        limits, advice = [game.rows, game.cols], f"A pair is (row, col), from (0, 0) to {game.rows - 1, game.cols - 1}."
    refuse((answers < 0) | (answers >= limits) | (answers != np.floor(answers)), "which is no cell", advice)
    whole = answers.astype(np.intp)
    return whole[:, 0] if len(limits) == 1 else whole[:, 0] * game.cols + whole[:, 1]


def _tolerance(reply: Any) -> float:
    """How far from 1 the reply's probabilities may sum. 16-bit floats need a wider margin."""
    return 0.02 if str(getattr(reply, "dtype", "")).endswith("float16") else _SUM_TOLERANCE


def _as_numbers(reply: Any) -> Array | None:
    if hasattr(reply, "detach"):
        reply = reply.detach().cpu()
        reply = (reply.double() if reply.is_floating_point() else reply).numpy()  # numpy has no bfloat16
    try:
        numbers = np.asarray(reply)
    except (ValueError, TypeError, RuntimeError):
        return None
    return numbers if numbers.dtype.kind in "iuf" else None


def _in_words(reply: Any, numbers: Array | None, game: Game) -> str:
    """A faulty reply for an error message: the reply itself, or its shape if it holds many numbers."""
    if numbers is not None and numbers.size > game.cells:
        return f"an array of shape {numbers.shape}"
    return " ".join(f"{reply!r:.60}".split())
