"""Learning curves. They are drawn as step functions, because nothing is known about a run between its checks."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from ttt_agents.reports.figures.panels import (
    CLOCKS,
    DEFAULT_VIEW,
    GREY,
    MOST_ACROSS,
    Legend,
    Panel,
    View,
    clock_formatter,
    default_measures,
    label_x,
    make_grid,
    scale_y,
)
from ttt_agents.reports.figures.styles import Arrangement, Style, arrange
from ttt_agents.reports.progress_file import Point
from ttt_agents.reports.records import RunRecord
from ttt_agents.reports.sections import Section
from ttt_agents.reports.statistics import FEWEST_FOR_AN_INTERVAL, align_checks, spreads

_MOST_STEPS = 2000  # the most points drawn in one curve
_MOST_IN_DETAIL = 8  # with more settings, bands and dots would hide each other, so only lines are drawn, in wide panels
_LINEAR_UP_TO = 8  # the x-axis is logarithmic if the longest run is more than this many times the shortest


def curves_figure(sections: Sequence[Section], view: View = DEFAULT_VIEW, *, titled: bool = True) -> Figure:
    """A row of panels for each section, which begins with the section's title if `titled`."""
    layout, clock = arrange(sections), view.clock(sections)
    measures = view.metrics or default_measures(sections, "optimal_move_rate", _values)
    in_detail = all(len(section.settings) <= _MOST_IN_DETAIL for section in sections)
    legend = _legend(layout, in_detail)
    most_across = MOST_ACROSS if in_detail else 2
    figure, panels = make_grid(sections, measures, _values, legend, titled=titled, most_across=most_across)
    for panel in panels:
        scale_y(panel.axes, panel.measure, _values(panel.section, panel.measure))
        _scale_x(panel.axes, panel.section.runs, clock)
        label_x(panel, CLOCKS[clock])
        if not panel.note:
            for style in layout.styles_in(panel.section):
                _draw_setting(panel, style, clock, in_detail)
    return figure


def _points(run: RunRecord, measure: str) -> list[Point]:
    if run.nothing_to_prove and measure == "exploitability":
        return []
    return [point for point in run.points if run.plotted(point, measure) is not None]


def _values(section: Section, measure: str) -> list[float]:
    return [
        value
        for run in section.runs
        for point in _points(run, measure)
        if (value := run.plotted(point, measure)) is not None
    ]


def _legend(layout: Arrangement, in_detail: bool) -> Legend:
    """Name the settings and then the marks. With several series, a colour is a series and a dash pattern is a tick."""
    legend: Legend = {}
    has_series = len(layout.series) > 1
    if has_series:
        legend = {style.series: Patch(color=style.colour) for style in layout.styles}
    if len(layout.ticks) > 1:
        for style in sorted(layout.styles, key=lambda style: layout.ticks.index(style.tick)):
            name = f"{layout.axis}={style.tick}" if layout.axis else style.tick
            legend[name] = Line2D([], [], color=GREY if has_series else style.colour, linestyle=style.dashes, lw=1.2)
    seeds = {len(style.setting.runs) for style in layout.styles}
    if seeds != {1}:
        legend["lines: median of the seeds"] = Line2D([], [], linestyle="")
        if in_detail:
            kinds = {"seeds' range" if count < FEWEST_FOR_AN_INTERVAL else "95% interval" for count in seeds - {1}}
            legend[f"bands: {' or '.join(sorted(kinds))}"] = Patch(color=GREY, alpha=0.15, linewidth=0)
    if in_detail and any(run.certificate for style in layout.styles for run in style.setting.runs):
        legend["a seed's first certificate"] = Line2D([], [], color=GREY, marker="o", markersize=3, linestyle="")
    return legend


def _scale_x(axes: Axes, runs: Sequence[RunRecord], clock: str) -> None:
    logs = [[point[clock] for point in run.points if point[clock]] for run in runs]
    firsts, lengths = [log[0] for log in logs if log], [log[-1] for log in logs if log]
    longest = max(lengths, default=1)
    if longest > _LINEAR_UP_TO * min(lengths, default=1):
        axes.set_xscale("log")
        axes.set_xlim(min(firsts) / 1.5, longest * 1.3)
        axes.xaxis.set_major_locator(LogLocator(numticks=4))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_xlim(-0.04 * longest, 1.04 * longest)
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10], integer=clock != "seconds"))
    axes.xaxis.set_major_formatter(clock_formatter(clock))


def _draw_setting(panel: Panel, style: Style, clock: str, in_detail: bool) -> None:
    """Draw the seeds' median and, `in_detail`, a band for their spread and a dot at each first certificate."""
    axes, measure = panel.axes, panel.measure
    runs = [run for run in style.setting.runs if _points(run, measure)]
    if not runs:
        return
    logs = [_points(run, measure) for run in runs]
    times, indices = align_checks(logs, clock)
    held = np.array(
        [
            np.array([run.plotted(point, measure) for point in log])[chosen]
            for run, log, chosen in zip(runs, logs, indices, strict=True)
        ]
    )
    drawn = np.linspace(0, len(times) - 1, min(len(times), _MOST_STEPS)).round().astype(int)
    times, (median, low, high) = times[drawn], spreads(held[:, drawn], resamples=400)
    marker = "s" if len(times) == 1 else ""
    axes.step(times, median, where="post", color=style.colour, linestyle=style.dashes, lw=1.2, marker=marker, ms=3)
    if not in_detail:
        return
    axes.fill_between(times, low, high, step="post", color=style.colour, alpha=0.15, linewidth=0)
    for run in runs:
        if run.certificate and (value := run.plotted(run.certificate, measure)) is not None:
            axes.scatter(run.certificate[clock], value, 10, style.colour, zorder=3)
