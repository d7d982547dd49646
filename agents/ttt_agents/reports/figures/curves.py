"""Learning curves. They are drawn as step functions, because nothing is known about a run between its checks."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from ttt_agents.reports.figures.panels import WIDTH, Place, Row, arrange, measure_axis, stacked, tidy
from ttt_agents.reports.figures.plots import FONT_SIZE, add_legend, legend_height
from ttt_agents.reports.sections import Section
from ttt_agents.reports.statistics import spreads

_MOST_STEPS = 2000  # the most points drawn in one curve
_MOST_BANDS = 8  # with more settings than this, their bands would hide each other, so none is drawn
_LINEAR_UP_TO = 8  # the x-axis is logarithmic if the longest run is more than this many times the shortest


def curves_figure(sections: Sequence[Section], metrics: Sequence[str] = ()) -> Figure:
    return stacked([_row(section, metrics) for section in sections])


def _row(section: Section, metrics: Sequence[str]) -> Row:
    layout = arrange(section)
    places = [place for place in layout.places if any(run.points for run in place.setting.runs)]
    title = layout.axis if len(layout.series) == 1 else ""
    names = [place.tick if title else place.setting.name for place in places]
    logged = {column for run in section.runs for point in run.points for column in point}
    columns = [] if section.nothing_to_prove else [section.safety_column]
    columns += [column for column in ("expected_return", "optimal_move_rate") if column in logged]
    columns = list(metrics) or columns

    def draw(figure: SubFigure) -> None:
        panels = figure.subplots(1, len(columns), sharex=True, squeeze=False).flat
        for axes, column in zip(panels, columns, strict=True):
            for place in places:
                _draw_setting(axes, place, column, with_band=len(places) <= _MOST_BANDS)
            _moves_axis(axes, section)
            measure_axis(axes, column, section)
            tidy(axes)
        if len(places) > 1:
            handles = [Line2D([], [], color=place.colour, linestyle=place.dashes, lw=1.2) for place in places]
            add_legend(figure, handles, names, WIDTH, title)

    return Row(section.title if section.game else "", 2.1 + legend_height(names, WIDTH), draw)


def _moves_axis(axes: Axes, section: Section) -> None:
    logs = [[point["moves"] for point in run.points if point["moves"]] for run in section.runs]
    firsts, lengths = [log[0] for log in logs if log], [log[-1] for log in logs if log]
    if lengths and max(lengths) > _LINEAR_UP_TO * min(lengths):
        axes.set_xscale("log")
        axes.set_xlim(min(firsts) / 1.5, max(lengths) * 1.3)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("moves by both players", fontsize=FONT_SIZE)


def _draw_setting(axes: Axes, place: Place, column: str, with_band: bool) -> None:
    """Draw the median over a setting's seeds, a band for their spread, and a dot at each seed's first certificate.

    The curve begins once every seed has had a check. A seed that has stopped keeps its last value, so that the median
    always covers the same seeds.
    """
    runs = [run for run in place.setting.runs if not (run.nothing_to_prove and column == "exploitability")]
    logs = [np.array([(point["moves"], point[column]) for point in run.points if column in point]).T for run in runs]
    logs = [log for log in logs if log.size]
    if not logs:
        return
    grid = np.unique(np.concatenate([moves for moves, _ in logs]))
    grid = grid[grid >= max(moves[0] for moves, _ in logs)]
    grid = grid[np.linspace(0, len(grid) - 1, min(len(grid), _MOST_STEPS)).round().astype(int)]
    held = [values[np.searchsorted(moves, grid, side="right") - 1] for moves, values in logs]
    median, low, high = spreads(np.array(held), resamples=400)
    marker = "s" if len(grid) == 1 else ""
    axes.step(grid, median, where="post", color=place.colour, linestyle=place.dashes, lw=1.2, marker=marker, ms=3)
    if with_band:
        axes.fill_between(grid, low, high, step="post", color=place.colour, alpha=0.15, linewidth=0)
    for point in (run.certificate for run in runs):
        if point and column in point:
            axes.scatter(point["moves"], point[column], 10, place.colour, zorder=3)
