"""Every column of a report: its figure, its definition, and its place on the page, in the terminal and in report.csv.

To add a column, add a `Column` to `COLUMNS`, and describe its cells of report.csv in docs/formats.md.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ttt_agents.reports import cells
from ttt_agents.reports.cells import EMPTY, Row
from ttt_agents.reports.records import RunRecord
from ttt_agents.reports.sections import Section
from ttt_agents.reports.statistics import all_logged
from ttt_envs.render.text.words import percent

SheetCells = dict[str, Callable[[RunRecord], Any]]  # how to get a run's cell, by the name of a column of report.csv


@dataclass(frozen=True)
class Column:
    """A column of the page's summary table. A table leaves out a column that is `EMPTY` in every row.

    :param heading: the heading on the page
    :param definition: the page's explanation, in HTML
    :param cell: gives a row's text. The terminal leaves out any part in brackets
    :param sheet: the columns of report.csv that hold the same quantity for each run
    :param in_terminal: whether a section's table in the terminal, which has room for few columns, shows this one
    :param short_heading: the heading in the terminal, if it differs
    :param for_each_run: whether the page's table "Every run" has the column too
    """

    heading: str
    definition: str
    cell: Callable[[Row], str]
    sheet: SheetCells = field(default_factory=dict)
    in_terminal: Callable[[Section], bool] = lambda section: False
    short_heading: str = ""
    for_each_run: bool = True


def _best_and_last(figure: str) -> SheetCells:
    """The two columns of report.csv for a column of progress.csv: at the run's best check, and at its last."""
    return {figure: lambda run: run.best.get(figure), **_last(figure)}


def _last(figure: str) -> SheetCells:
    return {f"last_{figure}": lambda run: run.last.get(figure)}


def _cost_column(clock: str, definition: str) -> Column:
    return Column(
        clock,
        definition,
        lambda row: cells.cost(row, clock),
        sheet={f"{clock}_to_certificate": lambda run: (run.certificate or {}).get(clock)},
        in_terminal=lambda section: clock in (section.clock, "seconds"),
    )


def _shows_return_against_perfect(section: Section) -> bool:
    """Whether the terminal's one column of returns is that against `perfect`, which is always -1 in a lost seat."""
    # On other boards than 3x3 the default opponent is `perfect`, so the two returns are the same.
    has_one_return = section.game is not None and not section.game.is_classic
    return all_logged(section.runs, "return_against_perfect") and (has_one_return or not section.nothing_to_prove)


_BY_SEAT = """In a game that one seat wins with best play, the table gives the first seat's return and then the
second's, and the figures show the winning seat's."""

SETTING = Column(
    "setting",
    """A setting is a group of runs that differ only in their seed. The one with the largest share of certified seeds
    comes first, and then the one with the best return against <code>perfect</code>. Its figures are computed over all
    possible games, and are medians over the seeds' last policies. If a run was judged in both seats, its losing
    positions are the seats' sum, and its other figures are the seats' mean.""",
    lambda row: row.name,
    sheet={
        "folder": lambda run: str(run.folder),
        "seed": lambda run: str(run.settings.get("seed", "")),
        "trained_on": lambda run: str(run.game or ""),
    },
    for_each_run=False,
)
TRACK = Column(
    "track",
    """On the self-play track a learner had only the rules and its own play. On the assisted track the learner had
    more, such as the solver for an opponent.""",
    lambda row: (row.with_track and row.runs[0].track) or EMPTY,
    sheet={"track": lambda run: run.track},
    for_each_run=False,
)
INCOMPLETE = Column(
    "incomplete",
    """The runs that did not reach their goal or their budget. A run is "stopped" if its <code>on_check</code> function
    ended it, and "unfinished" if it was interrupted or is still training.""",
    cells.incomplete,
    sheet={"status": lambda run: run.status, "problem": lambda run: run.problem},
    for_each_run=False,
)

COLUMNS = (
    SETTING,
    TRACK,
    Column(
        "certified",
        "The number of seeds whose policy was proved unbeatable at some check. That proof is a certificate.",
        cells.certified,
        sheet={
            "certified": lambda run: run.certificate is not None,
            "nothing_to_prove": lambda run: run.nothing_to_prove,
        },
        in_terminal=lambda section: True,
        for_each_run=False,
    ),
    Column(
        "at end",
        "Further training can undo a certificate. This is the number of seeds whose last check was certified.",
        cells.certified_at_end,
        sheet={"certified_at_end": lambda run: run.ends_certified},
        in_terminal=lambda section: True,
        for_each_run=False,
    ),
    _cost_column("steps", "The moves that the learner made before its first certificate."),
    _cost_column("moves", "The moves that both players made before the learner's first certificate."),
    _cost_column("seconds", "The time spent training and checking before the first certificate."),
    Column(
        "worst seed",
        """The seed that took longest to a certificate or, if some seeds have no certificate, the one among them whose
        last policy is worst.""",
        cells.worst_seed,
        for_each_run=False,
    ),
    Column(
        "losing positions",
        """The positions that the policy can reach and in which its move gives up the seat's value, which is the seat's
        result with best play. The count is 0 exactly at a certificate.""",
        lambda row: cells.median(row.last_checks, "losing_positions", cells.count),
        sheet=_last("losing_positions") | _last("steps"),
        in_terminal=lambda section: section.safety_column == "losing_positions",
        short_heading="losing",
    ),
    Column(
        "exploitability",
        "How far the policy's result against its worst opponent falls short of the seat's value.",
        lambda row: EMPTY if row.is_lost else cells.median(row.last_checks, "exploitability", "{:.3f}".format),
        sheet=_best_and_last("exploitability"),
        in_terminal=lambda section: section.safety_column == "exploitability",
        short_heading="exploit.",
    ),
    Column(
        "return against perfect",
        f"""The policy's expected result, from -1 to 1, against the player <code>perfect</code>. This return weighs a
        mistake by how often it is met: one bad opening is a single losing position, but loses every game.
        {_BY_SEAT}""",
        lambda row: cells.mean_return(row, "return_against_perfect"),
        sheet=_best_and_last("return_against_perfect"),
        in_terminal=_shows_return_against_perfect,
        short_heading="vs perfect",
    ),
    Column(
        "return",
        f"""The policy's expected result, from -1 to 1, against the paper's player without noise, unless your own script
        chose another opponent. {_BY_SEAT}""",
        lambda row: EMPTY if row.repeats_perfect else cells.mean_return(row, "expected_return"),
        sheet=_best_and_last("expected_return") | _last("return_first") | _last("return_second"),
        in_terminal=lambda section: not _shows_return_against_perfect(section),
    ),
    Column(
        "survival",
        """The mean length, in moves, of the games that the run's best policy plays against the paper's player or, on
        other boards than 3x3, against <code>perfect</code>.""",
        lambda row: cells.median(row.best_checks, "mean_length", "{:.2f}".format) if row.is_lost else EMPTY,
        sheet={"mean_length": lambda run: run.best.get("mean_length")},
        in_terminal=lambda section: section.nothing_to_prove,
    ),
    Column(
        "optimal moves",
        "The optimal move rate: how often the policy's move keeps the value of its position.",
        lambda row: cells.median(row.last_checks, "optimal_move_rate", percent),
        sheet=_best_and_last("optimal_move_rate"),
        in_terminal=lambda section: section.nothing_to_prove,
        short_heading="optimal",
    ),
    Column(
        "best check's losing positions",
        """The losing positions of the policy that the run saved as its best. The same checks chose and scored that
        policy, so this figure flatters the method.""",
        lambda row: cells.median(row.best_checks, "losing_positions", cells.count),
        sheet={
            "losing_positions": lambda run: run.best.get("losing_positions"),
            "best_steps": lambda run: run.best.get("steps"),
        },
    ),
    Column(
        "afterwards",
        """For the runs that trained on after a certificate, the share of later checks that were certified, and the
        number of runs whose last check was.""",
        cells.afterwards,
        sheet={
            "later_checks": lambda run: len(run.later_checks),
            "later_checks_certified": lambda run: fmean(run.later_checks) if run.later_checks else None,
        },
    ),
    INCOMPLETE,
)
