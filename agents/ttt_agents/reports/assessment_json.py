"""The record that `ttt evaluate --json` prints. docs/formats.md describes its fields."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ttt_envs.scoring.assessment import Assessment
from ttt_envs.scoring.exact.passes import Outcome
from ttt_envs.scoring.sampling import Estimate
from ttt_envs.scoring.score import score_row

_LISTS = ("policies", "scores", "estimates", "agreement", "noise_curves", "survival", "mistakes", "cross_table")


def as_json(assessments: Sequence[Assessment], crossed: list[list[Outcome | Estimate]]) -> dict[str, Any]:
    """The assessments as lists of flat rows. `crossed[i][j]` is the match in which policy i moves first against j."""
    record: dict[str, Any] = {name: [] for name in _LISTS}
    for each in assessments:
        policy, name = each.policy, each.policy.name
        record["policies"].append(_policy_row(each))
        for seat, result in each.seats.items():
            who = {"policy": name, "seat": seat}
            against = who | {"opponent": result.lead_opponent}
            for figures in filter(_has_figures, result.results.values()):
                row = score_row(figures, name, policy.game, each.request.noise)
                record["estimates" if isinstance(figures, Estimate) else "scores"].append(row)
            record["agreement"] += [who | asdict(row) for row in result.agreement]
            record["noise_curves"] += [against | asdict(point) for point in result.noise_curve]
            record["mistakes"] += [who | asdict(mistake) for mistake in result.mistakes]
            if result.longest_defence is not None:
                record["survival"].append(
                    against | {"mean_length": result.lead.mean_length, "longest": result.longest_defence}
                )
    for first, results in zip(assessments, crossed, strict=False):
        for second, match in zip(assessments, results, strict=True):
            names = ["win", "draw", "loss", "expected_return"]
            if isinstance(match, Estimate):
                names += ["games", "interval"]
            players = {"first": first.policy.name, "second": second.policy.name}
            if _has_figures(match):
                record["cross_table"].append(players | {name: getattr(match, name) for name in names})
    return record


def _policy_row(assessment: Assessment) -> dict[str, Any]:
    policy, seats = assessment.policy, assessment.seats
    bases = [
        f"{seat.capitalize()} seat: {each.verdict.evidence}" for seat, each in seats.items() if each.verdict.evidence
    ]
    return {
        "policy": policy.name,
        "masked": policy.masked,
        "samples": policy.samples,
        "layout": policy.layout,
        "verdict": assessment.verdict,
        "basis": " ".join(bases),
        "notes": assessment.notes + assessment.warnings,
    }


def _has_figures(result: object) -> bool:
    """False for an estimate that had no time for a game."""
    return not isinstance(result, Estimate) or result.games > 0
