"""Legends and saving for every figure, and the noise plot.

No figure uses pyplot, so that drawing needs no display and leaves no global state behind.
"""

import io
from collections.abc import Sequence
from textwrap import fill

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from ttt_envs.errors import InputError, one_of
from ttt_envs.scoring.assessment import Assessment

_FORMATS = (".png", ".svg", ".pdf")
CREATOR = "ttt-envs figure"  # written into each file's metadata, so that a report can recognise its own figures
FONT_SIZE = 8
_LETTERS_PER_INCH = 13  # at FONT_SIZE, with room for wide letters
_LINE_HEIGHT = 0.17  # inches
_HANDLE_LETTERS = 8  # the width of a legend's sample line, in letters


def literal(text: str) -> str:
    """Escape a user's text for matplotlib, which would read `$` as maths and hide a label that starts with `_`."""
    return (" " + text if text.startswith("_") else text).replace("$", r"\$")


def plot_format(suffix: str) -> str:
    return one_of("plot format", suffix.lower(), _FORMATS)[1:]


def as_bytes(figure: Figure, suffix: str) -> bytes:
    content = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default Type 3 fonts
        figure.savefig(content, format=plot_format(suffix), dpi=200, metadata={"Creator": CREATOR})
    return content.getvalue()


def add_legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str], width: float) -> None:
    """Put a legend below the panels, at most `width` inches wide. Add `legend_height` to the figure's height for it."""
    if not labels:
        return
    wrapped, columns = _legend_layout(labels, width)
    texts = [literal(label) for label in wrapped]
    figure.legend(
        handles,
        texts,
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=FONT_SIZE,
    )


def legend_height(labels: Sequence[str], width: float) -> float:
    """The height in inches of the legend that `add_legend` would draw."""
    wrapped, columns = _legend_layout(labels, width)
    return _LINE_HEIGHT * (1 + sum(label.count("\n") + 1 for label in wrapped) / columns)


def _legend_layout(labels: Sequence[str], width: float) -> tuple[list[str], int]:
    letters = int(width * _LETTERS_PER_INCH)
    wrapped = [fill(label, letters - _HANDLE_LETTERS) for label in labels]
    longest = max((len(line) for label in wrapped for line in label.splitlines()), default=0)
    return wrapped, letters // (longest + _HANDLE_LETTERS)


def noise_plot(assessments: Sequence[Assessment]) -> Figure:
    assessments = [each for each in assessments if all(seat.noise_curve for seat in each.seats.values())]
    if not assessments:
        raise InputError(
            "--plot needs exact scores, against an opponent that neither remembers nor makes random moves of its own.",
            "Leave out --plot.",
        )
    first = assessments[0]
    labels = ["best possible", "random play", *(each.policy.name for each in assessments)]
    width = 1 + 4.5 * len(first.seats)
    figure = Figure((width, 3.9 + legend_height(labels, width)), layout="constrained")
    panels = figure.subplots(1, len(first.seats), sharey=True, squeeze=False)[0]
    for axes, (seat, result) in zip(panels, first.seats.items(), strict=True):
        noises = [point.noise for point in result.noise_curve]
        axes.plot(noises, [point.best_return for point in result.noise_curve], "k--")
        axes.plot(noises, [point.random_return for point in result.noise_curve], "k:")
        for each in assessments:
            returns = [point.expected_return for point in each.seats[seat].noise_curve]
            axes.plot(noises, returns, marker="o", markersize=4)
        axes.set(title=f"{first.policy.game}, {seat} seat", xlabel=literal(f"noise of {result.lead_opponent}"))
        axes.set_ylim(-1.05, 1.05)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("exact return")
    add_legend(figure, panels[0].lines, labels, width)
    return figure
