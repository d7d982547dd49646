"""Install the project into a clean environment, and use it from a folder that has its own agents.py."""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = (
    "train configs/notakto.yaml",
    "evaluate runs/notakto agents:policy",
    "watch paper runs/notakto --out game.gif",
    "report runs",
)


def use(programs: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "agents.py").write_text("def policy(boards, masks):\n    return masks.argmax(axis=1)\n")
        for command in COMMANDS:
            subprocess.run([programs / "ttt", *command.split()], cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path, help="the environment to make; it is left in place")
    parser.add_argument("extra", nargs="*", help="more requirements, such as torch==2.13.0")
    parser.add_argument("--git", action="store_true", help="install the last commit by URL, and not a wheel")
    parser.add_argument("--lowest", action="store_true", help="install every dependency at its lower bound")
    arguments = parser.parse_intermixed_args()
    if arguments.venv.exists():
        parser.error(f"{arguments.venv} exists; name a new folder")
    subprocess.run([sys.executable, "-m", "venv", arguments.venv], check=True)
    programs = arguments.venv.resolve() / ("Scripts" if os.name == "nt" else "bin")
    pip = [str(programs / "python"), "-m", "pip", "--quiet"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    bounds = project["dependencies"] + project["optional-dependencies"]["cluster"]
    pins = [bound.replace(">=", "==") for bound in bounds if arguments.lowest]
    with tempfile.TemporaryDirectory() as wheels:
        if not arguments.git:
            subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", wheels, ROOT], check=True)
        source = f"git+{ROOT.as_uri()}" if arguments.git else next(Path(wheels).glob("*.whl"))
        subprocess.run([*pip, "install", source, *pins, *arguments.extra], check=True)
    use(programs)


if __name__ == "__main__":
    main()
