"""Normal, misère and Notakto tic-tac-toe for reinforcement learning, scored exactly.

Importing this package registers its Gymnasium and PettingZoo ids. The names below are its whole
public interface.
"""

from ttt_envs.envs.aec import env
from ttt_envs.envs.parallel import parallel_env
from ttt_envs.envs.registration import register as _register
from ttt_envs.game.game import Game
from ttt_envs.game.position import Position
from ttt_envs.policies.adapters import act, as_policy
from ttt_envs.policies.named import make_policy
from ttt_envs.scoring.score import Score, evaluate, refute

__all__ = ["Game", "Position", "Score", "act", "as_policy", "env", "evaluate", "make_policy", "parallel_env", "refute"]

_register()
