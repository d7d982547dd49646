"""Grade a folder of policies into a CSV, each in its own process with a time limit.

    python examples/grade_students.py submissions grades.csv --variant misere

A submission is a run folder, an SB3 .zip, or a .py file with `policy(observations, masks)`.
A process keeps a crash or an endless loop from spoiling other grades. It is no sandbox: a .py file
runs with your rights, so use a container for code that you do not trust.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

FIGURES = ("expected_return", "exploitability", "optimal_move_rate", "certified", "refutation")
COLUMNS = ["student", "problem", *(f"{seat}_{figure}" for seat in ("first", "second") for figure in FIGURES)]


def grade(submission: Path, variant: str, seconds: float) -> dict[str, object]:
    source = f"{submission.resolve()}{':policy' if submission.suffix == '.py' else ''}"
    command = [sys.executable, "-m", "ttt_agents", "evaluate", source, "--variant", variant, "--opponent", "paper"]
    # Files and not pipes, so that a policy that prints without end fills no memory.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            subprocess.run([*command, "--json"], stdin=subprocess.DEVNULL, stdout=out, stderr=err, timeout=seconds)
            out.seek(0)
            rows = json.load(out)["scores"]
        except subprocess.TimeoutExpired:
            return {"problem": f"took more than {seconds:g} s"}
        except ValueError:
            err.seek(max(0, err.seek(0, 2) - 2000))
            _, found, message = ("\n" + err.read().decode(errors="replace")).rpartition("\nError: ")
            return {"problem": " ".join(message.split()) if found else "its process ended without a score"}
    return {f"{row['seat']}_{figure}": row[figure] for row in rows for figure in FIGURES}


def as_text(cell: object) -> object:
    """Keep a spreadsheet from running a student's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("grades", type=Path)
    parser.add_argument("--variant", default="normal", choices=["normal", "misere", "notakto"])
    parser.add_argument("--seconds", type=float, default=60, help="the limit for each student")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    submissions = [path for path in sorted(arguments.folder.iterdir()) if not path.name.startswith((".", "__"))]
    with arguments.grades.open("w", newline="", encoding="utf-8-sig") as file:
        sheet = csv.DictWriter(file, COLUMNS)
        sheet.writeheader()
        for submission in submissions:
            row = {"student": submission.name} | grade(submission, arguments.variant, arguments.seconds)
            sheet.writerow({column: as_text(cell) for column, cell in row.items()})
            print(f"{submission.name}: {row.get('problem', 'graded')}")


if __name__ == "__main__":
    main()
