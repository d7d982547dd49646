"""Signs that an agent was misread, as when it is given boards in the wrong layout, so its verdict may be false."""

from collections.abc import Sequence

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.graph import chunks
from ttt_envs.game.seats import SEATS
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.exact.tables import PolicyTable
from ttt_envs.scoring.seat import SeatResult


def refuse_if_misread(policy: GamePolicy, results: Sequence[SeatResult], opponents: Sequence[GamePolicy]) -> None:
    """Raises an InputError in place of a refutation, or of figures, that may come from misreading an agent.

    A certificate needs no such care, because a misread agent does not play perfectly by chance.
    """
    refuted = [result.side for result in results if result.refutation]
    other_sides = [1 - result.side for result in results]
    for doubt in filter(None, [policy.doubt(refuted), *(opponent.doubt(other_sides) for opponent in opponents)]):
        raise InputError(doubt)


def habits_of(results: Sequence[SeatResult]) -> list[str]:
    """A warning for each agent in these seats that ignores the board."""
    by_agent: dict[GamePolicy, list[SeatResult]] = {}
    for result in results:
        by_agent.setdefault(result.policy, []).append(result)
    return list(filter(None, (_plays_blindly(agent, seats) for agent, seats in by_agent.items())))


def _plays_blindly(policy: GamePolicy, results: list[SeatResult]) -> str:
    """A warning if the agent ignores the board, as it does when its table's keys never match or its weights are 0.

    A built-in policy or a saved run cannot be misread, so it gets no warning.
    """
    if policy.traits.immutable:
        return ""
    refuted = {SEATS[each.side]: each.table for each in results if each.refutation and each.table}
    for end, index in (("first", 0), ("last", -1)):
        if seats := [seat for seat, table in refuted.items() if _always_takes(index, table)]:
            where = f" as {seats[0]} player" if len(seats) == 1 else ""
            habit = f"always takes the {end} empty cell{where}"
            advice = "If that is not intended, it may misread the board, or its table or weights may not be loaded."
            return f"{policy.name} {habit}. {advice}"
    return ""


def _always_takes(index: int, table: PolicyTable) -> bool:
    """Whether the policy always plays the empty cell at this `index` among them: 0 for the first, -1 for the last."""
    for turns in chunks(table.reached):
        masks = table.graph.rules.masks(table.keys(turns))
        cells = masks.argmax(axis=1) if index == 0 else masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)
        if (table.at(turns)[np.arange(len(turns)), cells] < 1).any():
            return False
    return True
