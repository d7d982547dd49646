"""What a user's file or trusted zip can import."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import make
from stable_baselines3 import PPO

import ttt_agents
from ttt_envs import Game, evaluate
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
    for name in ("my_extractor", "my_cell", "pkg", "pkg.rules", "colorsys"):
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
