"""Normal, misère and Notakto tic-tac-toe for reinforcement learning, scored exactly.

Importing this package registers its Gymnasium and PettingZoo ids. The names in `__all__` are its whole public
interface. Docstrings point to the manual, which is the folder docs/ in the project's source and is not installed.

To read the code, begin with `api.py`, which holds the public functions that take an agent. Each folder imports only
from the folders before it in this list: `game` (the rules and the solver), `policies` (the built-in players), `scoring`
(scores and verdicts), `adapters` (a user's agent as a policy), `render` (text and pictures), `play` (games against a
person) and `envs` (the environments).

The code uses the terms of docs/glossary.md, and these too:

    side          a seat as an index: 0 or 1
    player        a seat as PettingZoo and `Position.to_move` number it: 1 or 2
    ply           the number of moves made so far, by both players
    key           a position packed into one integer, as the rules take it
    node          an index into a graph's sorted positions. In a tree of games, each sequence of moves has its own
    turn          a node at which a given side is to move
    ranking       the numbering of all positions by which the solver's dense arrays are indexed
    state         in a batch of games: a key, the learner's side, and whether the mover has forfeited
    history       a position with the moves that led to it
    policy table  a policy's answers at all its turns, gathered once
    dice          whatever makes an agent's moves random
    module        one rule of the paper's strategies, such as "mirror", unless it is torch's or Python's

One backward pass and one forward pass over the graph (`game/graph.py`) give every exact figure. An `InputError` has a
`cause` and an `advice`, and code that needs either reads that field, never the message.
"""

import gymnasium
import pettingzoo

from ttt_envs.api import act, as_policy, assess, best_response, estimate, evaluate, play_against, play_game, refute
from ttt_envs.envs.aec import TicTacToeAECEnv
from ttt_envs.envs.parallel import TicTacToeParallelEnv
from ttt_envs.envs.pettingzoo_envs import env, parallel_env
from ttt_envs.envs.single import TicTacToeEnv
from ttt_envs.envs.vector import TicTacToeVectorEnv
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.position import Position
from ttt_envs.game.variants import VARIANTS
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import Policy
from ttt_envs.render.notebook import html as _notebooks  # noqa: F401 (registers how results show in a notebook)
from ttt_envs.render.text import assessment_text as _text  # noqa: F401 (registers how results are printed)
from ttt_envs.scoring.assessment import Assessment
from ttt_envs.scoring.sampling import Estimate
from ttt_envs.scoring.score import Score

__all__ = [
    "Assessment",
    "Estimate",
    "Game",
    "InputError",
    "Policy",
    "Position",
    "Score",
    "TicTacToeAECEnv",
    "TicTacToeEnv",
    "TicTacToeParallelEnv",
    "TicTacToeVectorEnv",
    "act",
    "as_policy",
    "assess",
    "best_response",
    "env",
    "estimate",
    "evaluate",
    "make_policy",
    "parallel_env",
    "play_against",
    "play_game",
    "refute",
]


def _register() -> None:
    """Give each variant its ids, such as "ttt_envs/Misere-v0" in Gymnasium and "ttt_envs/misere-v0" in PettingZoo."""
    for variant in VARIANTS:
        gymnasium.register(
            f"ttt_envs/{variant.capitalize()}-v0",
            entry_point="ttt_envs.envs.single:TicTacToeEnv",
            vector_entry_point="ttt_envs.envs.vector:TicTacToeVectorEnv",
            kwargs={"game": variant},
            disable_env_checker=True,  # the tests run the full checker, and its wrapper slows every step
        )
        name = f"ttt_envs/{variant}-v0"
        pettingzoo.register("aec", name, "ttt_envs:env", kwargs={"game": variant})
        pettingzoo.register("parallel", name, "ttt_envs:parallel_env", kwargs={"game": variant})


_register()
