"""The games that a learner plays."""

import numpy as np

from ttt_agents.learners.rewards import TRUE_REWARDS, Rewards
from ttt_agents.storage.tensors import Tensors
from ttt_envs.envs.batch import Batch
from ttt_envs.game.position import Position, position_at
from ttt_envs.game.rules import Array
from ttt_envs.game.symmetry import symmetries

_NO_MOVE = -1


class Games:
    """The games that a `Learner` plays side by side, as its `self.games`. Made by `train`.

    Each game waits for the learner's move.

    >>> import ttt_agents
    >>> class Peek(ttt_agents.Learner):
    ...     def learn(self):
    ...         rewards, ended = self.games.step(self.games.masks().argmax(axis=1))
    ...         print(self.games.observations().shape, rewards.shape, ended.shape)
    ...     def policy(self): return "random"
    ...     def state(self): return {}
    ...     def restore(self, state): pass
    >>> run = ttt_agents.train({"variant": "notakto", "games": 8, "steps": 8}, learner=Peek)
    (8, 3, 3, 2) (8,) (8,)

    The attribute `size` is the number of games, and `steps` counts the learner's moves so far. The games begin after
    the learner is made, so its `__init__` cannot look at them.

    With the setting `symmetries`, each board is turned or mirrored to one standard form before the learner sees it. The
    learner's moves are mapped back to the real board.
    """

    def __init__(self, batch: Batch, seed: int, symmetries: bool, rewards: Rewards = TRUE_REWARDS) -> None:
        self.game, self.size, self.symmetries = batch.game, batch.size, symmetries
        self.steps = 0  # the learner's moves so far
        self._batch, self._rng = batch, np.random.default_rng(seed)
        self._shaped_rewards = None if rewards.are_the_games_own else rewards
        batch.moves_played = 0

    def observations(self) -> Array:
        """Give the boards as an array.

        :return: int8 `(size, rows, cols, 2)`, with one plane for the player to move, and then one for the opponent
        """
        self._require_games()
        return self._boards.copy()

    def masks(self) -> Array:
        """Say which moves are legal.

        :return: int8 `(size, cells)`, with 1 for each empty cell
        """
        self._require_games()
        return np.asarray(1 - self._boards[..., 0] - self._boards[..., 1]).reshape(self.size, -1)

    def positions(self) -> list[Position]:
        """Give the boards as positions, for a learner that keeps a table or looks ahead with the rules.

        :return: a list with a `ttt_envs.Position` for each game
        """
        return [position_at(self.game, key) for key in self.game.rules.keys_of(self.observations()).tolist()]

    def step(self, cells: Array | list[int]) -> tuple[Array, Array]:
        """Make a move in every game. The opponents reply, and each finished game is replaced by a new one.

        :param cells: a cell for each game; choosing a taken cell loses the game
        :return: two arrays with an entry for each game: the reward, and whether the game ended. The reward is +1, 0
            or -1, unless the config sets other `rewards`
        """
        self._require_games()
        batch, cells = self._batch, self._batch.as_cells(cells)
        batch.step(cells if self._sources is None else self._sources[np.arange(self.size), cells], self._rng)
        rewards, ended = batch.read.rewards(batch.states), batch.read.finished(batch.states)
        if self._shaped_rewards is not None:
            rewards = self._shaped_rewards.paid(rewards, ended, batch.read.learner_forfeited(batch.states))
        if ended.any():
            batch.reset(self._rng, ended)
        self.steps += self.size
        self._look()
        return rewards.astype(np.float32), ended

    def _require_games(self) -> None:
        if not hasattr(self, "_boards"):
            raise RuntimeError("The games begin after the learner is made, so use them in learn() and not before.")

    def _look(self) -> None:
        """Update the boards that the learner sees and, with symmetries, `_sources`: each shown cell's real cell."""
        self._boards = self._batch.read.observations(self._batch.states)
        self._sources: Array | None = None
        if self.symmetries:
            self._boards, self._sources = symmetries(self.game.rules).canonical(self._boards)


class TrainersGames(Games):
    """`Games` with the methods that the trainer needs and a learner should not call: starting, saving and restoring."""

    @property
    def moves(self) -> int:
        """The count of moves so far by both players, whereas `steps` counts only the learner's."""
        return self._batch.moves_played or 0

    @property
    def rng(self) -> np.random.Generator:
        return self._rng

    def begin(self) -> None:
        self._batch.reset(self._rng)
        self._look()

    def state(self) -> Tensors:
        state = {"boards": self._batch.read.observations(self._batch.states)}
        if (move_lists := self._batch.move_lists) is not None:
            padded = [moves + (_NO_MOVE,) * (self.game.cells - len(moves)) for moves in move_lists]
            state["move_lists"] = np.array(padded, dtype=np.int8)
        return state

    def restore(self, state: Tensors, steps: int, moves: int) -> None:
        self._batch.resume_at(self.game.rules.keys_of(state["boards"]))
        if "move_lists" in state:
            self._batch.move_lists = [tuple(row[row != _NO_MOVE].tolist()) for row in state["move_lists"]]
        self.steps, self._batch.moves_played = steps, moves
        self._look()
