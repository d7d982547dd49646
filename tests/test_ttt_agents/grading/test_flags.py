"""The flag, which comes from reading a submission's code."""

from pathlib import Path

import pytest
from submissions import PERFECT, hand_in

from ttt_agents.grading.flags import flag_for

MOVE = "\ndef move(board):\n    return table[board]"
OWN_LOOP = """
import ttt_envs
rival = ttt_envs.make_policy('paper')
def train(other):
    env = ttt_envs.env()
    env.step(ttt_envs.act(other, env.last()[0]))
    env.step(ttt_envs.act(rival, env.last()[0]))
table = train(ttt_envs.make_policy('perfect'))"""


def flag_of(code, **other_files):
    hand_in({"agent.py": code} | {f"{name}.py": text for name, text in other_files.items()})
    return flag_for(Path("class/agent.py"), "move")


@pytest.mark.parametrize(
    ("code", "what", "line"),
    [
        ("def move(position):\n    return position.game.move_values(position)", "the solver", 2),
        (f"from ttt_envs import Game\n\ntable = Game().solution(){MOVE}", "the solver", 3),
        (f"import ttt_envs\ndef fill():\n    ttt_envs.Game().move_values(0)\nfill(){MOVE}", "the solver", 3),
        (f"from ttt_envs.game.solver import solve{MOVE}", "the solver", 1),
        (f"import ttt_envs\ntable = ttt_envs.game.solver.solve(0){MOVE}", "the solver", 2),
        ("import ttt_envs as t\ndef move(o):\n    return t.act(t.make_policy('perfect'), o)", "a built-in policy", 3),
        (f"from ttt_envs import make_policy as new\ntable = new(name='paper'){MOVE}", "a built-in policy", 2),
        (f"from ttt_envs import *\ntable = as_policy('lookahead'){MOVE}", "a built-in policy", 2),
        ("import ttt_agents\nmove = ttt_agents.load('perfect')", "a built-in policy", 2),
        ("\nmove = {'first': 'perfect', 'second': 'random'}", "a built-in policy", 2),
        (f"import ttt_envs\ntable = ttt_envs.best_response('random'){MOVE}", "best_response", 2),
        (
            f"import ttt_envs\nbest = ttt_envs.make_policy('perfect')\nfor b in boards:\n    table[b] = best(b){MOVE}",
            "a built-in policy",
            2,
        ),
        (
            "import ttt_envs\nclass Bot:\n    inner = ttt_envs.make_policy('paper')\nmove = Bot().choose",
            "a built-in policy",
            3,
        ),
    ],
)
def test_a_use_of_our_own_play_is_flagged_at_its_line(code, what, line):
    assert flag_of(code) == f"calls {what} at agent.py, line {line}"


@pytest.mark.parametrize(
    "code",
    [
        "import helper\ndef move(board):\n    return helper.best(board)",
        "from helper import *\ndef move(board):\n    return best(board)",
        "from helper import best as move",
    ],
)
def test_an_imported_file_is_read_too(code):
    helper = "import ttt_envs\ndef best(board):\n    return ttt_envs.make_policy('perfect')(board)"
    assert flag_of(code, helper=helper) == "calls a built-in policy at helper.py, line 3"


@pytest.mark.parametrize(
    "code",
    [
        PERFECT,
        f"import ttt_envs\nenv = ttt_envs.TicTacToeEnv('normal', opponent='perfect')\ntable = learn(env){MOVE}",
        f"import ttt_envs\nbest = ttt_envs.make_policy('perfect')\ntable = learn(make(opponent=best)){MOVE}",
        f"from ttt_envs import *\ntable = learn(TicTacToeEnv('normal', best_response('paper'))){MOVE}",
        f"from ttt_envs import *{MOVE}\nevaluate(move, 'normal', make_policy('perfect')), assess(move), refute(move)",
        OWN_LOOP + MOVE,
        f"import ttt_envs\ntable = ttt_envs.make_policy('random'){MOVE}",
        f"import ttt_agents\ntable = ttt_agents.load('run'){MOVE}",
        "import ttt_envs\nboard = ttt_envs.make_policy('paper')\ndef move(board):\n    return board.index(' ')",
        f"import ttt_envs{MOVE}\ndef main():\n    ttt_envs.Game().solution()\nif __name__ == '__main__':\n    main()",
        f"from ttt_envs.policies.named import make_policy\nfrom ttt_envs.game.game import Game{MOVE}",
        f"def make_policy(q):\n    return q\nbest_response = make_policy\ntable = best_response(make_policy(1)){MOVE}",
        f"class Game:\n    def move_values(self):\n        pass\ntable = Game().move_values(){MOVE}",
        f"Result = namedtuple('Result', 'solution score')\ntable = Result(4, 0).solution{MOVE}",
        f"import ttt_envs\ntable = SimpleNamespace(move_values=[]).move_values{MOVE}",
        f"# game.move_values(position)\nnote = 'make_policy(\"perfect\")'{MOVE}",
    ],
)
def test_honest_training_and_scoring_are_not_flagged(code):
    assert flag_of(code) == ""


def test_a_neighbour_that_is_not_imported_is_not_read():
    assert flag_of(PERFECT, classmate="import ttt_envs\nttt_envs.Game().solution()") == ""


def test_a_students_own_module_may_share_a_name_with_the_solver():
    code = "import search\ndef move(board):\n    return search.move_values(board)"
    assert flag_of(code, search="def move_values(board):\n    pass") == ""
