"""Making sure that a table of answers is how a policy really plays, before a verdict rests on that table.

A user's code is a black box. It may move at random, perhaps rarely, or answer a batch otherwise than one board.
A certificate therefore needs every reachable position asked alone and many times. A refutation needs
only a spot check: its own game, and a sample of the other positions. So the table's refutation is found
first, and decides how many questions follow.
"""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ttt_envs.errors import NotExactError
from ttt_envs.game.console import say, tracked
from ttt_envs.game.history import History
from ttt_envs.game.position import key_of
from ttt_envs.game.rules import Array, ply
from ttt_envs.game.seats import SEATS
from ttt_envs.game.turns import MoveLists, Turns
from ttt_envs.policies.global_state import generator_states
from ttt_envs.policies.protocol import GamePolicy, as_probabilities
from ttt_envs.scoring.exact.tables import PolicyTable

Tabulate = Callable[[GamePolicy, int], PolicyTable]

TIMES = 64  # a move that comes one time in 4 then goes unseen once in 10^8 tries
_LEAST_QUESTIONS = 24_000  # a random move that comes one time in 1,000 then goes unseen once in 10^5 tries or more
SECONDS = 10.0  # for the repeated questions in one seat
_EFFORT_IF_SUSPECT = 4  # a policy that drew from a global generator gets this many times the questions and time
_SPOT_QUESTIONS = 200
_TIMED_TURN = 1  # the policy's second, counted from 0: its first may be a long search, or may fill a cache
_LONG_WAIT = 600.0  # seconds
_ROUNDING = 1e-4  # a network's probabilities differ this little between batch sizes


@dataclass(frozen=True)
class Evidence:
    """What a certificate rests on."""

    positions: int
    times: int  # how often each position was asked alone; 0 for a network of plain layers
    cut_short: bool = False
    drew_numbers: bool = False
    remembers: bool = False

    def __str__(self) -> str:
        places = f"{self.positions:,} {'move sequences' if self.remembers else 'positions'}"
        if not self.times:
            return (
                f"The network has no random layer, so it was asked once about each of the {places} that it can reach."
            )
        times = "once" if self.times == 1 else f"{self.times:,} times"
        words = f"The agent was asked about each of {places} {times}"
        if self.cut_short:
            words += ", fewer than usual because it is slow, so a rare random move could have gone unseen"
        if self.drew_numbers:
            words += ". It draws random numbers, but they never changed a move"
        return f"{words}."


class InconsistentError(NotExactError):
    """A policy answered one position in two ways."""

    one_at_a_time = False  # both answers were given for a lone position, so that no batch is to blame
    is_reachable = True  # some opponent can bring the policy to that position


def confirmed(
    policy: GamePolicy,
    side: int,
    tabulate: Tabulate = PolicyTable.everywhere,
    *,
    certifying: bool = True,
    repeat: bool = True,
) -> tuple[PolicyTable, Evidence | None]:
    """The table of how `policy` plays, with the evidence for a user's certificate. NotExactError if answers vary.

    :param tabulate: gathers the answers, in every position or in the reachable ones
    :param certifying: whether a certificate may be given. An opponent needs none, so it is asked fewer questions
    :param repeat: whether to repeat the questions. A policy already shown consistent needs only one round
    """
    if policy.traits.immutable or policy.traits.plain_network:
        table = tabulate(policy, side)
        gets_evidence = not policy.traits.immutable and certifying and table.verdict.certified
        return table, Evidence(len(table.reached), 0, remembers=policy.traits.remembers) if gets_evidence else None
    generators = generator_states()
    if not policy.traits.batched:
        _look_for_dice_early(policy, side)
    table = tabulate(policy, side)
    drew_numbers = generator_states() != generators
    _spot_check(table, table.refutation if certifying else None)
    if certifying and table.verdict.certified:
        effort = (_EFFORT_IF_SUSPECT if drew_numbers else 1) if repeat else 0
        return table, _ask_repeatedly(table, effort, drew_numbers)
    if drew_numbers and repeat:
        _ask_repeatedly(table, 1, drew_numbers)
    return table, None


def _spot_check(table: PolicyTable, refutation: list[int] | None) -> None:
    """Asks a sample of the positions again in another order, and the turns of a refutation many times and alone."""
    questions = min(len(table.nodes), _SPOT_QUESTIONS)
    critical = table.turns_in(refutation or [])
    repeats = np.tile(critical, questions // (3 * len(critical) or 1))
    sample = np.linspace(len(table.nodes) - 1, 0, max(1, questions - len(repeats) - 12), endpoint=False).astype(np.intp)
    _compare(table, np.concatenate([sample, repeats]), table.policy.answer, not table.policy.traits.batched)
    if table.policy.traits.batched:
        _compare(
            table,
            np.concatenate([sample[len(sample) // 2 :: len(sample) // 4 + 1], critical]),
            table.policy.answer_singly,
            False,
        )


def _ask_repeatedly(table: PolicyTable, effort: int, drew_numbers: bool) -> Evidence:
    turns, rng = table.reached, np.random.default_rng(0)
    with_a_choice = max(1, int(np.count_nonzero(ply(table.keys(turns)) < table.policy.game.cells - 1)))
    usual = table.policy.traits.repeats or max(TIMES, math.ceil(_LEAST_QUESTIONS / with_a_choice))
    deadline = time.perf_counter() + effort * SECONDS
    times = 0 if table.policy.traits.batched else 1  # a table that was filled one position at a time counts as a round
    rounds = range(max(1, effort * usual - times))
    for _ in tracked(rounds, f"Confirming {table.policy.name}", len(rounds), effort > 0):
        _compare(table, rng.permutation(turns), table.policy.answer_singly, times > 0)
        times += 1
        if time.perf_counter() > deadline:
            break
    return Evidence(len(turns), times, effort > 0 and times < usual, drew_numbers, table.policy.traits.remembers)


def _compare(table: PolicyTable, turns: Array, ask: Callable[[Array, MoveLists], Array], one_at_a_time: bool) -> None:
    keys, move_lists = table.keys(turns), table.move_lists(turns)
    differs = _differences(table.at(turns), as_probabilities(ask(keys, move_lists), table.policy.game.cells))
    if differs.any():
        reachable = differs & np.isin(turns, table.reached)
        row = int((reachable if reachable.any() else differs).argmax())
        error = _inconsistent(table.policy, Turns.at(table.policy.game, keys, move_lists), row, one_at_a_time)
        error.is_reachable = bool(reachable.any())
        raise error


def _differences(earlier: Array, later: Array) -> Array:
    """For each row of probabilities, whether it changed by more than rounding, or allows a new move."""
    return np.asarray(((abs(later - earlier) > _ROUNDING) | ((later > 0) & (earlier == 0))).any(axis=1))


def _inconsistent(policy: GamePolicy, turns: Turns, row: int, one_at_a_time: bool) -> InconsistentError:
    place = turns.describe(row, policy.traits.marks)
    other_cause = "" if one_at_a_time else ", or depend on the rest of a batch, as in a network in training mode"
    error = InconsistentError(
        f"{policy.name} answered {place} in two ways, so its moves are partly random{other_cause}."
    )
    error.one_at_a_time = one_at_a_time
    return error


def _look_for_dice_early(policy: GamePolicy, side: int) -> None:
    """Plays one game, repeating each question. Randomness seen here spares a slow search all the other positions."""
    history, rng = History(policy.game.position()), np.random.default_rng(0)
    while not history.over:
        if history.position.to_move - 1 != side:
            history = history.after(int(rng.choice(history.position.legal_moves)))
            continue
        times = 4 if history.moves else 1  # the empty board is by far the dearest for a search
        keys = np.full(times, key_of(history.position))
        move_lists = [history.moves] * times if policy.traits.remembers else None
        start = time.perf_counter()
        answers = policy.probabilities(keys, move_lists)
        if len(history.moves) // 2 == _TIMED_TURN:
            _warn_if_slow(policy, side, (time.perf_counter() - start) / times)
        if _differences(answers[:1], answers).any():
            raise _inconsistent(policy, Turns.at(policy.game, keys, move_lists), 0, one_at_a_time=True)
        history = history.after(int(answers[0].argmax()))


def _warn_if_slow(policy: GamePolicy, side: int, seconds_per_move: float) -> None:
    """A progress bar shows only in a terminal, so a long wait is also announced in words."""
    cells, shared_marks = policy.game.cells, policy.game.rules.variant.shared_marks
    boards = sum(
        math.comb(cells, marks) * (1 if shared_marks else math.comb(marks, marks // 2))
        for marks in range(side, cells, 2)
    )
    seconds = boards * seconds_per_move
    if seconds > _LONG_WAIT:
        wait = f"{seconds / 3600:,.0f} hours" if seconds > 7200 else f"{seconds / 60:.0f} minutes"
        say(
            f"{policy.name} takes about {seconds_per_move:.2g} s a move, so an exact verdict as {SEATS[side]} player "
            f"may take up to {wait}. For a quicker result, play a few games with ttt_envs.estimate(..., games=10).",
            sys.stderr,
        )
