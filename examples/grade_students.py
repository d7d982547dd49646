"""Grade a class, or show a student their own result. See docs/grading.md. This is no sandbox for students' code."""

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
import zipfile
from contextlib import suppress
from functools import partial
from html import escape
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import ttt_agents
from ttt_envs import Game, InputError, as_policy, assess
from ttt_envs.adapters.agent_policy import describe
from ttt_envs.game.layouts import NUMERIC_LAYOUTS
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.policies.named import RulePolicy

NAMES = "policy move play agent get_move best_move choose_move make_move next_move get_action network minimax"
FIGURES = ("expected_return", "forfeit", "exploitability", "optimal_move_rate", "certified", "refutation")
COLUMNS = ["student", "problem", "return_against_random", "forfeits_against_random", "exact", "layout", "flag"]
COLUMNS += ["function", "warning", *(f"{seat}_{figure}" for seat in ("first", "second") for figure in FIGURES)]
CONTRACT = """Follow the template: hand in agent.py, saved as UTF-8, in a folder with any files that it loads. It sets
LAYOUT = "xo" and defines move(board, player), which may call your own code. The board is a list of nine "X", "O" or
" ", the player is "X" or "O", and the answer is a cell from 0 to 8. Put any input() under if __name__ == "__main__"."""


def find_agent(submission: Path) -> tuple[Path, str]:
    """A script and the name of the agent in it, or a model's file and no name."""
    files = [path for path in (submission, *submission.rglob("*")) if not path.name.startswith((".", "opponent-"))]
    texts = {path: path.read_text("utf-8-sig", "replace") for path in sorted(files) if path.suffix.lower() == ".py"}
    takes_board = r"\(\s*\w(?![^)]*,\s*(cell|move|action|pos|position|row)\b)"  # and no move to be made on it
    code = {}  # by script and name, the likeliest first
    for name, path in product(NAMES.split(), texts):
        if match := re.search(rf"(?ms)^(def {name}{takes_board}|{name} *[:=]).*?(?=^\w|\Z)", texts[path]):
            code[path, name] = match[0]
    stated = [(path, name) for path, name in code if name == "move" and re.search(r"(?m)^LAYOUT\b", texts[path])]
    stated = stated or [key for key in code if re.match(r"def policy\([^)]*masks", code[key])]
    functions = [key for key in code if code[key].startswith("def ")]
    # No agent is a table or an object that those functions use, or a search that any function of a board calls.
    data = re.findall(r"\b(policy|agent|network)[.[(]", " ".join(map(code.get, functions)))
    bodies = re.findall(r"(?ms)^def (?!minimax)\w+\(\s*\w.*?(?=^\w|\Z)", "\n".join(texts.values()))
    search = re.findall(r"\b(minimax)\(", " ".join(bodies))
    found = [key for key in code if key[1] not in search and (key in functions or key[1] not in data)]
    helpers = ["play", *re.findall(r"\w+", code[found[0]])] if found else []
    found[1:] = [key for key in found[1:] if key[1] == found[0][1] or (key in functions and key[1] not in helpers)]
    runs = [(path, "") for path in files if path.name == "policy.safetensors"]
    found = stated or found or runs or [(path, "") for path in files if path.suffix.lower() == ".zip"]
    if len(found := [key for key in found if key[0].name == "agent.py"] or found) != 1:
        names = " or ".join(f"{path}:{name}".rstrip(":") for path, name in found)
        raise InputError(f"Its agent may be {names}." if found else "No agent was found.")
    return found[0]


def find_layout(read: Any, game: Game) -> str | None:
    """The layout in which `read(layout=...)` plays without fault, or clearly best in both seats. Otherwise None."""
    if (likely := read(layout="auto").layout) == "moves":  # which no other can be mistaken for
        return likely
    values = {each: game.move_values(each) for each in game.positions() if len(each.legal_moves) <= 6}
    positions = [each for each in values if len(set(values[each].values())) > 1]
    positions, cells, right = positions[:: len(positions) // 300 + 1], {}, {}
    # Each layout is also tried with the marks swapped, which shows up code that always plays O, or calls itself -1.
    for layout, swap in product(NUMERIC_LAYOUTS if likely in NUMERIC_LAYOUTS else [likely], (False, True)):
        with suppress(InputError), seeded_globals(0):
            boards = [each.observation(3 - each.to_move if swap else None) for each in positions]
            answers = read(layout=layout)(boards, [each.mask() for each in positions])
            cells[layout, swap] = chosen = answers if answers.ndim == 1 else answers.argmax(axis=1)
            pairs = zip(map(values.get, positions), chosen, strict=True)
            right[layout, swap] = np.array([value.get(cell) == max(value.values()) for value, cell in pairs])
    best = max(right, key=lambda reading: (not reading[1], right[reading].mean()), default=(None, False))
    is_blind = game.variant != "notakto" and np.array_equal(cells.get(best), cells.get((best[0], True)))
    seats = [[each.to_move == player for each in positions] for player in (1, 2)]
    rivals = [(other, seat) for other, seat in product(cells, seats) if (cells[other] != cells[best])[seat].any()]
    is_close = any(right[other][seat].mean() > right[best][seat].mean() - 0.05 for other, seat in rivals)
    return best[0] if np.all(right.get(best)) or not (is_blind or is_close) else None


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
    names = runpy.run_path(str(path), run_name="submission") if name else {}
    entries.add("act")  # until now it may have moved an opponent in the student's own training loop
    agent, layout, is_guess = names.get(name), names.get("LAYOUT"), False
    read = partial(as_policy, agent, game) if name else partial(ttt_agents.load, path.name, game)
    try:
        policy = read(layout=layout)
        if layout is None and inspect.isroutine(agent):  # then it has our own form, if it can answer a batch
            positions = [game.position([0, 1, 5, 7, cell]) for cell in (3, 6, 8)]  # late, to spare a slow search
            policy([each.observation() for each in positions], [each.mask() for each in positions])
    except InputError:
        if layout or (inspect.isroutine(agent) and "masks" in inspect.signature(agent).parameters):
            raise
        # A few hundred bytes, with the files that they name, hold no strategy that a wrong layout could hide.
        named = [each for each in Path().iterdir() if os.fsencode(each.stem) in path.read_bytes()]
        is_guess = sum(each.stat().st_size for each in (path, *named)) > 500
        policy = (layout := find_layout(read, game) if is_guess else "auto") and read(layout=layout)
    result, graded = policy and assess(policy, game), f"{path.name}:{name}".rstrip(":")
    if not result or (result.warnings and (is_guess or policy.doubt((0, 1)))):
        raise InputError(f"It is not clear how {graded} reads the board, or which mark it plays.")
    if any(seat.verdict.withheld for seat in result.seats.values()):
        raise InputError(f"The move of {graded} depends on its earlier calls. Choose from the board alone.")
    row = {"function": graded, "layout": policy.layout, "warning": " ".join(result.warnings), "text": str(result)}
    row["flag"] = "calls a built-in policy" if isinstance(policy, RulePolicy) else "; ".join(flags.values())
    against_random = [seat.results["random"] for seat in result.seats.values()]
    row["return_against_random"] = round(np.mean([each.expected_return for each in against_random]), 4)
    row["forfeits_against_random"] = round(np.mean([each.forfeit for each in against_random]), 4)
    row |= {"exact": all(seat.verdict.exact for seat in result.seats.values()), "page": result._repr_html_()}
    return row | {f"{s}_{each}": getattr(result.seats[s].lead, each, None) for s in result.seats for each in FIGURES}


def grade_here(submission: Path, result: Path, variant: str) -> None:
    """Runs in the submission's own process. The result goes into a file, apart from anything that a student prints."""
    folders = (submission.parent, result.with_name("zip"), Path.home(), sys.prefix, sys.base_prefix, *sys.path)
    try:
        if zipfile.is_zipfile(submission) and "policy.pth" not in zipfile.ZipFile(submission).namelist():
            zipfile.ZipFile(submission).extractall(submission := result.with_name("zip"))
        path, name = find_agent(submission)
        os.chdir(path.parent)  # so that it finds its data files and its own modules
        sys.path[0], sys.argv = str(path.parent), [path.name]
        row = score(path, name, Game(variant))
    except (Exception, SystemExit) as error:
        cause = error.cause if isinstance(error, InputError) else f"{describe(error)}."
        row = {"problem": " ".join(f"{cause} {CONTRACT}".split())}
    forms = {each for path in map(str, folders) if Path(path).name for each in (path, escape(path), repr(path)[1:-1])}
    hide = partial(re.sub, rf"({'|'.join(map(re.escape, sorted(forms, reverse=True)))})[\\/]*", "")
    result.write_text(json.dumps({key: hide(cell) if isinstance(cell, str) else cell for key, cell in row.items()}))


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
            line = f"{submission.name}: {row.get('problem') or row['flag'] or row['warning'] or 'graded'}"
            print("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line))
    print(f"Wrote {options.grades} and {pages}")


if __name__ == "__main__":
    main()
