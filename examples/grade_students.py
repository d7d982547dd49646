"""Grade a class into a CSV and a page of feedback for each student.

    python examples/grade_students.py submissions grades.csv --variant misere

A submission is a .py file, an SB3 .zip, a run folder, or a folder that holds one of those and any data files. A
script's agent is a function or torch module with one of the names in AGENT_NAMES. It may read a board in any layout,
which is found by trial unless the script sets, say, LAYOUT = "xo". It may break ties at random.

Each is scored in its own process with a time limit, so a crash or an endless loop spoils no other grade. That is no
sandbox: a script runs with your rights, so use a container for code that you do not trust.
"""

import argparse
import csv
import inspect
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import traceback
from html import escape
from pathlib import Path
from statistics import fmean

import ttt_agents
import ttt_envs

AGENT_NAMES = "policy move play agent network get_move best_move choose_move make_move next_move get_action minimax"
FIGURES = ("expected_return", "forfeit", "exploitability", "optimal_move_rate", "certified", "refutation")
COLUMNS = ["student", "problem", "return_against_random", "forfeits_against_random", "exact", "layout", "flag"]
COLUMNS += [f"{seat}_{figure}" for seat in ("first", "second") for figure in FIGURES]


def find_agent(submission: Path) -> tuple[Path, str | None]:
    """A file, and if it is a script, the name of the agent in it."""
    files = (
        [submission]
        if submission.is_file()
        else sorted(submission.rglob("*"), key=lambda path: (len(path.parts), path))
    )
    files = [path for path in files if path.is_file() and not path.name.startswith(".")]
    for name in AGENT_NAMES.split():
        for script in (path for path in files if path.suffix == ".py"):
            if re.search(rf"^(def {name}\(|{name} *[:=])", script.read_text(errors="replace"), re.MULTILINE):
                return script, name
    for path in files:
        if path.suffix == ".zip" or path.name == "policy.safetensors":
            return path, None
    raise ttt_envs.InputError(f"No agent was found. Name your function one of: {AGENT_NAMES}.")


def watch_for_help(script: Path) -> set[str]:
    """A set that will name whatever of our own play the student's code calls on. It cannot catch all cheating."""
    used, own_files = set(), {str(path) for path in script.parent.rglob("*.py")} - {__file__}

    def watch(owner: type, method: str, what: str) -> None:
        original = getattr(owner, method)

        def watched(*arguments, **options):
            callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
            if what not in used and any(name in own_files for name in callers):
                used.add(what)
            return original(*arguments, **options)

        setattr(owner, method, watched)

    watch(ttt_envs.Game, "move_values", "the solver")
    watch(type(ttt_envs.make_policy("random")), "answer", "a built-in policy")
    return used


def assess(submission: Path, variant: str) -> tuple[ttt_envs.Assessment, set[str]]:
    path, name = find_agent(submission)
    if name is None:
        return ttt_envs.assess(ttt_agents.load(path, variant, layout="auto"), variant), set()
    used = watch_for_help(path)
    os.chdir(path.parent)  # so that it finds its data files and its own modules
    sys.path.insert(0, str(path.parent))
    names = runpy.run_path(str(path), run_name="submission")
    agent, layout = names[name], names.get("LAYOUT")
    if isinstance(agent, str | type(ttt_envs.make_policy("random"))):
        used.add("a built-in policy")
    is_function = inspect.isfunction(agent) or inspect.ismethod(agent)
    if layout is None and is_function and not takes_batches(agent, variant):
        layout = "auto"
    return ttt_envs.assess(agent, variant, layout=layout), used


def takes_batches(function, variant: str) -> bool:
    """Whether it is `policy(observations, masks)`, in our own form."""
    parameters = list(inspect.signature(function).parameters)
    if len(parameters) != 2 or not ("mask" in parameters[1] or parameters[1] in ("m", "_")):
        return False
    # Late positions, to spare a slow search, that hold no line even when both play X.
    positions = [ttt_envs.Game(variant).position([0, 1, 5, 7, cell]) for cell in (3, 6, 8)]
    try:
        ttt_envs.as_policy(function, variant)(
            [each.observation() for each in positions], [each.mask() for each in positions]
        )
    except ttt_envs.InputError:
        return parameters[1].endswith("masks")  # then its error is the one to show
    return True


def grade_here(submission: Path, variant: str) -> dict[str, object]:
    try:
        assessment, used = assess(submission, variant)
    except (Exception, SystemExit) as error:
        own = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(str(submission))
        ]
        where = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
        problem = str(error) if isinstance(error, ttt_envs.InputError) else f"{type(error).__name__}: {error}{where}"
        return {"problem": " ".join(problem.split())}
    against_random = [seat.results["random"] for seat in assessment.seats.values()]
    row = {
        # Against the paper's player most weak agents lose every game. Against random play they still differ.
        "return_against_random": round(fmean(result.expected_return for result in against_random), 4),
        "forfeits_against_random": round(fmean(result.forfeit for result in against_random), 4),
        "exact": isinstance(against_random[0], ttt_envs.Score),
        "layout": assessment.policy.layout,
        "flag": f"calls {' and '.join(sorted(used))}" if used else "",
        "feedback": assessment._repr_html_(),
    }
    seats = assessment.seats.items()
    return row | {f"{name}_{figure}": getattr(seat.lead, figure, None) for name, seat in seats for figure in FIGURES}


def grade(submission: Path, variant: str, seconds: float) -> dict[str, object]:
    """The result comes back in a file of its own, so nothing that a student prints can get mixed into it."""
    with tempfile.TemporaryDirectory() as scratch:
        result, silent = Path(scratch, "result.json"), subprocess.DEVNULL
        command = [
            sys.executable,
            Path(__file__).resolve(),
            submission.resolve(),
            result,
            "--variant",
            variant,
            "--one",
        ]
        try:
            subprocess.run(command, stdin=silent, stdout=silent, stderr=silent, timeout=seconds)
        except subprocess.TimeoutExpired:
            return {"problem": f"took more than {seconds:g} s"}
        return json.loads(result.read_text()) if result.exists() else {"problem": "its process ended without a score"}


def as_text(cell: object) -> object:
    """Keep a spreadsheet from running a student's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def printable(text: str) -> str:
    """Keep a terminal from obeying control characters in a student's text, or failing on its letters."""
    shown = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    return shown.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)


def write_feedback(folder: Path, row: dict[str, object]) -> None:
    name = escape(str(row["student"]))
    body = row.get("feedback") or f"<p>This could not be scored: {escape(str(row['problem']))}</p>"
    head = f'<!doctype html><meta charset="utf-8"><title>{name}</title><body style="font-family:sans-serif">'
    Path(folder, f"{row['student']}.html").write_text(
        f"{head}<h1>{name}</h1>{body}", encoding="utf-8", errors="replace"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("grades", type=Path, help="the CSV; the pages go into a folder beside it")
    parser.add_argument("--variant", default="normal", choices=["normal", "misere", "notakto"])
    parser.add_argument("--seconds", type=float, default=120, help="the limit for each student")
    parser.add_argument("--one", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        arguments.grades.write_text(json.dumps(grade_here(arguments.folder, arguments.variant)))
        return
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    submissions = [
        path
        for path in sorted(arguments.folder.iterdir())
        if not path.name.startswith((".", "__")) and (path.is_dir() or path.suffix in (".py", ".zip", ".ipynb"))
    ]
    pages = arguments.grades.with_name(f"{arguments.grades.stem}-feedback")
    pages.mkdir(parents=True, exist_ok=True)
    with arguments.grades.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        sheet = csv.DictWriter(file, COLUMNS)
        sheet.writeheader()
        for submission in submissions:
            row = {"student": submission.name} | grade(submission, arguments.variant, arguments.seconds)
            sheet.writerow({column: as_text(row.get(column)) for column in COLUMNS})
            write_feedback(pages, row)
            print(printable(f"{submission.name}: {row.get('problem') or row['flag'] or 'graded'}"))
    print(f"Wrote {arguments.grades} and {pages}")


if __name__ == "__main__":
    main()
