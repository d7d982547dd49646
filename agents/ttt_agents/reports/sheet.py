"""`report.csv`: a row for each run.

A plain column such as `exploitability` is from the run's best check. The report's tables show the last check instead,
which is `last_exploitability` here. An axis of the grid with the name of another column gets `grid.` in front.
"""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from ttt_agents.reports.records import RunRecord
from ttt_agents.runs.logs import csv_text
from ttt_agents.storage.files import FORMAT


def sheet_text(groups: Mapping[str, Sequence[RunRecord]]) -> str:
    rows = [_row(name, run) for name, runs in groups.items() for run in runs]
    return csv_text(rows, list(dict.fromkeys(column for row in rows for column in row)))


def _row(name: str, run: RunRecord) -> dict[str, Any]:
    certificate, best, last = run.certificate or {}, run.best, run.last
    row = {
        "setting": name,
        "folder": str(run.folder),
        "seed": str(run.settings.get("seed", "")),
        "status": run.status,
        "certified": run.certificate is not None,
        **{f"{column}_to_certificate": _plain(certificate.get(column)) for column in ("steps", "moves", "seconds")},
        "exploitability": best.get("exploitability"),
        "optimal_move_rate": best.get("optimal_move_rate"),
        "problem": run.problem,
        "format": FORMAT,
        "track": run.track,
        "losing_positions": _plain(best.get("losing_positions")),
        "certified_at_end": run.ends_certified,
        "later_checks": len(run.later_checks),
        "later_checks_certified": fmean(run.later_checks) if run.later_checks else None,
        "best_steps": _plain(best.get("steps")),
        "expected_return": best.get("expected_return"),
        "mean_length": best.get("mean_length"),
        "last_steps": _plain(last.get("steps")),
        "last_losing_positions": _plain(last.get("losing_positions")),
        "last_exploitability": last.get("exploitability"),
        "last_optimal_move_rate": last.get("optimal_move_rate"),
        "last_expected_return": last.get("expected_return"),
        "trained_on": str(run.game or ""),
        "nothing_to_prove": run.nothing_to_prove,
        "return_against_perfect": best.get("return_against_perfect"),
        "last_return_against_perfect": last.get("return_against_perfect"),
        "last_return_first": last.get("return_first"),
        "last_return_second": last.get("return_second"),
    }
    return row | {f"grid.{axis}" if axis in row else axis: choice for axis, choice in run.axes.items()}


def _plain(figure: float | None) -> float | None:
    return int(figure) if figure is not None and figure.is_integer() else figure
