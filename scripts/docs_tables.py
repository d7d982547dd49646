"""Writing measured tables into the docs, between their markers."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from ttt_agents.storage.files import write_atomically

ROOT = Path(__file__).parents[1]
RUNS = ROOT / "runs" / "docs"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def publish(page: str, name: str, text: str) -> None:
    path = ROOT / "docs" / page
    start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
    before, rest = path.read_text(encoding="utf-8").split(start)
    write_atomically(path, f"{before}{start}\n{text}\n{end}{rest.split(end)[1]}")


def machine(*packages: str) -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    versions = ", ".join(f"{package} {version(package)}" for package in ("numpy", "torch", *packages))
    return (
        f"Measured on {os.cpu_count()} cores of {model[1] if model else platform.machine()}, with "
        f"{platform.system()}, Python {platform.python_version()}, {versions}."
    )
