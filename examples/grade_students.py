"""Grade a class, or show a student their own result. See docs/grading.md. This is no sandbox for students' code."""

import argparse
import ast
import csv
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from html import escape
from pathlib import Path
from statistics import fmean
from symtable import symtable
from typing import Any

import ttt_agents
from ttt_envs import Game, InputError, act, as_policy, assess, make_policy
from ttt_envs.adapters.agent_policy import describe
from ttt_envs.game.console import as_line
from ttt_envs.policies.named import RulePolicy
from ttt_envs.scoring.best_response import BestResponsePolicy

NAMES = "policy move play agent get_move best_move choose_move make_move next_move get_action network minimax"
FIGURES = ("expected_return", "forfeit", "exploitability", "optimal_move_rate", "certified", "refutation")
COLUMNS = ["student", "problem", "return_against_random", "forfeits_against_random", "exact", "layout", "flag"]
COLUMNS += ["function", "warning", *(f"{seat}_{figure}" for seat in ("first", "second") for figure in FIGURES)]
TRIVIAL_BYTES = 500  # so little code and data holds no strategy that a wrong layout could hide
CONTRACT = """Follow the template: hand in agent.py, saved as UTF-8, in a folder with any files that it loads. It sets
LAYOUT = "xo" and defines move(board, player), with those very names. The board is a list of nine "X", "O" or " ", the
player is "X" or "O", and the answer is a cell from 0 to 8. Put any input() under if __name__ == "__main__"."""


def find_agent(submission: Path) -> tuple[Path, str]:
    """A script and the name of the agent in it, or a model's file and no name."""
    visible = [path for path in submission.rglob("*") if "/." not in f"/{path.relative_to(submission).as_posix()}"]
    files = sorted([submission, *visible])
    scripts = [path for path in files if path.suffix.lower() == ".py"]
    scripts = [path for path in scripts if b"LAYOUT" in path.read_bytes()] or scripts
    runs = [(path, "") for path in files if path.name == "policy.safetensors"]
    zips = [(path, "") for path in files if path.suffix.lower() == ".zip"]
    found = [(path, name) for path in scripts for name in agents_in(path)] or runs or zips
    if len(found) != 1:
        names = " or ".join(f"{path}:{name}".rstrip(":") for path, name in found)
        raise InputError(f"Its agent may be {names}." if found else "No agent was found.")
    return found[0]


def agents_in(script: Path) -> list[str]:
    """The template's `move`, or else each thing with a usual name that is not a helper of some other function."""
    module = ast.parse(script.read_bytes(), script.name)
    symbols = symtable(ast.unparse(module), script.name, "exec").get_symbols()
    if {"LAYOUT", "move"} <= {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}:
        return ["move"]
    names = {each.get_name() for each in symbols if each.is_imported()}
    names |= {ast.unparse(each.targets[0]) for each in module.body if isinstance(each, ast.Assign)}
    helpers = set()
    for function in ast.walk(module):
        if isinstance(function, ast.FunctionDef) and (parameters := [each.arg for each in function.args.args]):
            helpers |= {each.id for each in ast.walk(function) if isinstance(each, ast.Name)} - {function.name}
            is_given_a_move = {"cell", "move", "action", "pos", "position", "row"} & set(parameters[1:])
            if function in module.body and not is_given_a_move:
                names.add(function.name)
    return sorted(names.intersection(NAMES.split()) - helpers)


def sees_lines(policy: Any, game: Game) -> bool:
    """Whether it plays as well as one that looks a move ahead, in both seats. A misread agent does not."""
    lookahead = make_policy("lookahead", game)
    for position in [each for each in game.positions() if len(each.legal_moves) <= 5][::7]:
        board, mask, values = position.observation(), position.mask(), game.move_values(position)
        cell = act(policy, {"observation": board, "action_mask": mask})
        if not lookahead([board], [mask])[0, cell] and values.get(cell) != max(values.values()):
            return False
    return True


def flag_calls(owner: type, method: str, what: str, flags: dict[str, str], entries: set[str]) -> None:
    """Notes where a student's code reaches the method by one of `entries`, and not by training or by scoring."""
    original = getattr(owner, method)

    def watched(self: Any, *arguments: Any, **options: Any) -> Any:
        entry, caller = method, sys._getframe(1)
        while (module := caller.f_globals.get("__name__", "")).startswith(("ttt_envs.", "ttt_agents.")):
            entry, caller = caller.f_code.co_name, caller.f_back
        if entry in entries and module != "__main__" and getattr(self, "name", "") != "random":
            flags.setdefault(what, f"calls {what} at {caller.f_code.co_filename}, line {caller.f_lineno}")
        return original(self, *arguments, **options)

    setattr(owner, method, watched)


def score(path: Path, name: str, game: Game) -> dict[str, Any]:
    flags, entries = {}, {"move_values", "answer", "__call__", "move", "probabilities"}
    flag_calls(Game, "move_values", "the solver", flags, entries)
    flag_calls(RulePolicy, "answer", "a built-in policy", flags, entries)
    flag_calls(BestResponsePolicy, "answer", "best_response", flags, entries)
    names = runpy.run_path(str(path), run_name="submission") if name else {}
    entries.add("act")  # until now it may have moved an opponent in the student's training loop
    agent, layout, graded = names.get(name), names.get("LAYOUT"), f"{path.name}:{name}".rstrip(":")
    read = partial(as_policy, agent, game) if name else partial(ttt_agents.load, path.name, game)
    try:
        result, is_plain = assess(read(layout=layout), game), True
    except InputError:  # it is neither in our own form nor a model that knows its layout
        if layout or (name == "policy" and b"masks" in path.read_bytes()):
            raise
        result = assess(read(layout="auto"), game)
        own_files = [each for each in Path().iterdir() if os.fsencode(each.stem) in path.read_bytes()]
        is_trivial = sum(each.stat().st_size for each in {Path(path.name), *own_files}) < TRIVIAL_BYTES
        is_plain = is_trivial or result.certified or sees_lines(result.policy, game)
    policy, seats = result.policy, result.seats
    if not is_plain or (policy.doubt((0, 1)) and not result.certified):
        raise InputError(f"It is not clear how {graded} reads the board, or which mark it plays.")
    return {
        "function": graded,
        "layout": policy.layout,
        "flag": "calls a built-in policy" if isinstance(policy, RulePolicy) else "; ".join(flags.values()),
        "warning": " ".join(result.warnings),
        "exact": all(seat.verdict.exact for seat in seats.values()),
        "return_against_random": round(fmean(seat.results["random"].expected_return for seat in seats.values()), 4),
        "forfeits_against_random": round(fmean(seat.results["random"].forfeit for seat in seats.values()), 4),
        **{f"{seat}_{figure}": getattr(seats[seat].lead, figure, None) for seat in seats for figure in FIGURES},
        "text": str(result),
        "page": result._repr_html_(),
    }


def grade_here(submission: Path, result: Path, variant: str) -> None:
    """Runs in the submission's own process. The result goes into a file, apart from anything that a student prints."""
    unzipped = result.with_name("zip")
    teachers_folders = [submission.parent, unzipped, Path.home(), sys.prefix, sys.base_prefix, *sys.path]
    try:
        if zipfile.is_zipfile(submission) and "policy.pth" not in zipfile.ZipFile(submission).namelist():
            zipfile.ZipFile(submission).extractall(unzipped)
            submission = unzipped
        path, name = find_agent(submission)
        os.chdir(path.parent)  # so that it finds its data files and its own modules
        sys.path[0], sys.argv = str(path.parent), [path.name]
        row = score(path, name, Game(variant))
    except (Exception, SystemExit) as error:
        cause = error.cause if isinstance(error, InputError) else f"{describe(error)}."
        row = {"problem": " ".join(f"{cause} {CONTRACT}".split())}
    texts = {key: without(teachers_folders, cell) for key, cell in row.items() if isinstance(cell, str)}
    result.write_text(json.dumps(row | texts))


def without(folders: list[Any], text: str) -> str:
    for folder in sorted((str(each) for each in folders if Path(each).name), key=len, reverse=True):
        for spelling in (folder, escape(folder), repr(folder)[1:-1]):
            text = re.sub(rf"{re.escape(spelling)}[\\/]*", "", text)
    return text


def grade(submission: Path, variant: str, seconds: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        result, silent = Path(scratch, "result.json").resolve(), subprocess.DEVNULL
        command = [sys.executable, "-B", __file__, submission.resolve(), result, "--variant", variant, "--one"]
        try:
            subprocess.run(command, stdin=silent, stdout=silent, stderr=silent, timeout=seconds)
        except subprocess.TimeoutExpired:
            return {"problem": f"It took more than {seconds:g} s. Train beforehand, cache any search, open no window."}
        return json.loads(result.read_text()) if result.exists() else {"problem": "its process ended without a score"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of submissions or, with no CSV, your own submission")
    parser.add_argument("grades", type=Path, nargs="?", help="the CSV; the pages go into a folder beside it")
    parser.add_argument("--variant", default="normal", choices=["normal", "misere", "notakto"])
    parser.add_argument("--seconds", type=float, default=120, help="the limit for each student")
    parser.add_argument("--one", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")
    if not (options.folder.is_dir() or (options.folder.exists() and (options.one or not options.grades))):
        parser.error(f"{options.folder} {'is not a folder' if options.folder.exists() else 'does not exist'}")
    if options.one:
        return grade_here(options.folder, options.grades, options.variant)
    if not options.grades:
        row = grade(options.folder, options.variant, options.seconds)
        return print(row.get("problem") or f"Graded {row['function']}. Flag: {row['flag'] or 'none'}.\n\n{row['text']}")
    submissions = [path for path in sorted(options.folder.iterdir()) if not path.name.startswith((".", "__"))]
    (pages := options.grades.with_name(f"{options.grades.stem}-feedback")).mkdir(parents=True, exist_ok=True)
    with options.grades.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        (sheet := csv.writer(file)).writerow(COLUMNS)
        for submission in submissions:
            row = {"student": submission.name} | grade(submission, options.variant, options.seconds)
            as_text = partial(re.sub, r"^(?=\s*[=+@-])", "'")  # or a spreadsheet would run it as a formula
            sheet.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in map(row.get, COLUMNS))
            name, body = escape(submission.name), row.get("page") or f"<p>Not graded. {escape(row['problem'])}</p>"
            head = f'<!doctype html><meta charset="utf-8"><title>{name}</title><body style="font-family:sans-serif">'
            Path(pages, f"{submission.name}.html").write_text(f"{head}<h1>{name}</h1>{body}", "utf-8", "replace")
            print(as_line(f"{submission.name}: {row.get('problem') or row['flag'] or row['warning'] or 'graded'}"))
    print(f"Wrote {options.grades} and {pages}")


if __name__ == "__main__":
    main()
