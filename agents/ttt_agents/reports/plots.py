"""Plots, drawn without pyplot so that they need no display and leave no global state."""

import io
from collections.abc import Sequence

from matplotlib.figure import Figure

from ttt_envs.errors import InputError, one_of
from ttt_envs.scoring.assessment import Assessment

_FORMATS = (".png", ".svg", ".pdf")


def literal(text: str) -> str:
    """Users' text for matplotlib, which reads `$` as maths and hides labels that start with `_`."""
    return (" " + text if text.startswith("_") else text).replace("$", r"\$")


def plot_format(suffix: str) -> str:
    return one_of("plot format", suffix.lower(), _FORMATS)[1:]


def as_bytes(figure: Figure, suffix: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=plot_format(suffix), dpi=110)
    return content.getvalue()


def noise_plot(assessments: Sequence[Assessment]) -> Figure:
    assessments = [each for each in assessments if all(seat.noise_curve for seat in each.seats.values())]
    if not assessments:
        raise InputError("--plot needs exact scores against an opponent with no memory or dice. Leave it out.")
    first = assessments[0]
    figure = Figure((1 + 4.5 * len(first.seats), 4.2), layout="constrained")
    panels = figure.subplots(1, len(first.seats), sharey=True, squeeze=False)[0]
    for axes, (seat, result) in zip(panels, first.seats.items(), strict=True):
        noises = [point.noise for point in result.noise_curve]
        axes.plot(noises, [point.best_return for point in result.noise_curve], "k--", label="best possible")
        axes.plot(noises, [point.random_return for point in result.noise_curve], "k:", label="random play")
        for each in assessments:
            returns = [point.expected_return for point in each.seats[seat].noise_curve]
            axes.plot(noises, returns, marker="o", markersize=4, label=literal(each.policy.name))
        axes.set(title=f"{first.policy.game}, {seat} seat", xlabel=literal(f"noise of {result.lead_opponent}"))
        axes.set_ylim(-1.05, 1.05)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("exact return")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure
