"""Exact checks of a policy while it learns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from ttt_envs.game.game import Game
from ttt_envs.game.graph import is_large
from ttt_envs.game.seats import SEATS
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.exact.matches import Opponent, match
from ttt_envs.scoring.exact.tables import PolicyTable
from ttt_envs.scoring.judge import judge_exactly
from ttt_envs.scoring.verdicts import all_certified

GOALS = ("certified", "optimal")


def steps_between_studies(positions: int) -> int:
    """How many steps to train after a network was asked about so many positions, so that asking costs little time.

    The rule counts positions and does not read the clock, so that a seed reproduces its run.
    """
    return 3 * positions // 2


@dataclass(frozen=True)
class Check:
    """The exact figures of a policy at one moment of training.

    The *judged* seats are those in which the policy is trained. A figure that names no seat is their mean.

    >>> import ttt_agents
    >>> checks = []
    >>> run = ttt_agents.train({"variant": "notakto", "algo": "tabular"}, on_check=checks.append)
    >>> checks[0].steps, checks[-1].certified, checks[-1].losing_positions
    (0, True, 0)

    :param steps: the learner's moves so far
    :param certified: whether no judged seat can be refuted. A seat that is lost with best play is left out
    :param exploitability: as in `ttt_envs.Score`
    :param optimal_move_rate: as in `ttt_envs.Score`; None past 500,000 positions, unless the goal is "optimal"
    :param expected_return: the return against the checks' opponent, which on 3x3 is by default the paper's player
    :param return_first: that return in the first seat, or None if the seat is not judged
    :param return_second: that return in the second seat, or None
    :param exploitability_first: the exploitability in the first seat, or None
    :param exploitability_second: the exploitability in the second seat, or None
    :param losing_positions: how many positions the policy can reach in which it plays a losing move, summed over the
        judged seats. The count is 0 exactly at a certificate, and None if no judged seat can be certified
    :param return_against_perfect: the return against the opponent "perfect", which weighs a mistake by how often good
        play meets it. In Notakto the seats are worth +1 and -1, so their mean is at best 0

    The *best* check of a run is a certified one if there is any, and then the one with the least exploitability. Under
    the goal "optimal", the rate of optimal moves ranks before exploitability. A tie goes to fewer losing positions
    or, if there is no such count, to the larger return. Any remaining tie goes to the later check.
    """

    # The policy is kept apart from the fields, so that `asdict` and `vars` give only figures, ready to be logged.
    __slots__ = ("__dict__", "__weakref__", "_policy")

    steps: int
    certified: bool
    exploitability: float
    optimal_move_rate: float | None
    expected_return: float
    return_first: float | None = None
    return_second: float | None = None
    exploitability_first: float | None = None
    exploitability_second: float | None = None
    losing_positions: int | None = None
    # This field is left out of comparisons, because a check that an earlier release pickled lacks it.
    return_against_perfect: float | None = field(default=None, compare=False)

    @property
    def policy(self) -> GamePolicy | None:
        """The judged policy, which further training does not change. Only a check given to `on_check` has one."""
        return getattr(self, "_policy", None)

    def _with_policy(self, policy: GamePolicy) -> "Check":
        check = replace(self)
        object.__setattr__(check, "_policy", policy)  # the class is frozen
        return check

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the figures without the policy."""
        return vars(self)

    def meets(self, goal: str | None) -> bool:
        return {"certified": self.certified, "optimal": self.optimal_move_rate == 1}.get(goal or "", False)


@dataclass
class Checker:
    """Knows when a check is due, makes it, and keeps the best. With `every` None, checks take a small share of time."""

    game: Game
    sides: tuple[int, ...]
    opponent: GamePolicy
    goal: str | None
    every: int | None
    due: int = 0
    best: Check | None = None

    @property
    def reached_goal(self) -> bool:
        return self.best is not None and self.best.meets(self.goal)

    def check(self, policy: GamePolicy, steps: int) -> Check:
        """Scores the policy now. The new check becomes `best`, unless an earlier check ranks higher."""
        everywhere = self.goal == "optimal" or not is_large(self.game.rules)
        seats = {SEATS[side]: judge_exactly(policy, side, complete=everywhere) for side in self.sides}
        returns = {seat: _expected_return(each.exact_table, self.opponent) for seat, each in seats.items()}
        perfect = make_policy("perfect", self.game)
        if self.opponent is perfect:  # the default on larger boards, where a second pass would take long
            against_perfect = fmean(returns.values())
        else:
            against_perfect = fmean(_expected_return(each.exact_table, perfect) for each in seats.values())
        losing = [each.losing_positions for each in seats.values() if each.losing_positions is not None]
        check = Check(
            steps=steps,
            certified=all_certified(seats.values()),
            exploitability=fmean(each.exploitability for each in seats.values()),
            optimal_move_rate=fmean(each.optimal_move_rate or 0 for each in seats.values()) if everywhere else None,
            expected_return=fmean(returns.values()),
            losing_positions=sum(losing) if losing else None,
            return_against_perfect=against_perfect,
            **{f"return_{seat}": figure for seat, figure in returns.items()},
            **{f"exploitability_{seat}": each.exploitability for seat, each in seats.items()},
        )
        self.due = steps + (
            self.every or steps_between_studies(sum(len(each.exact_table.nodes) for each in seats.values()))
        )
        if self.best is None or rank(vars(check), self.goal) >= rank(vars(self.best), self.goal):
            self.best = check
        return check


def _expected_return(table: PolicyTable, opponent: GamePolicy) -> float:
    side = 1 - table.side
    # An opponent with no hidden randomness or memory is asked only about the games that arise.
    is_known = (opponent.traits.immutable or opponent.traits.plain_network) and not opponent.traits.remembers
    rival = Opponent(opponent, side) if is_known else judge_exactly(opponent, side, complete=False).as_opponent()
    return match(table, rival).expected_return


def rank(figures: Mapping[str, Any], goal: str | None) -> tuple[float, ...]:
    """A sort key for checks: the best has the largest, and the latest wins a tie. `figures` are a check's fields.

    A greedy policy's exploitability takes few values, so the count of losing positions settles most ties. A seat that
    is lost with best play has no such count, so there the return settles ties, and then the share of right moves.
    """

    def figure(name: str, otherwise: float) -> float:
        return otherwise if figures.get(name) is None else float(figures[name])

    rate = figure("optimal_move_rate", 0)
    standing = figure("certified", 0), rate if goal == "optimal" else 0, -figure("exploitability", math.inf)
    if figures.get("losing_positions") is not None:
        return *standing, -figure("losing_positions", 0)
    return *standing, -math.inf, round(figure("expected_return", 0), 9), rate
