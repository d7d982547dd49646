"""Running the same measurement on today's code and on the last release, each in a fresh process."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

RELEASE = "382a425"
_ROOT = Path(__file__).parents[2]


def side_by_side(measure: Callable[..., list[float]], *arguments: Any, rounds: int = 3) -> list[list[float]]:
    """The medians of each figure, today and then in the release. `measure` may use only the public names of both."""
    code = f"import json, {measure.__module__} as m; print(json.dumps(m.{measure.__name__}(*{arguments!r})))"
    trees = _ROOT, Path(_released_tree().name)
    turns = [[_figures(tree, code) for tree in trees] for _ in range(rounds)]
    return [[*map(median, zip(*runs, strict=True))] for runs in zip(*turns, strict=True)]


def _figures(tree: Path, code: str) -> list[float]:
    paths = os.pathsep.join(map(str, (tree, tree / "agents", _ROOT / "scripts")))
    settings = {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | settings, cwd=tree, stdout=subprocess.PIPE, check=True
    )
    figures: list[float] = json.loads(done.stdout)
    return figures


@cache
def _released_tree() -> "tempfile.TemporaryDirectory[str]":
    archive = subprocess.run(["git", "archive", RELEASE], cwd=_ROOT, stdout=subprocess.PIPE, check=True).stdout
    folder = tempfile.TemporaryDirectory()
    with tarfile.open(fileobj=io.BytesIO(archive)) as tree:
        tree.extractall(folder.name, filter="data")
    return folder
