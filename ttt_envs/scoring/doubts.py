"""Signs that a verdict may be about our reading of an agent, and not about the agent."""

from functools import cache

from ttt_envs.game.game import Game
from ttt_envs.game.graph import chunks, is_large
from ttt_envs.game.seats import SEATS
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.judge import Judgement
from ttt_envs.scoring.matches import Opponent, match
from ttt_envs.scoring.sampling import GAMES, Estimate, sample_match
from ttt_envs.scoring.tables import PolicyTable

_TRIAL_GAMES = 300


def doubts_about(policy: GamePolicy, judgements: dict[int, Judgement]) -> list[str]:
    """Warnings, from the policy's judgements by side."""
    unproved: dict[GamePolicy, dict[int, Judgement]] = {policy.in_seat(side): {} for side in judgements}
    for side, judgement in judgements.items():
        if not judgement.verdict.certified:
            unproved[policy.in_seat(side)][side] = judgement
    doubts = (player.doubt(list(seats)) or _plays_blindly(player, seats) for player, seats in unproved.items())
    return list(filter(None, doubts))


def _plays_blindly(policy: GamePolicy, judgements: dict[int, Judgement]) -> str:
    """As an agent does whose keys never match, or whose weights were never loaded. Ours are never misread."""
    refuted = {side: each for side, each in judgements.items() if each.verdict.refutation and not policy.immutable}
    for habit, shows in (
        ("always takes the first empty cell", _takes_first_empty_cell),
        ("does no better than random play", _is_no_better_than_random),
    ):
        if seats := [SEATS[side] for side, judgement in refuted.items() if shows(judgement, side)]:
            where = f" as {seats[0]} player" if len(seats) == 1 else ""
            return f"{policy.name} {habit}{where}. If it should play well, it may be misread or not loaded."
    return ""


def _takes_first_empty_cell(judgement: Judgement, side: int) -> bool:
    if judgement.evaluation is None:
        return False
    table = judgement.evaluation.table
    for turns in chunks(table.reached):
        first_empty = table.graph.rules.masks(table.keys(turns)).argmax(axis=1)
        if (table.at(turns)[range(len(turns)), first_empty] < 1).any():
            return False
    return True


def _is_no_better_than_random(judgement: Judgement, side: int) -> bool:
    game = judgement.policy.game
    random_play = make_policy("random", game)
    if judgement.evaluation is not None:
        games = match(judgement.evaluation.table, Opponent.of(random_play, 1 - side))
        return games.expected_return <= _return_of_random_play(game, side) + 1e-9
    played: Estimate | None = judgement.estimates.get("random")
    if played is None and all(each.games >= GAMES for each in judgement.estimates.values()):  # so it is not slow
        played = sample_match(judgement.policy, side, random_play, 0.0, _TRIAL_GAMES, seed=0)
    return (
        played is not None and played.games >= _TRIAL_GAMES and played.interval[0] <= _return_of_random_play(game, side)
    )


@cache
def _return_of_random_play(game: Game, side: int) -> float:
    """Against itself. On a large board a sample is near enough, and spares a pass over every position."""
    random_play = make_policy("random", game)
    if is_large(game.rules):
        return sample_match(random_play, side, random_play, 0.0, _TRIAL_GAMES, seed=0).expected_return
    return match(PolicyTable.everywhere(random_play, side), Opponent.of(random_play, 1 - side)).expected_return
