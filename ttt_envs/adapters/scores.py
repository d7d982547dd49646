"""The player of a model that gives a score for each cell, as networks and tables do."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ttt_envs.adapters.agent import Player
from ttt_envs.adapters.answers import BadReplyError
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.protocol import Traits, row_sums, uniform, with_noise

Scores = Callable[[Turns], Array]  # a logit or a value for each cell of each turn

FLOAT32_ROUNDING = 1e-5  # a generous bound on the relative change in a float32 score between batches of different sizes


@dataclass(frozen=True)
class ScoredMoves:
    """Chooses moves from a model's scores.

    :param scores: runs the model
    :param exploration: the present epsilon of a model whose scores are action values, as a DQN's are. Without it the
        scores are logits
    :param rounding: the relative error of the model's float type
    """

    scores: Scores
    exploration: Callable[[], float] | None = None
    rounding: float = FLOAT32_ROUNDING

    def new_player(self, side: int, traits: Traits) -> Player:
        return partial(self._answers, traits)

    def _answers(self, traits: Traits, turns: Turns) -> Array:
        if not traits.batched and len(turns) > 1:
            return np.concatenate([self._answers(traits, turns[row : row + 1]) for row in range(len(turns))])
        if traits.samples and self.exploration is None:
            logits = self._allowed_scores(turns, traits.masked)
            top = logits.max(axis=1, keepdims=True)
            _refuse_if_any(~np.isfinite(top))
            return uniform(np.exp(logits.astype(np.float64) - top))
        best: Array = self.decisive_scores(turns, traits.masked).argmax(axis=1)
        if self.exploration is None or not traits.samples:
            return best
        allowed = turns.masks if traits.masked else np.ones_like(turns.masks)
        return with_noise(np.eye(turns.game.cells)[best], allowed, self.exploration())

    def decisive_scores(self, turns: Turns, masked: bool) -> Array:
        """Scores whose argmax is the same as if each board had been asked alone. Near ties are asked again, alone."""
        scores = self._allowed_scores(turns, masked)
        top = scores[np.arange(len(scores)), scores.argmax(axis=1)]
        _refuse_if_any(np.isnan(top))  # argmax picks a NaN if a row has one, so no NaN is missed
        if len(turns) > 1:
            for row in self._close_calls(scores, top):
                scores[row] = self._allowed_scores(turns[row : row + 1], masked)[0]
        return scores

    def _allowed_scores(self, turns: Turns, masked: bool) -> Array:
        scores = self.scores(turns)
        if not masked:
            return scores.copy()
        # A legal cell gets at least the lowest finite float, so that it beats the taken cells even if the model scored
        # it -inf.
        return np.where(turns.masks, np.maximum(scores, np.finfo(scores.dtype).min), -np.inf)

    def _close_calls(self, scores: Array, top: Array) -> Array:
        """The rows in which the best two scores are so close that rounding may decide the move.

        Rounding varies with the size of the batch, and real play has a batch of one.
        """
        # A score that is a whole number is a saturated output or the lowest float, and is the same in any batch.
        size = np.where(top == np.round(top), 0, abs(top))
        if not self.rounding or not size.any():
            return np.zeros(0, dtype=np.intp)
        margin = self.rounding * (size + size.mean())
        rivals = row_sums((scores >= (top - margin)[:, None]).view(np.int8))
        return np.flatnonzero((rivals > 1) & (size > 0))


def _refuse_if_any(broken: Array) -> None:
    if broken.any():
        raise BadReplyError(
            "gave NaN or infinity", "The network's weights may have diverged in training.", int(broken.argmax())
        )
