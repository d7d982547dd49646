"""What the results and the curves share: a page's width, a row for each game, axes and colours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from ttt_agents.reports.figures.plots import FONT_SIZE, literal
from ttt_agents.reports.sections import Section, Setting, as_number, traits_text, values_of
from ttt_envs.policies.named import default_opponent

WIDTH = 7.0  # in inches, the width of the text on a two-column page
_TITLE_HEIGHT = 0.25
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", ":", "-.", (0, (6, 1.5)), (0, (4, 1, 1, 1, 1, 1)))
_MARKERS = "osD^vP"
_LABELS = {
    "losing_positions": "losing positions",
    "exploitability": "exploitability",
    "expected_return": "return",
    "optimal_move_rate": "optimal move rate",
}


@dataclass(frozen=True)
class Row:
    """One game's part of a figure."""

    title: str
    height: float  # inches
    draw: Callable[[SubFigure], None]


@dataclass(frozen=True)
class Place:
    """Where a setting stands in the figures, and how it is drawn."""

    setting: Setting
    tick: str  # the setting's value of the trait that serves as the axis
    series: str  # the setting's other traits, as the legend shows them
    colour: str
    dashes: Any
    marker: str


@dataclass(frozen=True)
class Arrangement:
    """A section's settings along one axis, in one or more series."""

    axis: str
    ticks: list[str]
    series: list[str]
    places: list[Place]


def stacked(rows: Sequence[Row]) -> Figure:
    heights = [row.height + _TITLE_HEIGHT for row in rows]
    figure = Figure((WIDTH, sum(heights)))
    figure.set_layout_engine("constrained", w_pad=0.08)
    for part, row in zip(figure.subfigures(len(rows), squeeze=False, height_ratios=heights).flat, rows, strict=True):
        part.suptitle(row.title, fontsize=FONT_SIZE + 1, fontweight="bold")
        row.draw(part)
    return figure


def arrange(section: Section) -> Arrangement:
    """Choose a trait as the axis, and give each setting its place, colour, dashes and marker.

    The axis is a trait that all the settings have. Numeric traits are preferred, and then the one with most values.
    """
    settings = section.settings
    shared = [key for key in settings[0].traits if all(key in setting.traits for setting in settings)]
    numeric = [key for key in shared if None not in map(as_number, values_of(settings, key))]
    axis = max(numeric or shared, key=lambda key: len(values_of(settings, key)), default=None)
    if axis is None:
        ticks = [setting.name for setting in settings]
        positions = [(setting.name, "") for setting in settings]
    else:
        ticks = values_of(settings, axis)
        others = [{key: value for key, value in each.traits.items() if key != axis} for each in settings]
        positions = [
            (each.traits[axis], traits_text(rest) or each.runs[0].learner)
            for each, rest in zip(settings, others, strict=True)
        ]
    series = list(dict.fromkeys(name for _, name in positions))
    shades = [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 0.8, len(ticks)))]
    places = []
    for setting, (tick, name) in zip(settings, positions, strict=True):
        if len(series) > 1:
            lap, index = divmod(series.index(name), len(_COLOURS))
            colour, dashes = _COLOURS[index], ticks.index(tick)
        elif numeric:
            lap, colour, dashes = 0, shades[ticks.index(tick)], ticks.index(tick)
        else:
            lap, index = divmod(ticks.index(tick), len(_COLOURS))
            colour, dashes = _COLOURS[index], lap
        places.append(Place(setting, tick, name, colour, _DASHES[dashes % len(_DASHES)], _MARKERS[lap % len(_MARKERS)]))
    label = axis or ""
    if all(len(run.settings.get("opponents") or ()) == 1 for run in section.runs):
        label = label.replace("opponents.0.", "training opponent's ")
    return Arrangement(label, ticks, series, places)


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=FONT_SIZE)
    axes.grid(axis="y", color="0.9", linewidth=0.6)
    axes.set_axisbelow(True)


def measure_axis(axes: Axes, column: str, section: Section) -> None:
    """Scale and label the y-axis for `column`. Call this after drawing, because the limits depend on the data.

    The axis is not fitted tightly to the data. For example, zero losing positions is always in view, so that a run
    which levels off above zero does not look solved.
    """
    label, highest = _LABELS.get(column, literal(column)), axes.dataLim.y1
    if column == "losing_positions" and highest > 20:
        axes.set_yscale("symlog", linthresh=1, linscale=0.4)
        axes.set_ylim(-0.3, 1.6 * highest)
        axes.yaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.0f}"))
        axes.yaxis.set_minor_locator(NullLocator())
    elif column in _LABELS:
        low, high = (-1, max(highest, 0)) if column == "expected_return" else (0, max(highest, 1))
        margin = 0.06 * (high - low)
        axes.set_ylim(low - margin, high + margin)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=column == "losing_positions"))
    if column == "expected_return" and section.game:
        label = f"return against {default_opponent(section.game)}"
    axes.set_ylabel(label, fontsize=FONT_SIZE)
