"""The results figure: a dot for the last policy of each seed, with the settings along the x-axis."""

import math
from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from ttt_agents.reports.figures.panels import WIDTH, Arrangement, Row, arrange, measure_axis, stacked, tidy
from ttt_agents.reports.figures.plots import FONT_SIZE, add_legend, legend_height, literal
from ttt_agents.reports.records import RunRecord
from ttt_agents.reports.sections import Section
from ttt_agents.reports.statistics import cost

_COST = "moves to a certificate"
_MOST_SIDE_BY_SIDE = 8  # with more settings, each panel takes the whole width
_LETTERS_ACROSS = 80  # how many letters of tick labels fit across the figure; with more, the labels are rotated
_PANEL_HEIGHT = 1.75


def results_figure(sections: Sequence[Section], metrics: Sequence[str] = ()) -> Figure:
    return stacked([_row(section, metrics) for section in sections])


def _row(section: Section, metrics: Sequence[str]) -> Row:
    layout, measures = arrange(section), metrics or _measures(section)
    shape = (1, len(measures)) if len(layout.places) <= _MOST_SIDE_BY_SIDE else (len(measures), 1)
    labels = [literal(fill(tick, 24, max_lines=4, placeholder="…")) for tick in layout.ticks]
    longest = max((len(line) for label in labels for line in label.splitlines()), default=0)
    is_crowded = (longest + 1) * len(labels) * shape[1] > _LETTERS_ACROSS
    has_legend = len(layout.series) > 1

    def draw(figure: SubFigure) -> None:
        for axes, measure in zip(figure.subplots(*shape, sharex=True, squeeze=False).flat, measures, strict=True):
            _draw_panel(axes, section, layout, measure)
            axes.set_xticks(range(len(labels)), labels, **({"rotation": 40, "ha": "right"} if is_crowded else {}))
            if axes.get_subplotspec().is_last_row():
                axes.set_xlabel(literal(layout.axis), fontsize=FONT_SIZE)
        if has_legend:
            places = {place.series: place for place in layout.places}
            handles = [Line2D([], [], color=each.colour, marker=each.marker, linestyle="") for each in places.values()]
            add_legend(figure, handles, list(places), WIDTH)

    height = _PANEL_HEIGHT * shape[0] + 0.15
    height += 0.045 * longest if is_crowded else 0
    height += legend_height(layout.series, WIDTH) if has_legend else 0
    title = "the last policy of each seed"
    return Row(f"{section.title}: {title}" if section.game else title, height, draw)


def _measures(section: Section) -> list[str]:
    if section.nothing_to_prove:
        return ["expected_return", "optimal_move_rate"]
    measures = [section.safety_column]
    if any(run.certificate for run in section.runs):
        measures.append(_COST)
    if any("expected_return" in run.last for run in section.runs):
        measures.append("expected_return")
    return measures


def _figure_of(run: RunRecord, measure: str) -> float | None:
    if not run.checks or (run.nothing_to_prove and measure in (_COST, "exploitability")):
        return None
    return cost(run, "moves") if measure == _COST else run.latest(measure)


def _draw_panel(axes: Axes, section: Section, layout: Arrangement, measure: str) -> None:
    never = _cost_axis(axes, section) if measure == _COST else math.inf
    slot = 0.8 / len(layout.series)
    for place in layout.places:
        seeds = [(run, figure) for run in place.setting.runs if (figure := _figure_of(run, measure)) is not None]
        if not seeds:
            continue
        figures = np.array([figure for _, figure in seeds])
        centre = layout.ticks.index(place.tick) - 0.4 + slot * (layout.series.index(place.series) + 0.5)
        # The seeds' dots are spread sideways, so that seeds with equal figures can still be counted.
        offsets = np.linspace(-0.4, 0.4, len(seeds) + 2)[1:-1] * slot
        fills = [place.colour if run.status == "finished" else "white" for run, _ in seeds]
        heights, median = np.minimum(figures, never), min(float(np.median(figures)), never)
        axes.scatter(centre + offsets, heights, s=13, c=fills, marker=place.marker, edgecolors=place.colour, zorder=3)
        axes.hlines(median, centre - 0.42 * slot, centre + 0.42 * slot, color="0.15", linewidth=1.2)
    axes.set_xlim(-0.5, len(layout.ticks) - 0.5)
    if measure != _COST:
        measure_axis(axes, measure, section)
    tidy(axes)


def _cost_axis(axes: Axes, section: Section) -> float:
    """Set up the y-axis of moves to a certificate. Returns the height marked "never", for runs without one."""
    costs = [run.certificate["moves"] for run in section.runs if run.certificate]
    is_wide = max(costs) > 10 * min(costs) > 0
    if is_wide:
        axes.set_yscale("log")
        axes.yaxis.set_minor_formatter(NullFormatter())
        step = (max(costs) / min(costs)) ** 0.2
        bottom, highest, never, top = min(costs) / step, max(costs), max(costs) * step, max(costs) * step**1.4
        ticks = LogLocator(subs=(1, 3)).tick_values(bottom, highest)
    else:
        highest = max(*costs, 1)
        bottom, never, top = 0, 1.25 * highest, 1.33 * highest
        ticks = axes.yaxis.get_major_locator().tick_values(bottom, highest)
    labels = {tick: EngFormatter(sep="")(tick) for tick in ticks if bottom <= tick <= highest}
    if any(_figure_of(run, _COST) == math.inf for run in section.runs):
        labels[never] = "never"
    axes.set_yticks(list(labels), list(labels.values()))
    axes.set_ylim(bottom, top)
    axes.set_ylabel("moves to first certificate", fontsize=FONT_SIZE)
    return float(never)
