"""The learning curves of several settings, on shared axes."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle, product
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FuncFormatter

from ttt_agents.reports.plots import literal
from ttt_agents.reports.records import RunRecord, track_of_group
from ttt_agents.reports.statistics import spreads

# By column: the axis's label, and the value of perfection, if that is the same in every game.
_PANELS = {
    "losing_positions": ("positions with a losing move", 0),
    "exploitability": ("exploitability", 0),
    "expected_return": ("return against the paper's player", None),
    "optimal_move_rate": ("optimal move rate", 1),
}
_STYLES = [
    {"linestyle": dashes, "color": f"C{colour}"} for dashes, colour in product(("-", "--", ":", "-."), range(10))
]
_POINTS = 300


def curves_figure(groups: Mapping[str, Sequence[RunRecord]]) -> Figure:
    drawn = {name: runs for name, runs in groups.items() if any(run.points for run in runs)}
    labels = [literal(shorten(f"{name} ({track_of_group(runs)})", 110)) for name, runs in drawn.items()]
    columns = 1 if max(map(len, labels), default=0) > 55 else 2
    figure = Figure((10, 6.4 + 0.22 * math.ceil(len(drawn) / columns)), layout="constrained")
    styles = [style for style, _ in zip(cycle(_STYLES), drawn)]
    everything = [run for runs in drawn.values() for run in runs]
    for axes, (column, (label, perfection)) in zip(
        figure.subplots(2, 2, sharex=True).flat, _PANELS.items(), strict=True
    ):
        for runs, style in zip(drawn.values(), styles, strict=True):
            _draw_setting(axes, runs, column, style)
        if not axes.lines:
            axes.text(0.5, 0.5, "not logged", ha="center", transform=axes.transAxes)
        elif perfection is not None:
            # Keep the goal in view, so that a curve that stalls does not seem to have arrived.
            axes.axhline(perfection, color="0.3", linewidth=0.6)
        if column == "expected_return" and not all(run.is_on_the_papers_board for run in everything):
            label = "return against paper (3x3) or perfect"
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
    figure.axes[0].set_yscale("symlog", linthresh=1, linscale=0.4)
    figure.axes[0].set_ylim(bottom=-0.2)
    figure.axes[0].yaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.0f}"))
    for axes in figure.axes[2:]:
        axes.set_xlabel("moves by both players")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if drawn:
        handles = [Line2D([], [], **style) for style in styles]  # type: ignore[arg-type]
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _draw_setting(axes: Any, runs: Sequence[RunRecord], column: str, style: Mapping[str, str]) -> None:
    """The median over seeds and its spread. A run that has stopped keeps its last value."""
    logs = [np.array([(point["moves"], point[column]) for point in run.points if column in point]).T for run in runs]
    logs = [log for log in logs if log.size]
    if not logs:
        return
    grid = np.linspace(min(moves[0] for moves, _ in logs), max(moves[-1] for moves, _ in logs), _POINTS)
    median, low, high = spreads(np.array([np.interp(grid, *log) for log in logs]), resamples=400)
    axes.plot(grid, median, linewidth=1.8, marker="o" if grid[0] == grid[-1] else "", **style)
    axes.fill_between(grid, low, high, color=style["color"], alpha=0.15, linewidth=0)
    for point in (run.certificate for run in runs):
        if point and column in point:
            axes.plot(point["moves"], point[column], "o", color=style["color"], markersize=4, zorder=3)
