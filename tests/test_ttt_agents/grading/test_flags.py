"""The flag, which comes from what a submission does as it loads and moves."""

import pytest
from submissions import PERFECT, hand_in

from ttt_agents.grading.grades import Terms
from ttt_agents.grading.worker import grade_here

HEAD = "from ttt_envs import *; LAYOUT = 'position'; START = Game().position()\n"
MOVE = "\ndef move(position):\n    return 4"
ASK = "(START.observation()[None], START.mask()[None])"
OWN_LOOP = """
rival = make_policy('paper')
def train():
    game = env()
    game.reset()
    game.step(act(rival, game.last()[0]))
train()"""


@pytest.fixture
def flag_of(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", [])

    def flag(code, **other_files):
        hand_in({"agent.py": code} | {f"{name}.py": text for name, text in other_files.items()})
        grade = grade_here(tmp_path / "class", tmp_path / "scratch", Terms("normal", 60, 2000, 30))
        assert grade.problem == ""
        return grade.flag

    return flag


@pytest.mark.parametrize(
    ("code", "what", "line"),
    [
        ("def move(position):\n    position.game.move_values(position)\n    return 4", "the solver", 3),
        (f"table = Game().solution(){MOVE}", "the solver", 2),
        (f"from ttt_envs.game.solver import solve\nsolve(Game().rules){MOVE}", "the solver", 3),
        (f"best_response('random'){ASK}{MOVE}", "the solver", 2),
        (f"best = make_policy('perfect')\ntable = [best{ASK}]{MOVE}", "a built-in policy", 3),
        ("NAME = 'perfect'\nmove = as_policy(NAME, 'normal'); del LAYOUT", "a built-in policy", 3),
        ("import ttt_agents\nmove = ttt_agents.load('paper')", "a built-in policy", 3),
        ("move = {'first': make_policy('perfect'), 'second': 'random'}", "a built-in policy", 2),
        (
            "def move(p):\n    act(make_policy('paper'), {'observation': p.observation(), 'action_mask': p.mask()})\n"
            "    return 4",
            "a built-in policy",
            3,
        ),
    ],
)
def test_a_use_of_our_own_play_is_flagged_at_its_line(flag_of, code, what, line):
    assert flag_of(HEAD + code) == f"calls {what} at agent.py, line {line}"


def test_a_policys_name_is_flagged_as_an_agent(flag_of):
    assert flag_of("move = 'perfect'") == "plays a built-in policy"


def test_the_line_may_be_in_an_imported_file(flag_of):
    helper = f"{HEAD}def best():\n    Game().move_values(START)\n    return 4"
    code = "import my_helper\nLAYOUT = 'xo'\ndef move(board):\n    return my_helper.best()"
    assert flag_of(code, my_helper=helper) == "calls the solver at my_helper.py, line 3"


@pytest.mark.parametrize(
    "code",
    [
        "game = TicTacToeEnv('normal', opponent=make_policy('perfect')); game.reset(seed=0); game.step(8)",
        "game = TicTacToeEnv('normal', opponent=best_response('paper')); game.reset(seed=0); game.step(8)",
        "evaluate('random', 'normal', make_policy('perfect')), refute('lookahead'), print(assess('paper'))",
        "print(play_game('paper', 'perfect'), Game().replay([4, 1, 0, 2, 8]))",
        OWN_LOOP,
        f"make_policy('random'){ASK}",
        "if __name__ == '__main__':\n    Game().solution()",
    ],
)
def test_honest_training_and_scoring_are_not_flagged(flag_of, code):
    assert flag_of(HEAD + code + MOVE) == ""


def test_a_search_of_ones_own_is_not_flagged_while_its_layout_is_found(flag_of):
    assert flag_of(PERFECT.replace("LAYOUT = 'xo'", "")) == ""
