"""What an SB3 model's last observations say about how it sees a board."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from ttt_envs.adapters.model_inputs import LayoutMismatchError
from ttt_envs.adapters.sb3.model import Observations, SB3Model, board_space, in_one_line
from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns

Encoder = Callable[[Turns], Any]

_MOST_OBSERVATIONS = 64
_MARKS = np.array([[0, 0], [1, 0], [0, 1]], dtype=np.int8)  # in planes: empty, the mover's mark, the opponent's mark

HOW_TO_WRAP = """If the model was trained behind wrappers, put them in a function, as in this agent.py:
    def wrap(env):
        return ...  # as in training, such as VecFrameStack(DummyVecEnv([lambda: env]), 2)
Then pass wrapper=wrap (--wrapper agent.py:wrap), and as layout= (--layout) that of the environment inside them."""


class NotItsBoardsError(LayoutMismatchError):
    """A model can take boards in this layout, but its last observations from training are not such boards."""


def last_boards(model: SB3Model, game: Game, encode: Encoder) -> Array | None:
    """The model's last observations decoded into planes, or None if `encode` could not have produced them.

    The boards need not be legal positions, because the model may have been trained in another environment.
    """
    if model.last_observations is None:
        return np.zeros((0, game.cells, 2), dtype=np.int8)
    # Encode every board that has at most one mark. Each cell of an observation is then decoded as the mark whose
    # encoded board is nearest to the observation.
    lone_marks = np.eye(game.cells, dtype=np.int8)[:, None, :, None] * _MARKS[None, :, None, :]
    probes = encode(_as_turns(game, lone_marks))
    if _shapes(probes) != _shapes(model.last_observations):
        return None
    observed = _flat(model.last_observations)[:_MOST_OBSERVATIONS]
    distances = abs(observed[:, None] - _flat(probes)).sum(axis=2).reshape(len(observed), game.cells, len(_MARKS))
    boards: Array = _MARKS[distances.argmin(axis=2)]
    return boards if np.allclose(_flat(encode(_as_turns(game, boards))), observed, atol=1e-3) else None


def doubt_from_bounds(model: SB3Model, name: str, bounds: tuple[int, int], layout: str) -> str:
    """A warning if the bounds of the model's observation space differ from the layout's.

    The bounds are the only evidence when the last observations show no mark. A mismatch is no error, because
    environments often declare loose bounds.
    """
    space = board_space(model.network.observation_space)
    if not isinstance(space, spaces.Box) or (space.low.min(), space.high.max()) == bounds:
        return ""
    return (
        f"The model {name} may be misread: it was given the layout {layout}, but it observes {in_one_line(space)}, "
        "and it saved no board from training by which to check. If the model was trained behind wrappers, pass them "
        "as wrapper= (--wrapper). If not, name its layout with layout= (--layout)."
    )


def missing_statistics(model: SB3Model, name: str) -> InputError:
    cause = f"{name} was trained behind VecNormalize, so it needs the statistics that VecNormalize.save wrote."
    if model.algorithm is None:
        likely = f"; that may be {model.likely_statistics}" if model.likely_statistics else ""
        return InputError(cause, f"Add --normalize FILE (normalize= in Python){likely}.")
    return InputError(
        cause,
        "For a model in a file such as agent.py, add --normalize FILE. In Python, load it with them:\n"
        '    games = VecNormalize.load("vecnormalize.pkl", DummyVecEnv([lambda: env]))  # env as in training\n'
        f'    model = {model.name}.load("model.zip", games)',
    )


def _as_turns(game: Game, boards: Array) -> Turns:
    """The boards as turns of the first player, because no layout swaps the marks for that player."""
    planes = boards.reshape(-1, *game.rules.observation_shape)
    masks = (1 - planes.sum(axis=3, dtype=np.int8)).reshape(len(planes), game.cells)
    return Turns(game, np.zeros(len(planes), dtype=np.int64), planes, masks)


def _parts(observations: Observations) -> dict[str, Array]:
    return dict(sorted(observations.items())) if isinstance(observations, dict) else {"": observations}


def _shapes(observations: Observations) -> dict[str, tuple[int, ...]]:
    return {key: part.shape[1:] for key, part in _parts(observations).items()}


def _flat(observations: Observations) -> Array:
    return np.hstack([part.reshape(len(part), -1) for part in _parts(observations).values()], dtype=np.float64)
