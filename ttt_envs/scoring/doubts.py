"""Signs that a verdict may be about our reading of an agent, and not about the agent."""

import numpy as np

from ttt_envs.game.graph import chunks
from ttt_envs.game.seats import SEATS
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.exact.tables import PolicyTable
from ttt_envs.scoring.judge import Judgement


def doubts_about(policy: GamePolicy, judgements: dict[int, Judgement]) -> list[str]:
    """Warnings that the agent may have been misread. A certified seat raises none, since its play is right."""
    unproved: dict[GamePolicy, dict[int, Judgement]] = {policy.in_seat(side): {} for side in judgements}
    for side, judgement in judgements.items():
        if not judgement.verdict.certified:
            unproved[policy.in_seat(side)][side] = judgement
    doubts = (player.doubt(list(seats)) or _plays_blindly(player, seats) for player, seats in unproved.items())
    return list(filter(None, doubts))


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
