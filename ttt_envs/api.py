"""The public ways to judge one policy in one seat."""

import warnings
from dataclasses import replace
from typing import Any

from ttt_envs.errors import chance, whole_number
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.layouts import LayoutChoice
from ttt_envs.game.seats import side_of
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.confirmation import Evidence, confirmed
from ttt_envs.scoring.layout_choice import as_players, as_policy, warn_if_misread
from ttt_envs.scoring.matches import Opponent
from ttt_envs.scoring.sampling import GAMES, HUNTS_PER_GAME, Estimate, hunt, sample_match
from ttt_envs.scoring.score import Evaluation, Score
from ttt_envs.scoring.tables import PolicyTable


def evaluate(
    policy: Any,
    game: Game | str = "normal",
    opponent: Any = None,
    seat: str = "second",
    noise: float = 0.0,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> Score:
    """The exact score over all possible games. A policy that rolls dice has none, and needs `estimate`.

    :param policy: anything that `as_policy` takes
    :param game: a `Game`, or a variant's name
    :param opponent: anything that `as_policy` takes; by default "paper" on 3x3 and "perfect" elsewhere
    :param seat: the policy's seat, "first" or "second"
    :param noise: the chance that an opponent's move is random
    :param layout: as in `as_policy`, for the policy and the opponent alike
    :param batched: as in `as_policy`, likewise
    """
    game, side, noise = as_game(game), side_of(seat), chance("noise", noise)
    policy, opponent = as_players(policy, opponent, game, layout, batched)
    table, basis = confirmed(policy, side)
    score = Evaluation(table).score(Opponent.of(opponent, 1 - side, noise))
    _warn_if_cut_short(policy, basis)
    warn_if_misread(*([opponent] if score.certified else [policy, opponent]))
    return score


def refute(
    policy: Any,
    game: Game | str = "normal",
    seat: str = "second",
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> list[int] | None:
    """A shortest game that the policy might play and that ends below its seat's value, or None.

    It gives `evaluate`'s refutation, but asks only about the positions that the policy can reach.

    :param policy: anything that `as_policy` takes
    :param game: a `Game`, or a variant's name
    :param seat: the policy's seat, "first" or "second"
    :param layout: as in `as_policy`
    :param batched: as in `as_policy`
    """
    policy = as_policy(policy, game, batched=batched, layout=layout)
    table, basis = confirmed(policy, side_of(seat), PolicyTable.reachable)
    _warn_if_cut_short(policy, basis)
    if table.refutation:
        warn_if_misread(policy)
    return table.refutation


def estimate(
    policy: Any,
    game: Game | str = "normal",
    opponent: Any = None,
    seat: str = "second",
    noise: float = 0.0,
    games: int = GAMES,
    seed: int | None = None,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> Estimate:
    """The figures of real games, for a policy that rolls dice, and a hunt for a game that beats it.

    :param policy: anything that `as_policy` takes
    :param game: a `Game`, or a variant's name
    :param opponent: anything that `as_policy` takes; by default "paper" on 3x3 and "perfect" elsewhere
    :param seat: the policy's seat, "first" or "second"
    :param noise: the chance that an opponent's move is random
    :param games: how many to play against the opponent; the hunt plays up to four times as many more
    :param seed: repeats the games. It also seeds the global generators of Python, numpy and torch meanwhile
    :param layout: as in `as_policy`, for the policy and the opponent alike
    :param batched: as in `as_policy`, likewise
    """
    game, side, noise = as_game(game), side_of(seat), chance("noise", noise)
    games, seed = whole_number("games", games, 1), None if seed is None else whole_number("seed", seed, 0)
    policy, opponent = as_players(policy, opponent, game, layout, batched)
    figures = sample_match(policy, side, opponent, noise, games, seed)
    warn_if_misread(policy, opponent)
    return replace(figures, refutation=figures.refutation or hunt(policy, side, HUNTS_PER_GAME * games, seed))


def _warn_if_cut_short(policy: GamePolicy, basis: Evidence | None) -> None:
    if basis is not None and basis.cut_short:
        warnings.warn(f"Policy {policy.name} is certified. {basis}", stacklevel=3)
