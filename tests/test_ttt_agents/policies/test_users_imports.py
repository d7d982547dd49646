"""What a user's file or trusted zip can import."""

import multiprocessing
import os
import py_compile
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import TTT, make, run
from stable_baselines3 import PPO

import ttt_agents
from ttt_envs import Game, evaluate, refute
from ttt_envs.errors import InputError

EMPTY = Game().position([]).observation()[None], np.ones((1, 9))
EXTRACTOR = """\
from stable_baselines3.common.torch_layers import FlattenExtractor
class Scaled(FlattenExtractor):
    def forward(self, boards):
        return {factor} * super().forward(boards)
"""


@pytest.fixture(autouse=True)
def _as_the_command_starts(tmp_path):
    sys.path[:] = [entry for entry in sys.path if entry not in ("", ".")]
    yield
    for name in ("my_extractor", "my_cell", "pkg", "pkg.rules", "colorsys", "bot", "between"):
        sys.modules.pop(name, None)


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)


def opening(source):
    return ttt_agents.load(source, layout="signed")(*EMPTY).item()


def test_a_file_imports_from_its_own_folder_and_then_from_the_current_one():
    write("my_cell.py", "CELL = 1")
    write("own/my_cell.py", "CELL = 2")
    for folder in ("own", "bare"):
        write(f"{folder}/bot.py", "from my_cell import CELL\ndef move(board): return CELL")
    assert [opening(f"{folder}/bot.py:move") for folder in ("own", "bare", "own", "bare")] == [2, 1, 2, 1]


def test_a_file_imports_its_own_package_even_as_it_plays():
    write("pkg/rules.py", "CELL = 5")
    write("pkg/bot.py", "def move(board):\n    from pkg.rules import CELL\n    return CELL")
    assert opening("pkg/bot.py:move") == 5


def test_the_current_folder_shadows_no_library_for_a_file_elsewhere():
    sys.modules.pop("colorsys", None)
    write("colorsys.py", "raise RuntimeError")
    write("pkg/bot.py", "import colorsys\ndef move(board): return 3")
    assert opening("pkg/bot.py:move") == 3


def rewrite_unseen(path, old, new):
    """Rewrite a file so that its cached bytecode still looks current, as a rewrite within one second does."""
    py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    before = Path(path).stat()
    write(path, Path(path).read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("source", ["bot.py:move", "bot:move"])
@pytest.mark.parametrize(
    ("code", "rewritten"),
    [
        ("def move(board): return 1", "bot.py"),
        ("from my_cell import CELL\ndef move(board): return CELL", "my_cell.py"),
        ("from between import CELL\ndef move(board): return CELL", "my_cell.py"),
        ("from pkg.rules import CELL\ndef move(board): return CELL", "pkg/rules.py"),
        ("def move(board):\n    from my_cell import CELL\n    return CELL", "my_cell.py"),
    ],
    ids=["the file", "a neighbour", "a neighbour's neighbour", "a package", "imported as it plays"],
)
def test_rewritten_code_runs_as_it_is_now(code, rewritten, source):
    write("bot.py", code)
    write("between.py", "from my_cell import CELL")
    for path in ("my_cell.py", "pkg/rules.py"):
        write(path, "CELL = 1")
    assert opening(source) == 1
    rewrite_unseen(rewritten, "1", "2")
    assert opening(source) == 2


def test_a_file_with_the_name_of_a_library_does_not_replace_it():
    write("own/colorsys.py", "def move(board): return 3")
    assert opening("own/colorsys.py:move") == 3
    assert hasattr(__import__("colorsys"), "rgb_to_hsv")


PICKLES_ITS_TABLE = """
import pathlib, pickle

FILE = pathlib.Path(__file__).with_suffix(".pkl")

class {name}:
    def cell(self):
        return {cell}

if __name__ == "__main__":
    FILE.write_bytes(pickle.dumps({name}()))
"""


def test_each_file_reopens_what_it_pickled_as_the_main_script():
    main = sys.modules["__main__"]
    reopens = "TABLE = pickle.loads(FILE.read_bytes())\ndef move(board): return TABLE.cell()"
    for cell, path in enumerate(["ann/bot.py", "bob/bot.py"]):
        write(path, PICKLES_ITS_TABLE.format(name="Table", cell=cell) + reopens)
        run(sys.executable, path)
        assert opening(f"{path}:move") == cell
    assert sys.modules["__main__"] is main


def test_a_pickle_that_is_opened_during_play_never_gets_another_files_class():
    reopens = "def move(board): return pickle.loads(FILE.read_bytes()).cell()"
    for cell, path in enumerate(["ann/bot.py", "bob/bot.py"]):
        write(path, PICKLES_ITS_TABLE.format(name="LateTable", cell=cell) + reopens)
        run(sys.executable, path)
    assert opening("ann/bot.py:move") == 0
    with pytest.raises(InputError, match="LateTable"):
        opening("bob/bot.py:move")


USES_A_POOL = """
import functools, multiprocessing

LAYOUT = "xo"

def rank(cell):
    return -abs(cell - 4)

@functools.cache
def ranks():
    with multiprocessing.get_context("{method}").Pool(1) as pool:
        return pool.map(rank, range(9))

def move(board):
    return max((cell for cell in range(9) if board[cell] == " "), key=ranks().__getitem__)
"""


@pytest.mark.slow
@pytest.mark.parametrize("command", ["evaluate", "grade"])
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_file_may_use_a_pool_of_processes(method, command):
    write("own/agent.py", USES_A_POOL.format(method=method))
    assert "can be beaten in both seats" in run(*TTT, command, "own/agent.py", timeout=60).stdout


@pytest.mark.parametrize("source", ["Bot.PY", "Bot.PY:move"])
def test_a_suffix_may_be_in_capitals(source):
    write("Bot.PY", "def move(board): return 6")
    assert opening(source) == 6


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("file", ["bot.py", "my_cell.py"])
def test_a_file_that_python_cannot_decode_is_named(file, encoding):
    write("bot.py", "import my_cell")
    Path(file).write_text("name = 'José'", encoding=encoding)
    with pytest.raises(InputError, match=f"^{file} is not saved as UTF-8"):
        ttt_agents.load("bot.py")


def save_with_extractor(path, source, factor):
    """The score of the live model. Its extractor is then forgotten, as in a new process."""
    write(source, EXTRACTOR.format(factor=factor))
    sys.modules["my_extractor"] = module = type(sys)("my_extractor")
    vars(module).update(runpy.run_path(source, run_name="my_extractor"))
    sys.modules["my_extractor"] = module
    model = PPO("MlpPolicy", make("normal"), policy_kwargs={"features_extractor_class": module.Scaled}, seed=0)
    model.save(path)
    del sys.modules["my_extractor"]
    return evaluate(model, opponent="random")


@pytest.mark.filterwarnings("ignore::UserWarning")  # untrained models play poorly
def test_each_zip_gets_the_extractor_beside_it_or_in_the_current_folder():
    expected = {
        "ann/model.zip": save_with_extractor("ann/model.zip", "ann/my_extractor.py", 1),
        "bob/model.zip": save_with_extractor("bob/model.zip", "bob/my_extractor.py", -1),
        "models/model.zip": save_with_extractor("models/model.zip", "my_extractor.py", 50),
    }
    assert len({score.win for score in expected.values()}) == 3
    for path, score in expected.items():
        assert evaluate(ttt_agents.load(path, trust=True), opponent="random") == score


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_missing_extractor_is_named_with_where_to_put_it():
    save_with_extractor("model.zip", "elsewhere/my_extractor.py", 1)
    with pytest.raises(InputError, match="my_extractor") as refusal:
        ttt_agents.load("model.zip", trust=True)
    assert "beside it" in refusal.value.advice


def test_a_module_with_the_name_of_one_of_pythons_is_the_users_own_and_its_state_is_copied():
    import statistics

    write("own/statistics.py", "CELLS = list(range(9))\ndef next_cell():\n    return CELLS.pop(0)")
    write("own/bot.py", "import statistics\nLAYOUT = 'xo'\ndef move(board):\n    return statistics.next_cell()")
    agent = ttt_agents.load("own/bot.py")
    assert [refute(agent, "normal", seat="first")[0] for _ in range(2)] == [0, 0]
    assert sys.modules["statistics"] is statistics
