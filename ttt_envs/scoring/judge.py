"""`judge`, which gives each seat of a policy its one result. The verdicts come first, and the figures after them."""

import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ttt_envs.errors import InputError, NotExactError, PolicyError
from ttt_envs.game.seats import SEATS
from ttt_envs.game.turns import Turns
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy, as_probabilities
from ttt_envs.scoring.clock import Clock, OutOfTimeError
from ttt_envs.scoring.exact.explain import losing_move
from ttt_envs.scoring.exact.tables import PolicyTable
from ttt_envs.scoring.recorded import Recorded
from ttt_envs.scoring.seat import SeatResult
from ttt_envs.scoring.walk import ROUNDING, Walk

_SLICE_SECONDS = 0.25  # the seats take turns, so that a slow one cannot use up the other's time
_SPOT_CHECKS = 8


def judge(
    policy: GamePolicy, sides: Sequence[int], clock: Clock, *, complete: bool = False, hunts: bool = True, seed: int = 0
) -> list[SeatResult]:
    """The result of a policy on each of the sides. After Ctrl-C, each holds what was known by then.

    :param clock: limits the time, and records a Ctrl-C
    :param complete: whether to ask about every position of a seat. A verdict needs only the reachable ones
    :param hunts: whether to look for a refutation of an agent that can have no exact figures
    :param seed: decides the throws of an agent's dice
    """
    results = {side: known for side in sides if (known := _without_a_walk(policy.in_seat(side), side, complete))}
    walks = {side: Walk(policy.in_seat(side), side, seed, hunts) for side in sides if side not in results}
    tables: dict[int, PolicyTable] = {}
    with clock.until_interrupted():
        tables |= {side: table for side, walk in walks.items() if (table := _refuted_in_batches(walk, clock))}
        _take_walks([walk for side, walk in walks.items() if side not in tables], clock)
    results |= {side: _result_of(walk, tables.get(side), clock) for side, walk in walks.items()}
    for side in walks if complete else ():
        _complete(results[side], clock)
    return [results[side] for side in sides]


def judge_exactly(policy: GamePolicy, side: int, complete: bool) -> SeatResult:
    """The result on one side, however long it takes. Raises an InputError if there are no exact figures."""
    clock = Clock.patient()
    [result] = judge(policy, [side], clock, complete=complete, hunts=False)
    clock.raise_if_interrupted()
    if result.gap is not None:
        raise result.gap
    return result


def judge_opponent(policy: GamePolicy, side: int, clock: Clock) -> SeatResult:
    """What must be known of an opponent, which is no verdict but its move in every position."""
    policy = policy.in_seat(side)
    if isinstance(policy, RulePolicy):  # it needs no table, which is large on a large board
        return SeatResult(policy, side, None, None)
    return judge(policy, [side], clock, complete=True, hunts=False)[0]


def _without_a_walk(policy: GamePolicy, side: int, complete: bool) -> SeatResult | None:
    """The result of a policy that is known to have neither state nor dice, so that its table is the truth."""
    if policy.traits.may_change:
        return None
    try:
        table = (PolicyTable.everywhere if complete else PolicyTable.reachable)(policy, side)
    except NotExactError:  # a recurrent network on a large board has too many games for a table
        return None
    result = SeatResult(policy, side, table.refutation, table)
    if policy.traits.plain_network and result.certified:
        extent = _extent(table)
        result.evidence = f"The network has no random layer, so it was asked once about the {extent} that it can reach."
    if (moves := table.refutation) and policy.layout:
        index = losing_move(policy.game, side, moves)
        result.losing_call = policy.call_at(moves[:index], moves[index], None)
    return result


def _refuted_in_batches(walk: Walk, clock: Clock) -> PolicyTable | None:
    """A shortcut for an agent that takes batches. Its table stands if it proves nothing, and real play agrees."""
    if not (walk.policy.traits.batched or walk.policy.traits.starts_over) or walk.obstacle:
        return None
    recorded = Recorded(walk, clock)
    has_changed = recorded.working_copy.watch()
    with suppress(InputError):  # the walk will meet any error again, if real play does
        table = PolicyTable.reachable(recorded, walk.side)
        if recorded.drew or (walk.value >= 0 and not table.refutation):
            return None
        # SB3's networks change when asked, as they keep their last distribution. Such a change must alter no answer.
        if has_changed():
            again = PolicyTable.reachable(recorded, walk.side)
            if not np.array_equal(again.graph.ids, table.graph.ids):
                return None
        some = np.linspace(0, len(table.nodes) - 1, _SPOT_CHECKS).astype(np.intp)
        alone = recorded.ask_anew(Turns.at(walk.game, table.keys(some), table.move_lists(some)), at_once=False)
        if not np.allclose(table.at(some), as_probabilities(alone, walk.game.cells), atol=ROUNDING):
            return None
        with walk.asker.dice.borrowed():
            return table if table.refutation is None or walk.replay(table.refutation) else None
    return None


def _take_walks(walks: list[Walk], clock: Clock) -> None:
    """Steps the walks in turn. One whose verdict is known goes on, for its figures, only after the others."""
    steps, spent = {walk: walk.steps() for walk in walks}, dict.fromkeys(walks, 0.0)

    def may_go_on(walk: Walk) -> bool:
        has_time = clock.allows_exact_figures() if walk.is_settled else clock.allows_walk(not walk.obstacle)
        return has_time and not walk.is_finished

    while open_walks := list(filter(may_go_on, walks)):
        walk = min(open_walks, key=lambda walk: (walk.is_settled, spent[walk]))
        start = time.perf_counter()
        with walk.asker.dice.borrowed():
            for _ in steps[walk]:
                if time.perf_counter() - start > _SLICE_SECONDS:
                    break
        spent[walk] += time.perf_counter() - start
        if clock.is_time_for_a_word:
            progress = (f"{each.positions:,} positions moving {SEATS[each.side]}" for each in walks)
            clock.say(f"{walk.policy.name} has answered {' and '.join(progress)}. Ctrl-C stops here.")


def _result_of(walk: Walk, table: PolicyTable | None, clock: Clock) -> SeatResult:
    policy, gap, notes = walk.policy, None, []
    if walk.obstacle:
        gap = NotExactError(walk.obstacle)
    elif table is None and not walk.is_finished:
        gap = NotExactError(f"The time was up before {policy.name} had answered in all its games.")
    elif table is None:
        try:
            table = PolicyTable.reachable(Recorded(walk, clock), walk.side)
        except NotExactError as too_many_games:
            gap = too_many_games
    if table and table.refutation and table.refutation != walk.refutation and clock.allows_exact_figures():
        with clock.until_interrupted(), walk.asker.dice.borrowed():
            walk.replay(table.refutation)  # this game is a shortest one
    if walk.has_memory and not policy.traits.remembers:
        notes.append("The agent has a memory, so each game began with a new copy of it, as it was handed over.")
    result = SeatResult(policy, walk.side, walk.refutation, table, gap, walk.losing_call, notes)
    result.needs_new_copies, result.was_asked = not walk.has_no_memory, bool(walk.turns or table)
    if result.certified and table:
        drew = " It draws random numbers, but they never changed a move." if any(t.draws for t in walk.turns) else ""
        result.evidence = f"The agent was followed through all the {_extent(table)} that it can reach.{drew}"
    elif not walk.is_settled and walk.turns:
        extent = f"{walk.positions:,} positions and {sum(turn.throws for turn in walk.turns):,} questions"
        rest = f", with at least {walk.turns_waiting:,} positions still to go" if walk.turns_waiting else ""
        result.evidence = f"The agent never erred in {extent}{rest}."
    return result


def _complete(result: SeatResult, clock: Clock) -> None:
    """Extends a result's table to the positions that the agent's own play never reaches, if it answers there."""
    if result.table is None or result.table.policy.traits.remembers:
        return
    recorded = result.table.policy
    result.gap = OutOfTimeError(recorded.name)  # this stands if Ctrl-C comes first
    with clock.until_interrupted():
        try:
            result.table, result.gap = PolicyTable.everywhere(recorded, result.side), None
        except (NotExactError, PolicyError) as failure:
            result.gap = failure


def _extent(table: PolicyTable) -> str:
    return f"{len(table.reached):,} {'move sequences' if table.policy.traits.remembers else 'positions'}"
