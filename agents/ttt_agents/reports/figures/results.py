"""The results figure: a dot for the last policy of each seed, with the settings along the x-axis."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from ttt_agents.reports.figures.panels import (
    COST,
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
from ttt_agents.reports.figures.plots import literal
from ttt_agents.reports.figures.styles import Arrangement, arrange
from ttt_agents.reports.records import RunRecord
from ttt_agents.reports.sections import Section
from ttt_agents.reports.statistics import cost

_MOST_SIDE_BY_SIDE = 8  # with more settings, each panel takes the whole width
_LETTERS_ACROSS = 64  # how many letters of tick labels fit across the figure; with more, the labels are rotated
_LONGEST_TICK = 24  # in letters
_LINEAR_UP_TO = 10  # the axis of costs is logarithmic if the greatest cost is more than this many times the least
_ENDED = ("finished", "stopped")  # the statuses of runs whose last policy is final


def results_figure(sections: Sequence[Section], view: View = DEFAULT_VIEW, *, titled: bool = True) -> Figure:
    """A row of panels for each section, which begins with the section's title if `titled`."""
    runs = [run for section in sections for run in section.runs]
    layout, clock = arrange(sections), view.clock(sections)
    values = partial(_values, clock=clock)
    has_costs = any(run.certificate for run in runs) and not any(section.nothing_to_prove for section in sections)
    measures = view.metrics or default_measures(sections, COST if has_costs else "optimal_move_rate", values)

    most_across = 1 if len(layout.ticks) * len(layout.series) > _MOST_SIDE_BY_SIDE else MOST_ACROSS
    labels, key = _tick_labels(layout)
    longest = max(map(len, labels), default=0)
    across = min(max(len(measures), 2), most_across)  # a lone panel takes half the page
    is_rotated = len(labels) > 1 and (longest + 1) * len(labels) * across > _LETTERS_ACROSS
    label_height = 0.045 * longest if is_rotated else 0
    legend = key | _legend(layout, runs)
    figure, panels = make_grid(
        sections, measures, values, legend, titled=titled, most_across=most_across, label_height=label_height
    )

    for panel in panels:
        shown = values(panel.section, panel.measure)
        uncertified_y = math.inf
        if panel.measure == COST:
            uncertified_y = _scale_costs(panel.axes, shown, clock)
        else:
            scale_y(panel.axes, panel.measure, shown)
        if not panel.note:
            _draw_seeds(panel, layout, clock, uncertified_y)
        panel.axes.set_xticks(range(len(labels)), labels)
        panel.axes.tick_params(labelbottom=panel.is_lowest)
        if is_rotated:
            for label in panel.axes.get_xticklabels():
                label.set(rotation=40, rotation_mode="anchor", horizontalalignment="right")
        panel.axes.set_xlim(-0.5, len(labels) - 0.5)
        label_x(panel, layout.axis)
    return figure


def _values(section: Section, measure: str, clock: str) -> list[float]:
    return [value for run in section.runs if (value := _last_value(run, measure, clock)) is not None]


def _last_value(run: RunRecord, measure: str, clock: str) -> float | None:
    if not run.checks or (run.nothing_to_prove and measure in (COST, "exploitability")):
        return None
    if measure == COST:
        return cost(run, clock)
    return next((run.plotted(point, measure) for point in reversed(run.points) if measure in point), None)


def _tick_labels(layout: Arrangement) -> tuple[list[str], Legend]:
    """The labels along the x-axis. Long names would overlap, so they become numbers, with a key for the legend."""
    if all(len(tick) <= _LONGEST_TICK for tick in layout.ticks):
        return [literal(tick) for tick in layout.ticks], {}
    numbers = [f"({number})" for number in range(1, len(layout.ticks) + 1)]
    entries = [f"{number} {tick}" for number, tick in zip(numbers, layout.ticks, strict=True)]
    return numbers, dict.fromkeys(entries, Line2D([], [], linestyle=""))


def _legend(layout: Arrangement, runs: Sequence[RunRecord]) -> Legend:
    sample = partial(Line2D, [], [], linestyle="", markersize=4)
    legend: Legend = {}
    if len(layout.series) > 1:
        legend = {style.series: sample(color=style.colour, marker=style.marker) for style in layout.styles}
    legend["one seed's last policy"] = sample(color=GREY, marker="o")
    if any(run.checks and run.status not in _ENDED for run in runs):
        legend["an unfinished run"] = sample(color=GREY, marker="o", markerfacecolor="white")
    legend["median of the seeds"] = Line2D([], [], color=GREY, linewidth=1.2)
    return legend


def _draw_seeds(panel: Panel, layout: Arrangement, clock: str, uncertified_y: float) -> None:
    """Draw each setting's dots and median. `uncertified_y` is the height for a run that has no certificate."""
    slot = 0.8 / len(layout.series)
    for style in layout.styles_in(panel.section):
        seeds = [
            (run, value) for run in style.setting.runs if (value := _last_value(run, panel.measure, clock)) is not None
        ]
        if not seeds:
            continue
        values = np.array([value for _, value in seeds])
        centre = layout.ticks.index(style.tick) - 0.4 + slot * (layout.series.index(style.series) + 0.5)
        # The seeds' dots are spread sideways, so that seeds with equal figures can still be counted.
        offsets = np.linspace(-0.5, 0.5, len(seeds) + 2)[1:-1] * slot
        fills = [style.colour if run.status in _ENDED else "white" for run, _ in seeds]
        heights, median = np.minimum(values, uncertified_y), min(float(np.median(values)), uncertified_y)
        panel.axes.scatter(
            centre + offsets,
            heights,
            c=fills,
            marker=style.marker,
            edgecolors=style.colour,
            s=9,
            linewidths=0.7,
            zorder=3,
        )
        panel.axes.hlines(median, centre - 0.45 * slot, centre + 0.45 * slot, color=GREY, linewidth=1.2)


def _scale_costs(axes: Axes, costs: Sequence[float], clock: str) -> float:
    """Set up the y-axis of costs. Returns the height marked "never", which is one tick above the greatest cost's."""
    finite = [each for each in costs if each < math.inf]
    least, greatest = min(finite, default=0), max(finite, default=0) or 1
    if greatest > _LINEAR_UP_TO * least > 0:
        axes.set_yscale("log")
        axes.yaxis.set_minor_locator(NullLocator())
        ticks = [10.0**power for power in range(math.floor(math.log10(least)), math.ceil(math.log10(greatest)) + 1)]
        uncertified_y = 10 * ticks[-1]
    else:
        ticks = list(MaxNLocator(4, steps=[1, 2, 5, 10], integer=clock != "seconds").tick_values(0, greatest))
        uncertified_y = ticks[-1] + ticks[1]
    labels = {tick: clock_formatter(clock)(tick) for tick in ticks}
    if math.inf in costs:
        labels[uncertified_y] = "never"
    axes.set_yticks(list(labels), list(labels.values()))
    if axes.get_yscale() == "log":
        axes.set_ylim(ticks[0] / 1.2, 1.3 * max(labels))
    else:
        axes.set_ylim(-0.05 * max(labels), 1.05 * max(labels))
    axes.yaxis.label.set_text(f"{clock} to a\ncertificate")
    return float(uncertified_y)
