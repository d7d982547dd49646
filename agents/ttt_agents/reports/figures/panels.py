"""What the results and the curves share: a grid with a row for each game, and a panel in it for each measure.

A measure is a column of progress.csv, or `COST`. Every row has the same measures, and each panel's axes are fitted to
its own data.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import fill

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, Formatter, MaxNLocator, NullLocator, StrMethodFormatter

from ttt_agents.reports.figures.plots import FONT_SIZE, add_legend, legend_height, literal
from ttt_agents.reports.records import RETURNS, clock_of
from ttt_agents.reports.sections import Section
from ttt_envs.errors import InputError, one_of
from ttt_envs.policies.named import default_opponent

COST = "cost of the first certificate"
# The columns that can serve as the x-axis, each with its label.
CLOCKS = {"steps": "the learner's steps", "moves": "moves by both players", "seconds": "seconds"}
WIDTH = 7.0  # in inches, the width of the text on a two-column page
MOST_ACROSS = 4  # the most panels that fit side by side
GREY = "0.25"  # for the legend's samples of marks, which stand for no one setting
_COLUMN_WIDTH = 3.4  # in inches, the width of one column of such a page
_PANEL_HEIGHT = 1.6
_TITLE_HEIGHT = 0.2
_GAP = 0.08  # inches of blank space around each panel and its labels
_LABEL_LETTERS = 18  # the most letters in a line of an axis's label
_MOST_LINEAR_COUNT = 20  # with more losing positions than this, their axis is logarithmic
_OF_A_PROOF = ("losing_positions", "exploitability", COST)  # the measures that a lost seat does not have
_DIGITS = 9  # figures are compared to so many decimals, since equal returns can differ by rounding errors
_NOT_LOGGED = "not logged"
_LABELS = {
    "losing_positions": "losing positions",
    "expected_return": "return",
    "return_against_perfect": "return against perfect",
    "return_first": "return in the first seat",
    "return_second": "return in the second seat",
    "optimal_move_rate": "optimal move rate",
}

Legend = dict[str, Artist]  # a sample of each mark, by its explanation
Values = Callable[[Section, str], list[float]]  # gives all that a figure shows of one measure in one game


@dataclass(frozen=True)
class View:
    """What the user chose to see in a report's figures.

    :param metrics: the columns of progress.csv that get a panel each; by default the report chooses
    :param x: which of the `CLOCKS` measures training; by default moves or, if some log counts none, steps
    """

    metrics: Sequence[str] = ()
    x: str | None = None

    def clock(self, sections: Sequence[Section]) -> str:
        """The column that measures training in a figure of these sections."""
        runs = [run for section in sections for run in section.runs]
        if self.x is None:
            return clock_of(runs)
        clock = one_of("--x", self.x, tuple(CLOCKS))
        for run in runs:
            if any(clock not in point for point in run.points):
                raise InputError(f"The log in {run.folder} does not give the {clock} of every row.", "Leave out --x.")
        return clock


DEFAULT_VIEW = View()


@dataclass(frozen=True)
class Panel:
    axes: Axes
    section: Section
    measure: str
    is_lowest: bool  # whether no panel is below this one, so that it names the x-axis
    note: str  # what the panel says in place of a plot, if there is nothing to draw


def default_measures(sections: Sequence[Section], last: str, values: Values) -> list[str]:
    """The measures to show if the user chose none: losing positions, the returns and `last`.

    A measure is left out if some game did not log it, or if it is constant while another measure varies.
    """
    sections = [section for section in sections if any(run.checks for run in section.runs)]
    has_counts = all(section.safety_column == "losing_positions" for section in sections)
    safety = "losing_positions" if has_counts else "exploitability"
    measures = [safety, *RETURNS, last]
    if any(section.game and not section.game.is_classic for section in sections):
        measures.remove("expected_return")  # on these boards it repeats the return against perfect
    logged, varying = [], []
    for measure in measures:
        notes = [_note(section, measure, values) for section in sections]
        drawn = [section for section, note in zip(sections, notes, strict=True) if not note]
        if drawn and _NOT_LOGGED not in notes:
            logged.append(measure)
            if len({round(value, _DIGITS) for section in drawn for value in values(section, measure)}) > 1:
                varying.append(measure)
    return varying or logged or [safety]


def make_grid(
    sections: Sequence[Section],
    measures: Sequence[str],
    values: Values,
    legend: Legend,
    *,
    titled: bool,
    most_across: int = MOST_ACROSS,
    label_height: float = 0,
) -> tuple[Figure, list[Panel]]:
    """A figure with its titles, its legend and empty panels.

    :param sections: the games, each of which gets a row. A row with many panels takes several lines
    :param measures: the panels of each row
    :param values: gives the values that a panel will show
    :param legend: the figure's one legend
    :param titled: whether each row names its game, which is needless under a heading that does
    :param most_across: the most panels side by side, which is fewer if each must hold many settings
    :param label_height: further inches for the labels below the lowest panels
    """
    lines_in_a_row = math.ceil(len(measures) / most_across)
    across, lines = math.ceil(len(measures) / lines_in_a_row), lines_in_a_row * len(sections)
    width = WIDTH if across > 1 or most_across < MOST_ACROSS else _COLUMN_WIDTH
    height = lines * _PANEL_HEIGHT + (len(sections) * _TITLE_HEIGHT if titled else 0) + 0.4 + label_height
    figure = Figure((width, height + legend_height(list(legend), width)))
    figure.set_layout_engine("constrained", w_pad=_GAP, h_pad=_GAP)
    add_legend(figure, list(legend.values()), list(legend), width)
    grid, panels = figure.add_gridspec(lines, across), []
    for row, section in enumerate(sections):
        for index, measure in enumerate(measures):
            axes = figure.add_subplot(grid[row * lines_in_a_row + index // across, index % across])
            if titled and index == 0 and (section.game or len(sections) > 1):
                axes.set_title(section.title, loc="left", fontsize=FONT_SIZE + 1, fontweight="bold")
            is_lowest = section is sections[-1] and index + across >= len(measures)
            panels.append(Panel(axes, section, measure, is_lowest, _note(section, measure, values)))
            _prepare(panels[-1])
    return figure, panels


def label_x(panel: Panel, label: str) -> None:
    if panel.is_lowest:
        panel.axes.set_xlabel(literal(fill(label, _LABEL_LETTERS)), fontsize=FONT_SIZE)


def clock_formatter(clock: str) -> Formatter:
    """Write 20,000 steps as 20k, but 0.02 seconds in full, since "20m" would read as minutes."""
    return StrMethodFormatter("{x:g}") if clock == "seconds" else EngFormatter(sep="")


def scale_y(axes: Axes, measure: str, values: Sequence[float]) -> None:
    """Fit the y-axis to `values`.

    The axis of a distance from a proof also keeps zero in view, so that a run which levels off does not look solved.
    """
    lowest, highest = round(min(values, default=0), _DIGITS), round(max(values, default=0), _DIGITS)
    if measure == "losing_positions" and highest > _MOST_LINEAR_COUNT:
        powers = [10**exponent for exponent in range(math.ceil(math.log10(highest)) + 1)]
        axes.set_yscale("symlog", linthresh=1, linscale=0.6)
        axes.set_yticks([0, *powers], map(EngFormatter(sep=""), [0, *powers]))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.set_ylim(-0.3, 1.5 * highest)
        return
    if measure in _OF_A_PROOF:
        lowest = 0
    if lowest == highest:  # a constant has no range to fit
        lowest, highest = min(lowest, 0), max(highest, 0 if lowest < 0 else 1)
    margin = 0.07 * (highest - lowest)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=measure == "losing_positions"))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set_ylim(lowest - margin, highest + margin)


def _note(section: Section, measure: str, values: Values) -> str:
    if section.nothing_to_prove and measure in _OF_A_PROOF:
        return "nothing to prove:\nthe seat is lost"
    shown = {round(value, _DIGITS) for value in values(section, measure)}
    if section.nothing_to_prove and measure in RETURNS and shown == {-1}:
        return "every game\nis lost"
    return "" if shown else _NOT_LOGGED


def _prepare(panel: Panel) -> None:
    axes = panel.axes
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=FONT_SIZE)
    axes.yaxis.get_offset_text().set_fontsize(FONT_SIZE)
    axes.set_ylabel(literal(fill(_label(panel.section, panel.measure), _LABEL_LETTERS)), fontsize=FONT_SIZE)
    if panel.note:
        axes.tick_params(left=False, labelleft=False)
        axes.text(0.5, 0.5, panel.note, transform=axes.transAxes, ha="center", va="center", size=FONT_SIZE, color="0.4")
    else:
        axes.grid(axis="y", color="0.9", linewidth=0.6)
        axes.set_axisbelow(True)


def _label(section: Section, measure: str) -> str:
    label = _LABELS.get(measure, measure)
    # A user's own script may have chosen another opponent.
    if measure == "expected_return" and section.game and all(run.settings for run in section.runs):
        label = f"return against {default_opponent(section.game)}"
    won_seat = next((run.won_seat for run in section.runs if run.won_seat), None)
    return f"{label} in the {won_seat} seat" if won_seat and measure in RETURNS else label
