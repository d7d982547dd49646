"""Install the project into a clean environment, use the command as a user would, and optionally run the quick tests.

The environment gets the newest libraries that pip can install, or their lower bounds with --lowest.
The test tools are never pinned. The tests of SuperSuit, TorchScript and TorchRL are skipped where those are missing.
"""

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
QUICK_TESTS = ("-n", "2", "--dist", "worksteal", "-m", "not slow")


def lower_bounds() -> list[str]:
    """Each library that the package imports, pinned to the oldest release that pyproject.toml allows."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    bounds = project["dependencies"] + project["optional-dependencies"]["cluster"]
    return [bound.replace(">=", "==") for bound in bounds]


def install(python: Path, requirements: list[str], extras: str, from_git: bool) -> None:
    """Install the project, from a wheel of the checkout or its last commit, with its `extras` and `requirements`."""
    pip = [str(python), "-m", "pip"]
    with tempfile.TemporaryDirectory() as wheels:
        if from_git:
            url = ROOT.as_uri().replace("file://", "git+file://localhost", 1)  # an old pip wants a host in the URL
        else:
            subprocess.run([*pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", wheels, ROOT], check=True)
            url = next(Path(wheels).glob("*.whl")).as_uri()
        # pip keeps an installed copy that has the same version number, even if the source has changed.
        subprocess.run([*pip, "uninstall", "--quiet", "--yes", "ttt-envs"], check=True)
        subprocess.run([*pip, "install", f"ttt-envs{extras} @ {url}", *requirements], check=True)
    subprocess.run([*pip, "list"], check=True)


def use(programs: Path) -> None:
    """Run `COMMANDS` beside a user's own agents.py, a name that the installed package must leave free."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "agents.py").write_text("def policy(boards, masks):\n    return masks.argmax(axis=1)\n")
        for command in COMMANDS:
            subprocess.run([programs / "ttt", *command.split()], cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path, help="the environment to make, outside the checkout; it is left in place")
    parser.add_argument("extra", nargs="*", help="more requirements, such as torch==2.13.0")
    parser.add_argument("--git", action="store_true", help="install the last commit by URL, and not a wheel")
    parser.add_argument("--lowest", action="store_true", help="install every dependency at its lower bound")
    parser.add_argument("--test", action="store_true", help="also install the test tools, and run the quick tests")
    parser.add_argument("--reuse", action="store_true", help="keep the libraries of an environment that exists")
    arguments = parser.parse_intermixed_args()
    if not arguments.venv.exists():
        subprocess.run([sys.executable, "-m", "venv", arguments.venv], check=True)
    elif not arguments.reuse:
        parser.error(f"{arguments.venv} exists; name a new folder, or add --reuse to install into this one")
    programs = arguments.venv.resolve() / ("Scripts" if os.name == "nt" else "bin")
    pins = lower_bounds() if arguments.lowest else []
    extras = ""
    if arguments.test:
        extras = "[test]" if arguments.lowest else "[dev]"  # `dev` adds TorchRL, which refuses the oldest torch
    install(programs / "python", [*pins, *arguments.extra], extras, from_git=arguments.git)
    use(programs)
    if arguments.test:
        # Unlike `python -m pytest`, the program does not put the checkout on the path, so the installed copy is tested.
        sys.exit(subprocess.run([programs / "pytest", *QUICK_TESTS], cwd=ROOT).returncode)


if __name__ == "__main__":
    main()
