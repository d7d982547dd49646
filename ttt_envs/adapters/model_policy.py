"""Policies that play from a score for each cell, as networks and tables do."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from ttt_envs.adapters.agent_policy import AgentPolicy, as_code, turn_after
from ttt_envs.adapters.answers import BadReplyError
from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.game.layouts import Layout
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.global_state import prints_to_stderr
from ttt_envs.policies.protocol import Traits, row_sums, uniform, with_noise

Scores = Callable[[Turns], Array]  # a logit or a value for each cell of each turn

FLOAT32_ROUNDING = 1e-5  # a generous bound on the relative change in a float32 score between batches of different sizes


class LearnedPolicy(AgentPolicy):
    """A trained model. It can sample its moves, and it warns if it may have been given the wrong layout."""

    # `as_policy` sets this function if the layout was only assumed. Given the policy and some sides, the function
    # returns a warning if another layout plays better there.
    doubt_about_layout: Callable[["LearnedPolicy", Sequence[int]], str] | None = None

    def __init__(self, game: Game, name: str, traits: Traits, layout: Layout | None, caution: str = "") -> None:
        """`layout` is None for a saved policy. `caution` is the warning to give if no better layout is found."""
        super().__init__(game, name, replace(traits, layout=layout.name if layout else None))
        self._layout, self._caution = layout, caution

    def sampling(self) -> Self:
        return self.with_traits(samples=True)

    def doubt(self, sides: Sequence[int]) -> str:
        if not sides:
            return ""
        if self.doubt_about_layout and (warning := self.doubt_about_layout(self, sides)):
            return warning
        return self._caution

    def call_at(self, history: History, cell: int) -> str:
        if self._layout is None:
            return ""
        with prints_to_stderr():  # the layout may be the user's own function
            (board,) = self._layout.boards(turn_after(history))
        return f"{self.name} was handed {as_code(board)} and chose {cell}"

    def _question(self, turn: Turns) -> str:
        return "" if self._layout is None else f"on the board {as_code(self._layout.boards(turn)[0])}"


class ModelPolicy(LearnedPolicy):
    """A model that is played from its `scores`.

    `exploration` gives the current epsilon of a model whose scores are action values, as a DQN's are; without it the
    scores are logits. `rounding` is the relative error of the model's float type.
    """

    def __init__(
        self,
        game: Game,
        name: str,
        scores: Scores,
        traits: Traits,
        *,
        exploration: Callable[[], float] | None = None,
        layout: Layout | None = None,
        rounding: float = FLOAT32_ROUNDING,
        caution: str = "",
    ) -> None:
        super().__init__(game, name, traits, layout, caution)
        self._scores, self._exploration, self._rounding = scores, exploration, rounding

    def _reply(self, turns: Turns) -> Array:
        if self.samples and self._exploration is None:  # the scores are logits
            scores = self._allowed_scores(turns)
            top = scores.max(axis=1, keepdims=True)
            _refuse_if_any(~np.isfinite(top))
            return uniform(np.exp(scores.astype(np.float64) - top))
        best: Array = self._decisive_scores(turns).argmax(axis=1)
        if self._exploration is None or not self.samples:
            return best
        allowed = turns.masks if self.masked else np.ones_like(turns.masks)
        return with_noise(np.eye(self.game.cells)[best], allowed, self._exploration())

    def _decisive_scores(self, turns: Turns) -> Array:
        """Scores whose argmax is the same as if each board had been asked alone. Near ties are asked again, alone."""
        scores = self._allowed_scores(turns)
        top = scores[np.arange(len(scores)), scores.argmax(axis=1)]
        _refuse_if_any(np.isnan(top))  # argmax picks a NaN if a row has one, so no NaN is missed
        if len(turns) > 1:
            for row in self._close_calls(scores, top):
                scores[row] = self._allowed_scores(turns[row : row + 1])[0]
        return scores

    def _allowed_scores(self, turns: Turns) -> Array:
        scores = self._scores(turns)
        if not self.masked:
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
        if not self._rounding or not size.any():
            return np.zeros(0, dtype=np.intp)
        margin = self._rounding * (size + size.mean())
        rivals = row_sums((scores >= (top - margin)[:, None]).view(np.int8))
        return np.flatnonzero((rivals > 1) & (size > 0))


def _refuse_if_any(broken: Array) -> None:
    if broken.any():
        raise BadReplyError(
            "gave NaN or infinity", "The network's weights may have diverged in training.", int(broken.argmax())
        )
