"""Policies that play from a score for each cell, as networks and tables do."""

from collections.abc import Callable, Sequence
from copy import copy

import numpy as np

from ttt_envs.adapters.agent_policy import AgentPolicy
from ttt_envs.adapters.answers import BadReplyError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import Layout
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.protocol import row_sums, uniform, with_noise

Scores = Callable[[Turns], Array]  # a logit or a value for each cell of each turn

FLOAT32_ROUNDING = 1e-5  # with a wide margin, how far a score moves with the size of its batch, as a share of it


class ModelPolicy(AgentPolicy):
    """`exploration` gives the epsilon of a model whose scores are values. `rounding` is that of its float type."""

    # Set if nobody named its layout: from the policy and some sides to a warning that it may be in the wrong one.
    doubt_about_layout: Callable[["ModelPolicy", Sequence[int]], str] | None = None
    # The number of its inputs, and its scores for turns when it is fed other flat boards in place of its own.
    input_size = 0
    scores_when_fed: Callable[[Turns, Array], Array] | None = None

    def __init__(
        self,
        game: Game,
        name: str,
        scores: Scores,
        *,
        deterministic: bool,
        masked: bool,
        exploration: Callable[[], float] | None = None,
        layout: Layout | None = None,
        rounding: float = FLOAT32_ROUNDING,
    ) -> None:
        self.game, self.name, self.masked, self.samples = game, name, masked, not deterministic
        self.layout = layout.name if layout else None
        self._scores, self._exploration, self._rounding = scores, exploration, rounding

    def sampling(self) -> "ModelPolicy":
        sampler = copy(self)
        sampler.samples = True
        return sampler

    def doubt(self, sides: Sequence[int]) -> str:
        return self.doubt_about_layout(self, sides) if self.doubt_about_layout and sides else ""

    def _reply(self, turns: Turns) -> Array:
        scores = self._scores(turns)
        if self.masked:
            # The floor keeps a legal cell ahead of the taken ones even if the model gave it -inf.
            scores = np.where(turns.masks, np.maximum(scores, np.finfo(scores.dtype).min), -np.inf)
        best: Array = scores.argmax(axis=1)
        top = scores[np.arange(len(best)), best]
        gives_logits = self.samples and self._exploration is None
        broken = ~np.isfinite(top) if gives_logits else np.isnan(top)  # argmax stops at a NaN, so all are found
        if broken.any():
            raise BadReplyError("gave NaN or infinity", "Its weights may have diverged.", int(broken.argmax()))
        if gives_logits:
            return uniform(np.exp(scores.astype(np.float64) - top[:, None]))
        if len(turns) > 1:
            for row in self._close_calls(scores, top):
                best[row] = self._best_alone(turns[row : row + 1])
        if self._exploration is None or not self.samples:
            return best
        allowed = turns.masks if self.masked else np.ones_like(turns.masks)
        return with_noise(np.eye(self.game.cells)[best], allowed, self._exploration())

    def _close_calls(self, scores: Array, top: Array) -> Array:
        """The rows whose move may hang on rounding, which varies with the batch. Real play has a batch of one."""
        # A whole number is a saturated output, or a floor, and comes out the same in any batch.
        size = np.where(top == np.round(top), 0, abs(top))
        if not self._rounding or not size.any():
            return np.zeros(0, dtype=np.intp)
        margin = self._rounding * (size + size.mean())
        rivals = row_sums((scores >= (top - margin)[:, None]).view(np.int8))
        return np.flatnonzero((rivals > 1) & (size > 0))

    def _best_alone(self, turn: Turns) -> int:
        scores = self._scores(turn)[0]
        return int((np.where(turn.masks[0], scores, -np.inf) if self.masked else scores).argmax())
