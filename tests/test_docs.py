"""Runs each page's snippets in order, as a reader would."""

import io
import re
import runpy
import shlex
import shutil
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from helpers import ROOT, make, run, slow_except
from stable_baselines3 import PPO
from submissions import PERFECT, win_or_block

import ttt_agents
import ttt_envs
from ttt_agents.learners.registry import LEARNERS
from ttt_agents.settings.raw import RawConfig
from ttt_agents.training.config import OpponentSettings
from ttt_agents.training.config_reader import read_config
from ttt_envs.play.window import Window

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED_PAGES = sorted((ROOT / "tests" / "stored").glob("*/manual/*.md"))
# What CHANGELOG.md tells the users of a released snippet to change.
UPGRADE_STEPS = {'"learner": {"epsilon": 0.2}}': '"learner": {"epsilon": 0.2}, "symmetries": True}'}
# These install packages, need other machines or measure for minutes. Each is covered where it says.
COVERED_ELSEWHERE = {
    r"make (test|docs)": "the gate that this run is part of",
    r"make demo": "test_project.py runs its script",
    r"python -m venv|source |pip install|python scripts/check_install": "test_project.py installs a wheel",
    r"dask |ttt sweep .* --scheduler": "test_sweeps.py runs them on 127.0.0.1",
    r"python scripts/run_tutorial": "test_tutorial.py compares its outputs",
    r"python examples/study.py|ttt report runs/study": "test_examples.py runs a short study, and reports on it",
    r"make benchmark|python scripts/(benchmark|rebuild_docs|draw_pictures)": "test_project.py runs their quick parts",
}
# A snippet's language, its code, and any output that is shown right after it.
SNIPPET = re.compile(r"^```(\S*)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
# The figures that such a snippet prints depend on the machine's speed and on its rounding.
TRAINING = re.compile(r"train|learn|sweep|report|runs/")
A_CLASS = {
    "ann.py": PERFECT,
    "bob.py": f"LAYOUT = 'xo'\n{win_or_block('X', 'O', ' ')}",
    "cy.py": "LAYOUT = 'xo'\n\ndef move(board, player)\n",
    "di.py": "LAYOUT = 'position'\ndef move(position):\n    values = position.game.move_values(position)\n"
    "    return max(values, key=values.get)\n",
}


def text_of(page):
    return page.read_text(encoding="utf-8")


WITH_SNIPPETS = [page for page in PAGES if "```" in text_of(page)]
QUICK_PAGES = [
    page
    for page in WITH_SNIPPETS
    if page.stem not in ("README", "export", "training", "grading", "own-learner", "sb3", "sweeps", "ladder")
]


@pytest.fixture
def _a_readers_files():
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy("examples/agent.py", "agent.py")
    Path("mine.py").write_text("def policy(observations, masks):\n    return masks.argmax(axis=1)\n")
    Path("submissions").mkdir()
    for name, code in A_CLASS.items():
        Path("submissions", name).write_text(code)
    PPO("MlpPolicy", make("normal")).save("model.zip")


@pytest.fixture
def follow(_a_readers_files, ttt, monkeypatch, capfd):
    """Runs a snippet after those before it, and returns what it printed."""
    monkeypatch.setattr(Window, "run", Window.tick)
    monkeypatch.setattr("builtins.input", lambda prompt: "q")
    names = {}

    def run_snippet(language, snippet):
        assert language in ("python", "yaml", "sh", "text", "{eval-rst}")
        capfd.readouterr()
        if language == "python":
            exec(compile(snippet, "the manual", "exec"), names)
        elif language == "yaml" and "grid:" in snippet:
            Path("grid.yaml").write_text(snippet)
        elif language == "yaml":
            assert read_config(RawConfig.of(yaml.safe_load(snippet))) == read_config(RawConfig.of(None))
        elif language == "sh":
            lines = [line for line in snippet.splitlines() if not re.match("|".join(COVERED_ELSEWHERE), line)]
            return "\n".join(output_of(line, ttt) for line in lines)
        return capfd.readouterr().out

    return run_snippet


def snippets_of(page):
    """pyproject.toml leaves SuperSuit out where installing it needs a compiler, so its snippet may be left out too."""
    return [
        each for each in SNIPPET.findall(text_of(page)) if "import supersuit" not in each[1] or find_spec("supersuit")
    ]


@pytest.mark.parametrize("page", slow_except(WITH_SNIPPETS, quick=QUICK_PAGES), ids=lambda page: page.stem)
def test_snippets_run(page, follow):
    """A block of text that directly follows a snippet must be what the snippet prints."""
    for language, snippet, shown in snippets_of(page):
        printed = follow(language, snippet)
        if shown:
            assert shows(shown, printed, any_figures=bool(TRAINING.search(snippet))), printed


def code_of(page):
    return [(language, snippet) for language, snippet, _ in snippets_of(page) if language != "text"]


@pytest.mark.slow
@pytest.mark.parametrize("page", RELEASED_PAGES, ids=lambda page: page.stem)
def test_the_snippets_of_the_released_manual_still_run(page, request):
    released = code_of(page)
    if any(code_of(current)[: len(released)] == released for current in PAGES):
        pytest.skip("a page of today's manual begins with the same snippets, so test_snippets_run runs them")
    follow = request.getfixturevalue("follow")
    for language, snippet in released:
        for old, new in UPGRADE_STEPS.items():
            snippet = snippet.replace(old, new)
        follow(language, snippet)


def output_of(line, ttt):
    program, *arguments = shlex.split(line, comments=True)
    if program == "python":
        return run(sys.executable, *arguments).stdout
    assert program == "ttt"
    if arguments[-2:-1] == [">"]:
        Path(arguments[-1]).write_text(ttt(*arguments[:-2]).out, encoding="utf-8")
        return ""
    return ttt(*arguments).out


def shows(shown, printed, any_figures):
    """Whether `shown` is `printed`, apart from spacing. A line of three dots stands for lines that are left out."""

    def plain(text):
        return "".join((re.sub(r"[-+<>]?\d[\d,.]*", "0", text) if any_figures else text).split())

    parts = re.split(r"^\.\.\.$", shown, flags=re.MULTILINE)
    return re.fullmatch(".*".join(re.escape(plain(part)) for part in parts), plain(printed)) is not None


@pytest.mark.slow
def test_the_onnx_snippet_runs_in_the_encoding_of_windows_and_saves_no_paths(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    for_torch, for_onnx, _ = re.findall(r"```python\n(.*?)```", text_of(ROOT / "docs/export.md"), re.DOTALL)
    exec(for_torch + for_onnx, {})
    assert not re.search(rb"\w\.py\b|site-packages", Path("notakto.onnx").read_bytes())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def test_the_pages_that_the_source_names_exist():
    source = "".join(text_of(path) for top in ("ttt_envs", "agents") for path in (ROOT / top).rglob("*.py"))
    for page, anchor in set(re.findall(r"(docs/[\w-]+\.md)#?([\w-]*)", source)):
        assert anchor in ["", *anchors_of(ROOT / page)], page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere_and_tables_are_filled_in(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists()
        assert not anchor or anchor in anchors_of(path)
    assert all((page.parent / source).exists() for source in re.findall(r'<img src="(.*?)"', text_of(page)))
    assert "-->\n<!--" not in text_of(page)


def test_the_reference_has_every_public_name():
    described = set(re.findall(r"^\.\. \S+:: ttt_\w+\.(\w+)(?:\(\))?$", text_of(ROOT / "docs/api.md"), re.MULTILINE))
    assert described == {*ttt_envs.__all__, *ttt_agents.__all__}


def test_the_table_of_claims_is_current():
    sys.path.append(str(ROOT / "scripts"))
    assert runpy.run_path(str(ROOT / "scripts" / "rebuild_docs.py"))["claims_table"]() in text_of(
        ROOT / "docs/paper.md"
    )


def test_every_setting_is_documented_with_its_default():
    rows = {
        key: [cell.strip() for cell in cells.split("|")]
        for keys, cells in re.findall(r"^\| (`.*?`) \|(.*)", text_of(ROOT / "docs/settings.md"), re.MULTILINE)
        for key in re.findall(r"\w+", keys)
    }
    config = read_config(RawConfig.of(None))
    assert set(type(config).model_fields) | set(OpponentSettings.model_fields) <= set(rows) | set(LEARNERS)
    for column, algo in enumerate(LEARNERS):
        for key, default in getattr(config, algo):
            assert yaml.safe_load(rows[key][column]) == default, (algo, key)


def test_the_citation_names_this_release():
    citation = yaml.safe_load(text_of(ROOT / "CITATION.cff"))
    assert citation["version"] == tomllib.loads(text_of(ROOT / "pyproject.toml"))["project"]["version"]
