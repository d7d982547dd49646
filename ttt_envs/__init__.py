"""Normal, misère and Notakto tic-tac-toe for reinforcement learning, scored exactly.

Importing this package registers its Gymnasium and PettingZoo ids. The names below are its whole
public interface.
"""

from ttt_envs.envs.aec import env
from ttt_envs.envs.parallel import parallel_env
from ttt_envs.envs.registration import register as _register
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.position import Position
from ttt_envs.policies.adapters import act
from ttt_envs.policies.named import make_policy
from ttt_envs.render import assessment_text as _assessment_text  # noqa: F401 (it makes results printable)
from ttt_envs.scoring.assessment import assess
from ttt_envs.scoring.judging import estimate, evaluate, refute
from ttt_envs.scoring.layout_choice import as_policy
from ttt_envs.scoring.sampling import Estimate
from ttt_envs.scoring.score import Score

__all__ = [
    "Estimate",
    "Game",
    "InputError",
    "Position",
    "Score",
    "act",
    "as_policy",
    "assess",
    "env",
    "estimate",
    "evaluate",
    "make_policy",
    "parallel_env",
    "refute",
]

_register()
