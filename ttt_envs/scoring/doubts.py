"""Signs that a verdict may be about our reading of an agent, and not about the agent."""

from collections.abc import Sequence

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.graph import chunks
from ttt_envs.game.seats import SEATS
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.exact.tables import PolicyTable
from ttt_envs.scoring.judge import Judgement


def refuse_if_misread(policy: GamePolicy, judgements: dict[int, Judgement], opponents: Sequence[GamePolicy]) -> None:
    """Raises an InputError in place of a refutation, or of figures, that may come from misreading an agent.

    A certificate needs no such care, because a misread agent does not play perfectly by chance.
    """
    refuted = [side for side, judgement in judgements.items() if judgement.verdict.refutation]
    other_sides = [1 - side for side in judgements]
    for doubt in filter(None, [policy.doubt(refuted), *(opponent.doubt(other_sides) for opponent in opponents)]):
        raise InputError(doubt)


def habits_of(policy: GamePolicy, judgements: dict[int, Judgement]) -> list[str]:
    """A warning for each of the policy's players that ignores the board."""
    by_player: dict[GamePolicy, dict[int, Judgement]] = {}
    for side, judgement in judgements.items():
        by_player.setdefault(policy.in_seat(side), {})[side] = judgement
    return list(filter(None, (_plays_blindly(player, seats) for player, seats in by_player.items())))


def _plays_blindly(policy: GamePolicy, judgements: dict[int, Judgement]) -> str:
    """A warning if the agent ignores the board, as it does when its table's keys never match or its weights are 0.

    A built-in policy or a saved run cannot be misread, so it gets no warning.
    """
    if policy.traits.immutable:
        return ""
    refuted = {
        SEATS[side]: each.evaluation.table
        for side, each in judgements.items()
        if each.verdict.refutation and each.evaluation is not None
    }
    for end, place in (("first", 0), ("last", -1)):
        if seats := [seat for seat, table in refuted.items() if _always_takes(place, table)]:
            where = f" as {seats[0]} player" if len(seats) == 1 else ""
            habit = f"always takes the {end} empty cell{where}"
            advice = "If that is not intended, it may misread the board, or its table or weights may not be loaded."
            return f"{policy.name} {habit}. {advice}"
    return ""


def _always_takes(place: int, table: PolicyTable) -> bool:
    """Whether the policy always plays the empty cell at this `place` among them: 0 for the first, -1 for the last."""
    for turns in chunks(table.reached):
        masks = table.graph.rules.masks(table.keys(turns))
        cells = masks.argmax(axis=1) if place == 0 else masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)
        if (table.at(turns)[np.arange(len(turns)), cells] < 1).any():
            return False
    return True
