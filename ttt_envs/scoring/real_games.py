"""Estimates for a seat that has been judged, from real games of its copies."""

import math
from dataclasses import replace

from ttt_envs.scoring.sampling import Estimate, sample_match
from ttt_envs.scoring.seat import SeatResult


def estimate_between(
    own: SeatResult, rival: SeatResult, noise: float, games: int, seed: int | None, seconds: float = math.inf
) -> Estimate:
    """The figures of `own` against `rival`. A game that refutes `own` becomes its refutation, if it had none."""

    def play() -> Estimate:
        players = own.for_real_games(seed), rival.for_real_games(None if seed is None else seed + 1)
        return sample_match(players[0], own.side, players[1], noise, games, seed, seconds)

    estimate = play()
    if estimate.refutation and not own.refutation and own.policy.traits.may_change and not own.needs_new_copies:
        own.needs_new_copies = True  # one copy played all those games, and only a game from a fresh start can refute
        estimate = play()
    if estimate.refutation and not own.refutation:
        own.refutation, own.evidence = estimate.refutation, ""
    return replace(estimate, refutation=estimate.refutation or own.refutation)
