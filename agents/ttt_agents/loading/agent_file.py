"""An agent in the form of the template: a Python file that defines `move`, and sets `LAYOUT` to what `move` reads."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

from ttt_agents.loading.user_code import attribute_of, import_code, names_defined_in
from ttt_envs.adapters.agents import as_policy
from ttt_envs.adapters.functions.parameters import is_mark, signature_of
from ttt_envs.adapters.options import Options
from ttt_envs.adapters.sample_positions import PATIENCE, sample_positions
from ttt_envs.adapters.time_limit import OutOfTime, time_limit
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import LIST_OF_LAYOUTS
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.black_box.copies import copy_if_possible

MOVE = "move"
_TRIAL_BOARDS = 5  # one board's answer, such as (row, col) or a chance for each cell, cannot pass for this many answers


@dataclass(frozen=True)
class AgentFile:
    """What a user's file defines.

    :param place: the file or the module, as the user named it
    :param move: the file's `move`
    :param layout: the file's `LAYOUT`, not yet checked, or None if the file sets none
    :param names_move: whether the user wrote `agent.py:move`, and not just `agent.py`
    """

    place: str
    move: Any
    layout: Any
    names_move: bool

    @classmethod
    def read(cls, place: str, names_move: bool) -> Self:
        """Run the file, and take its `move` and its `LAYOUT`."""
        module = import_code(place, MOVE)
        if not names_move and not hasattr(module, MOVE):
            raise _has_no_move(place, names_defined_in(module))
        return cls(place, attribute_of(module, place, MOVE), getattr(module, "LAYOUT", None), names_move)

    def policy(self, game: Game, options: Options) -> GamePolicy:
        """`move` as a policy. A layout in `options` takes priority over the file's own.

        `agent.py:move` also names a model, or a function of a batch of planes, whose file may have a `LAYOUT` for some
        other purpose. So with that spelling, a `move` that plays without a layout is given none.
        """
        if options.layout is None and self.layout is None and not self.names_move and _takes_a_mark(self.move):
            raise InputError(
                f"{self.place} does not say in which form {MOVE} reads a board.",
                f'If the board is a list of "X", "O" and " ", add the line LAYOUT = "xo".\n{LIST_OF_LAYOUTS}',
            )
        if options.layout is not None or self.layout is None:
            return as_policy(self.move, game, options)
        try:
            in_own_layout = replace(options, layout=self.layout)
        except InputError:
            in_own_layout = None
        if self.names_move and (policy := self._without_layout(game, options)):
            if in_own_layout and (named := in_own_layout.named_layout) and named.name != policy.layout:
                warnings.warn(
                    f"{self.place}:{MOVE} plays in the layout {policy.layout}, although its file sets LAYOUT to "
                    f"{named.name}. To use LAYOUT, add --layout {named.name} (layout= in Python).",
                    stacklevel=2,
                )
            return policy
        if in_own_layout is None:
            raise InputError(
                f"{self.place} sets LAYOUT = {self.layout!r:.60}, which is not a layout.",
                f"Set LAYOUT to the form in which {MOVE} reads a board.\n{LIST_OF_LAYOUTS}",
            )
        return as_policy(self.move, game, in_own_layout)

    def _without_layout(self, game: Game, options: Options) -> GamePolicy | None:
        """`move` as a policy with no layout, if a copy of that policy answers a few boards, and otherwise None."""
        if _takes_a_mark(self.move):
            return None
        turns = sample_positions(game, late=True)[0][:_TRIAL_BOARDS]
        try:
            policy = as_policy(self.move, game, options)
            copy = copy_if_possible(policy, self.move)
            with time_limit(PATIENCE):  # a search for an empty cell never ends on a board of the wrong kind
                copy.probabilities(turns.keys, turns.move_lists)
        except (InputError, OutOfTime):
            return None
        return policy


def _takes_a_mark(move: Any) -> bool:
    """Whether `move` begins as the template's `move(board, player)` does. Such a function needs its layout."""
    signature = signature_of(move) if callable(move) else None
    return signature is not None and any(map(is_mark, list(signature.parameters)[1:2]))


def _has_no_move(place: str, defined: list[str]) -> InputError:
    cause = f"{place} has no function named {MOVE}."
    if not defined:
        return InputError(cause, f"Add {MOVE}(board, player), which returns the number of the cell to take.")
    return InputError(
        f"{cause} The file defines {', '.join(defined)}.",
        f"Rename the function that chooses a cell to {MOVE}, or give its name after a colon, as in "
        f"{place}:{defined[-1]}.",
    )
