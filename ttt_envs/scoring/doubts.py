"""Signs that a verdict may be about our reading of an agent, and not about the agent."""

from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.judge import Judgement


def doubts_about(policy: GamePolicy, judgements: dict[int, Judgement]) -> list[str]:
    """Warnings, from the policy's judgements by side. A certificate leaves no doubt about its seat."""
    unproved: dict[GamePolicy, list[int]] = {}
    for side, judgement in judgements.items():
        if not judgement.verdict.certified:
            unproved.setdefault(policy.in_seat(side), []).append(side)
    return [doubt for player, sides in unproved.items() if (doubt := player.doubt(sides))]
