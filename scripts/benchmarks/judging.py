"""The cost of judging a run on 4x4 with lines of 4, each way in a fresh process."""

import io
import json
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.timing import Table, peak_megabytes, timed

_CONFIG = {"rows": 4, "cols": 4, "line": 4, "steps": 20_000, "goal": "budget", "ppo": {"hidden": [128, 128]}}
_WAYS = {"refute": "`refute` in both seats", "command": "`ttt evaluate RUN`", "evaluate": "`evaluate` in both seats"}


def measure() -> Table:
    from ttt_agents import train

    with tempfile.TemporaryDirectory() as folder:
        train(_CONFIG, folder)
        rounds = [{way: _in_a_fresh_process(way, folder) for way in _WAYS} for _ in range(3)]
    rows = []
    for way, words in _WAYS.items():
        seconds, megabytes = map(median, zip(*(each[way] for each in rounds), strict=True))
        rows.append([words, f"{seconds:.1f}", f"{megabytes:.0f}"])
    return ["a run on 4x4 with lines of 4", "seconds", "peak MB"], rows


def cost(way: str, folder: str) -> tuple[float, float]:
    return timed(partial(_judge, way, folder)), peak_megabytes()


def _in_a_fresh_process(way: str, folder: str) -> list[float]:
    code = f"import json, benchmarks.judging as m; print(json.dumps(m.cost({way!r}, {folder!r})))"
    figures: list[float] = json.loads(
        subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[1])
    )
    return figures


def _judge(way: str, folder: str) -> None:
    """The imports are on the clock, as they are for a user."""
    import ttt_agents.cli
    import ttt_envs

    if way == "command":
        with redirect_stdout(io.StringIO()), suppress(SystemExit):
            ttt_agents.cli.main(["evaluate", folder])
        return
    policy = ttt_agents.load(folder)
    for seat in ("first", "second"):
        getattr(ttt_envs, way)(policy, policy.game, seat=seat)
