"""Warnings about configs that are valid but cannot do what they ask, and notes on how to read a run's scores."""

from ttt_agents.learners.registry import LEARNERS
from ttt_agents.training.config import Config
from ttt_envs.game.game import seat_value
from ttt_envs.game.seats import SEATS
from ttt_envs.policies.named import NAMES, make_policy
from ttt_envs.scoring.exact.passes import worst_case
from ttt_envs.scoring.exact.tables import PolicyTable


def config_warnings(config: Config) -> list[str]:
    game, found = config.game, []
    if not config.exploring_starts:
        found += [
            f"These settings teach the {SEATS[side]} seat nothing: in {game} that seat loses every game to these "
            "opponents, whatever it plays. Add noise, exploring_starts or the opponent 'self'."
            for side in config.sides
            if seat_value(game, side) < 0 and _always_beaten(config, side)
        ]
        if config.goal == "optimal":
            found.append("Without exploring_starts the learner rarely meets every position, as 'optimal' needs.")
    if config.goal == "certified" and all(seat_value(game, side) < 0 for side in config.sides):
        found.append(
            f"The {config.seat} seat of {game} is lost with best play, so no agent can be proved unbeatable there, "
            "and training will use all its steps. Set goal to optimal, which asks for a right move in every position."
        )
    return found


def notes_on_scores(config: Config) -> tuple[str, ...]:
    if config.algo in LEARNERS or not config.symmetries:
        return ()
    return (
        "These verdicts are about the saved policy, which turns each board to one form before it asks your learner. "
        "Your learner's policy() by itself may lose. To judge it as it is, train with symmetries: false.",
    )


def _always_beaten(config: Config, side: int) -> bool:
    """Whether every opponent is sure to beat a learner on `side`, so that all its games give the same reward."""
    if not config.opponents:
        return False
    for opponent in config.opponents:
        if opponent.noise or opponent.name not in NAMES:
            return False
        if opponent.name != "perfect":  # `perfect` always wins from a winning seat, so it needs no check
            table = PolicyTable.everywhere(make_policy(opponent.name, config.game), 1 - side)
            if worst_case(table.graph, table, 1 - side) < 1:
                return False
    return True
