"""The cost of solving and judging on larger boards, each in a fresh process with its imports on the clock."""

import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks.timing import Table, peak_megabytes, timed

_CONFIG = {"rows": 4, "cols": 4, "line": 4, "steps": 20_000, "goal": "budget", "ppo": {"hidden": [128, 128]}}
_PEER = "3x4: OpenSpiel, only listing the positions"


def measure() -> Table:
    from ttt_agents import train

    with tempfile.TemporaryDirectory() as folder:
        train(_CONFIG, folder)
        names = [name for name in _works(folder) if name != _PEER or find_spec("pyspiel")]
        rounds = [{name: _in_a_fresh_process(name, folder) for name in names} for _ in range(3)]
    rows = []
    for name in names:
        seconds, megabytes = map(median, zip(*(each[name] for each in rounds), strict=True))
        rows.append([name, f"{seconds:.1f}", f"{megabytes:.0f}"])
    return ["work", "seconds", "peak MB"], rows


def cost(name: str, folder: str) -> tuple[float, float]:
    return timed(_works(folder)[name]), peak_megabytes()


def _works(folder: str) -> dict[str, Callable[[], None]]:
    return {
        _PEER: _list_in_open_spiel,
        "3x4: solving it": partial(_solve, 3, 4, 3),
        "4x4: solving it": partial(_solve, 4, 4, 4),
        "4x4: `solution()`, with all its positions": partial(_solution, None),
        "4x4: `solution(sample=100_000)`": partial(_solution, 100_000),
        "4x4: `refute` of a run, in both seats": partial(_judge, "refute", folder),
        "4x4: `ttt evaluate` of that run": partial(_run_the_command, folder),
        "4x4: `evaluate` of it, in both seats": partial(_judge, "evaluate", folder),
    }


def _in_a_fresh_process(name: str, folder: str) -> list[float]:
    code = f"import json, benchmarks.large_boards as m; print(json.dumps(m.cost({name!r}, {folder!r})))"
    figures: list[float] = json.loads(
        subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[1])
    )
    return figures


def _list_in_open_spiel() -> None:
    """Only lists the positions, which is the first step of OpenSpiel's tabular solvers."""
    import pyspiel
    from open_spiel.python.algorithms.get_all_states import get_all_states

    get_all_states(pyspiel.load_game("mnk", {"m": 4, "n": 3, "k": 3}), to_string=str)


def _solve(rows: int, cols: int, line: int) -> None:
    from ttt_envs import Game

    game = Game("normal", rows, cols, line)
    game.move_values(game.position())


def _solution(sample: int | None) -> None:
    from ttt_envs import Game

    Game("normal", 4, 4, 4).solution(sample)


def _judge(function: str, folder: str) -> None:
    import ttt_agents
    import ttt_envs

    policy = ttt_agents.load(folder)
    for seat in ("first", "second"):
        getattr(ttt_envs, function)(policy, policy.game, seat=seat)


def _run_the_command(folder: str) -> None:
    from ttt_agents.cli import main

    with redirect_stdout(io.StringIO()), suppress(SystemExit):
        main(["evaluate", folder])
