"""Normal, misère and Notakto tic-tac-toe for reinforcement learning, scored exactly.

Importing this package registers its Gymnasium and PettingZoo ids. The names in `__all__` are its whole public
interface.

To read the code, begin with `api.py`, which holds the public functions that take an agent. Each folder imports only
from the folders before it in this list: `game` (the rules and the solver), `policies` (the built-in players), `scoring`
(scores and verdicts), `adapters` (a user's agent as a policy), `render` (text and pictures), `play` (games against a
person) and `envs` (the environments).
"""

from ttt_envs.api import act, as_policy, assess, best_response, estimate, evaluate, play_against, play_game, refute
from ttt_envs.envs.aec import TicTacToeAECEnv
from ttt_envs.envs.parallel import TicTacToeParallelEnv
from ttt_envs.envs.pettingzoo_envs import env, parallel_env
from ttt_envs.envs.registration import register as _register
from ttt_envs.envs.single import TicTacToeEnv
from ttt_envs.envs.vector import TicTacToeVectorEnv
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.position import Position
from ttt_envs.policies.named import make_policy
from ttt_envs.policies.protocol import Policy
from ttt_envs.render.notebook import html as _notebooks  # noqa: F401 (registers how results are printed)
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

_register()
