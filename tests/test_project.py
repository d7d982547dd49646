"""The package as a whole: its public names, its layers, its wheel and its scripts."""

import ast
import inspect
import os
import re
import shutil
import sys
import sysconfig
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, ending_of, run
from PIL import Image

import ttt_agents
import ttt_envs


def test_every_public_argument_is_typed_and_documented():
    for package in (ttt_envs, ttt_agents):
        for name in set(package.__all__) - {"Assessment", "InputError", "Policy", "Position"}:
            thing = getattr(package, name)
            if "Made by" not in thing.__doc__:
                for argument in inspect.signature(thing).parameters.values():
                    assert argument.annotation is not argument.empty, (name, argument)
                    assert f":param {argument.name}:" in thing.__doc__ or argument.name == "mistyped", (name, argument)


# Each folder imports only from those before it. A folder with subfolders has two entries: "base" for its files on
# which the subfolders build, which BASES lists, and its own name for the files that use the subfolders.
LAYERS = """
    ttt_envs.errors ttt_envs.game ttt_envs.policies
    ttt_envs.scoring.base ttt_envs.scoring.exact ttt_envs.scoring.copying ttt_envs.scoring
    ttt_envs.adapters.base ttt_envs.adapters.sb3 ttt_envs.adapters
    ttt_envs.render.base ttt_envs.render.text ttt_envs.render.pictures ttt_envs.render.notebook ttt_envs.render
    ttt_envs.play ttt_envs.envs ttt_envs.api ttt_envs
    ttt_agents.storage ttt_agents.settings ttt_agents.runs ttt_agents.policies
    ttt_agents.loading
    ttt_agents.sb3 ttt_agents.learners ttt_agents.training ttt_agents.sweeps
    ttt_agents.reports.base ttt_agents.reports.figures ttt_agents.reports
    ttt_agents.grading ttt_agents.cli ttt_agents
""".split()  # noqa: SIM905
BASES = {
    "ttt_envs.scoring": "dice",
    "ttt_envs.adapters": "agent answers calls evaluation_mode inputs module_forms modules options parameters scores",
    "ttt_envs.render": "captions colours match strips",
    "ttt_agents.reports": "numbers progress_file records sb3_log sections statistics",
}


def module_of(path):
    return re.sub(r"^agents/|(/__init__)?\.py$", "", path.relative_to(ROOT).as_posix()).replace("/", ".")


def depth_of(module):
    folder, _, name = module.rpartition(".")
    if name in BASES.get(folder, "").split():
        return LAYERS.index(f"{folder}.base")
    return LAYERS.index(module if module in LAYERS else folder)


def imports_of(path, modules):
    """The modules of ours that a file imports, inside its functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in modules)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, path
            for alias in node.names if node.module in modules else ():
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


def all_modules():
    return {module_of(path): path for top in ("ttt_envs", "agents") for path in (ROOT / top).rglob("*.py")}


def test_each_folder_imports_only_from_those_above():
    modules = all_modules()
    upward = [
        (module, imported)
        for module, path in modules.items()
        for imported in imports_of(path, modules)
        if depth_of(imported) > depth_of(module)
    ]
    assert upward == []


# These imports serve only annotations, in modules that are handed the object which calls them.
IMPORTS_OF_A_CALLER = {
    ("ttt_envs.game.position", "ttt_envs.game.game"),
    ("ttt_envs.game.history", "ttt_envs.game.game"),
    ("ttt_agents.runs.migrate", "ttt_agents.runs.folder"),
}


def test_imports_form_no_circle():
    modules = all_modules()
    graph = {module: set(imports_of(path, modules)) for module, path in modules.items()}
    for module, caller in IMPORTS_OF_A_CALLER:
        graph[module].remove(caller)
    assert set(TopologicalSorter(graph).static_order()) == set(modules)  # a CycleError names the circle


@pytest.mark.slow
def test_a_wheel_holds_all_the_source_and_works_beside_a_users_agents_py():
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "--no-index", ROOT)
    (wheel,) = Path().glob("*.whl")
    expected = {
        path.relative_to(package.parent).as_posix()
        for package in (ROOT / "ttt_envs", ROOT / "agents" / "ttt_agents")
        for path in (*package.rglob("*.py"), package / "py.typed")
    }
    expected |= {f"ttt_agents/{path.relative_to(ROOT).as_posix()}" for path in (ROOT / "configs").rglob("*.yaml")}
    expected.add("ttt_agents/examples/agent.py")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == expected

    run(sys.executable, "-m", "venv", "--without-pip", "clean")
    paths = sysconfig.get_paths("venv", {"base": str(Path("clean").resolve())})
    python = shutil.which("python", path=paths["scripts"])
    run(*pip, "--python", python, "install", "--no-deps", "--no-index", wheel)
    # Borrows the dependencies, but not the editable install, which is a .pth file among them.
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert "clean" in run(python, "-c", "import ttt_agents; print(ttt_agents.__file__)").stdout
    template = run(python, "-m", "ttt_agents", "grade", "--template").stdout
    assert template == (ROOT / "examples" / "agent.py").read_text(encoding="utf-8")
    code = f"import check_install; check_install.use(check_install.Path({paths['scripts']!r}))"
    text = run(sys.executable, "-c", code, env=os.environ | {"PYTHONPATH": str(ROOT / "scripts")}).stdout
    assert "runs/notakto is unbeatable as first player" in text and "Wrote game.gif" in text


@pytest.mark.slow
def test_the_demo_prints_one_scorecard_and_says_where_its_gifs_are():
    text = run(sys.executable, ROOT / "scripts" / "demo.py").stdout
    assert text.count("As second player against the paper's first player") == 1
    assert [ending_of(folder)["stopped"] for folder in Path("runs").iterdir()] == ["certified"] * 3
    assert [Image.open(path).n_frames >= 5 for path in re.findall(r"\S+\.gif", text)] == [True] * 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "page", "words"),
    [
        ("benchmark.py --write --only memory", "benchmarks.md", "peak KiB"),
        ("rebuild_docs.py claims", "paper.md", "**fails**"),
    ],
)
def test_scripts_rewrite_only_their_own_part_of_a_page(command, page, words):
    for folder in ("scripts", "docs"):
        shutil.copytree(ROOT / folder, folder)
    path = Path("docs", page)
    prose = re.sub(r"(?s)(<!-- \w+ -->\n).*?(<!-- end)", r"\1\2", path.read_text(encoding="utf-8"))
    path.write_text(prose, encoding="utf-8")
    run(sys.executable, *f"scripts/{command}".split())
    rebuilt = path.read_text(encoding="utf-8")
    assert words in rebuilt and words not in prose
    assert re.sub(r"(?s)(<!-- \w+ -->\n).*?(<!-- end)", r"\1\2", rebuilt) == prose


@pytest.mark.slow
def test_the_manuals_pictures_of_games_are_current():
    shutil.copytree(ROOT / "scripts", "scripts")
    Path("docs/images").mkdir(parents=True)
    run(sys.executable, "scripts/draw_pictures.py", "--only", "variants", "game", "refutation", "window")
    drawn = list(Path("docs/images").iterdir())
    assert len(drawn) == 6
    for path in drawn:
        now, shipped = (np.array(Image.open(each).convert("L"), dtype=int) for each in (path, ROOT / path))
        assert now.shape == shipped.shape and (abs(now - shipped) > 100).mean() < 0.01, path  # fonts render unequally
