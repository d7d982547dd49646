"""Policies from outside the package, whose every answer is checked."""

import sys
import sysconfig
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.position import position_at
from ttt_envs.game.rules import Array, mover
from ttt_envs.policies.protocol import GamePolicy, Policy, as_probabilities, row_sums, uniform

_SUM_TOLERANCE = 1e-5
_BATCH_HINT = "If it takes one observation at a time, pass batched=False (--unbatched)."


class CheckedPolicy(GamePolicy):
    def __init__(self, game: Game, name: str, function: Policy, *, hint_at_batches: bool = False) -> None:
        self.game, self.name = game, name
        self._function = function
        self._hint = f" {_BATCH_HINT}" if hint_at_batches else ""

    def __call__(self, observations: Array, masks: Array) -> Array:
        observations, masks = self._as_batch(observations, masks)
        return self._ask(observations, masks, self.game.rules.keys_of(observations))

    def answer(self, keys: Array) -> Array:
        return self._ask(*self._inputs(keys), keys)

    def _inputs(self, keys: Array) -> tuple[Array, Array]:
        return self.game.rules.observations(keys, mover(keys)), self.game.rules.masks(keys)

    def _ask(self, observations: Array, masks: Array, keys: Array) -> Array:
        with redirect_stdout(sys.stderr):
            try:
                reply = self._function(observations, masks)
            except (Exception, SystemExit) as error:
                self._report(error, keys)
        return self._check(reply, keys)

    def _report(self, error: BaseException, keys: Array) -> NoReturn:
        """Narrow a failure down to one position by halving the batch."""
        while len(keys) > 1:
            for half in np.array_split(keys, 2):
                try:
                    self._function(*self._inputs(half))
                except (Exception, SystemExit) as narrower:
                    keys, error = half, narrower
                    break
            else:
                break
        board = position_at(self.game, keys[0]).board
        where = f"position {board}" if len(keys) == 1 else f"a batch that starts with position {board}"
        raise InputError(f"Policy {self.name} raised {describe(error)}, in {where}.{self._hint}") from error

    def _check(self, reply: Any, keys: Array) -> Array:
        cells = self.game.cells

        def refuse(faulty: Array, fault: str, advice: str) -> None:
            if faulty.any():
                row = int(np.argwhere(faulty)[0, 0])
                board = position_at(self.game, keys[row]).board
                raise InputError(
                    f"Policy {self.name} gave {fault} in position {board}: "
                    f"{np.round(answers[row], 6).tolist()}. {advice}"
                )

        answers = _as_numbers(reply)
        if answers.shape not in ((len(keys),), (len(keys), cells)) or answers.dtype.kind not in "iuf":
            got = f"shape {answers.shape}" if answers.dtype.kind in "iuf" else f"{reply!r:.60}"
            raise InputError(
                f"Policy {self.name} returned {' '.join(got.split())} for a batch of {len(keys)} that starts "
                f"with position {position_at(self.game, keys[0]).board}. Return ({len(keys)},) cells or "
                f"({len(keys)}, {cells}) probabilities.{self._hint}"
            )
        if answers.dtype.kind == "f":
            refuse(~np.isfinite(answers), "NaN or infinity", "Return finite numbers.")
        if answers.ndim == 1:
            no_cell = (answers < 0) | (answers >= cells) | (answers != np.floor(answers))
            refuse(no_cell, "a move that is no cell", f"Cells are whole numbers from 0 to {cells - 1}.")
            return answers.astype(np.intp)
        answers = answers.astype(np.float64)
        refuse(answers < 0, "a negative probability", "If these are logits, apply a softmax.")
        sums = row_sums(answers)
        refuse(abs(sums - 1) > _SUM_TOLERANCE, "probabilities that do not sum to one", "Normalise each row.")
        return answers / sums[:, None]


class MaskedPolicy(GamePolicy):
    """Another policy with its illegal moves taken away. If it has no other, it moves at random."""

    masked = True

    def __init__(self, policy: GamePolicy) -> None:
        self.game, self.name, self.fixed, self.samples = policy.game, policy.name, policy.fixed, policy.samples
        self._policy = policy

    def __call__(self, observations: Array, masks: Array) -> Array:
        return self._mask(self._policy(observations, masks), np.asarray(masks))

    def answer(self, keys: Array) -> Array:
        return self._mask(self._policy.answer(keys), self.game.rules.masks(keys))

    def _mask(self, answers: Array, masks: Array) -> Array:
        legal = as_probabilities(answers, self.game.cells) * masks
        return uniform(np.where(legal.any(axis=1, keepdims=True), legal, masks))


def describe(error: BaseException) -> str:
    """An exception in one line, placed at the deepest line of the user's own code."""
    text = f"{type(error).__name__}: {' '.join(str(error).split())}".rstrip(":. ")
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg} at {error.filename}, line {error.lineno}"
    libraries = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), str(Path(__file__).parents[1]))
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith((*libraries, "<frozen"))]
    frame = (own or frames)[-1]
    return f"{text} at {frame.filename}, line {frame.lineno}"


def _as_numbers(reply: Any) -> Array:
    if hasattr(reply, "detach"):
        reply = reply.detach().cpu()
        reply = (reply.double() if reply.is_floating_point() else reply).numpy()  # numpy has no bfloat16
    try:
        return np.asarray(reply)
    except (ValueError, TypeError, RuntimeError):
        return np.asarray(None)
