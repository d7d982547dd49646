"""The PettingZoo turn-based environment. docs/environments.md is its manual."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ttt_envs.envs.common import METADATA, board_space, raises_on_illegal, start_history
from ttt_envs.errors import InputError, unknown
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.history import History
from ttt_envs.game.position import as_cell
from ttt_envs.game.rules import Array
from ttt_envs.render.viewer import Viewer

Observation = dict[str, Array]
AGENTS = FIRST, SECOND = ("player_1", "player_2")
_PLAYERS = {FIRST: 1, SECOND: 2}


class TicTacToeAECEnv(AECEnv[str, Any, Any]):
    """Made by `env`. It checks its own input and order of calls: wrappers would cost more than the game does."""

    def __init__(self, game: Game, render_mode: str | None, illegal: str) -> None:
        self.game, self.render_mode = game, render_mode
        self.metadata = {**METADATA, "name": f"{game.variant}_v0", "is_parallelizable": False}
        self.possible_agents = list(AGENTS)
        self.agents = []
        self.state_space = board_space(game)
        self.action_spaces = {agent: spaces.Discrete(game.cells) for agent in AGENTS}
        self.observation_spaces = {
            agent: spaces.Dict(
                {"observation": board_space(game), "action_mask": spaces.Box(0, 1, (game.cells,), np.int8)}
            )
            for agent in AGENTS
        }
        self._raise_on_illegal = raises_on_illegal(illegal)
        self._viewer = Viewer(render_mode)
        self._empty_board = self._position = game.position()
        self._moves: list[int] = []
        self._playing = self._forfeited = False
        self._no_moves = np.zeros(game.cells, dtype=np.int8)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """The game has no chance in it, so `seed` changes nothing."""
        start = start_history(self.game, options) if options else None
        self._position, self._moves = (start.position, list(start.moves)) if start else (self._empty_board, [])
        self._playing, self._forfeited = True, False
        self.agents = [FIRST, SECOND]
        self.agent_selection = AGENTS[self._position.to_move - 1]
        self.rewards = {FIRST: 0.0, SECOND: 0.0}
        self._cumulative_rewards = {FIRST: 0.0, SECOND: 0.0}
        self.terminations = {FIRST: False, SECOND: False}
        self.truncations = {FIRST: False, SECOND: False}
        self.infos = {FIRST: {"winner": 0}, SECOND: {"winner": 0}}
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        if not self._playing:
            self._remove_finished_agent(action)
            return
        position = self._position
        cell = action if type(action) is int else as_cell(action, self.game.cells)
        if cell in position.legal_moves or self._raise_on_illegal:
            self._position = position = position.play(cell)
            self._moves.append(cell)
        else:
            self._forfeited = self._history().after(cell).forfeited
        self.agent_selection = SECOND if self.agent_selection == FIRST else FIRST
        if self._forfeited or position.result is not None:
            self._finish()
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Observation:
        if agent not in _PLAYERS:
            raise InputError(unknown("agent", agent, AGENTS))
        position = self._position
        on_turn = self._playing and agent == self.agent_selection
        return {
            "observation": position.observation(_PLAYERS[agent]),
            "action_mask": position.mask() if on_turn else self._no_moves.copy(),
        }

    def last(self, observe: bool = True) -> tuple[Observation | None, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise InputError("No game is in progress. Call reset() first.")
        agent = self.agent_selection
        seen, reward = self.observe(agent) if observe else None, self._cumulative_rewards[agent]
        return seen, reward, self.terminations[agent], self.truncations[agent], self.infos[agent]

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:  # type: ignore[override]
        if not hasattr(self, "agent_selection"):
            raise InputError("Call reset() before agent_iter().")
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def state(self) -> Array:
        return self._position.observation(1)

    def render(self) -> Any:
        return self._viewer.render([self._history()])[0]

    def close(self) -> None:
        self._viewer.close()

    def _history(self) -> History:
        return History(self._position, tuple(self._moves), self._forfeited)

    def _finish(self) -> None:
        history = self._history()
        winner = history.winner
        self._playing = False
        self.rewards = {FIRST: float(history.reward(0)), SECOND: float(history.reward(1))}
        self._cumulative_rewards = dict(self.rewards)
        self.terminations = {FIRST: True, SECOND: True}
        self.infos = {FIRST: {"winner": winner}, SECOND: {"winner": winner}}

    def _remove_finished_agent(self, action: Any) -> None:
        if not self.agents:
            raise InputError("No game is in progress. Call reset() first.")
        if action is not None:
            raise InputError(f"The game is over, so the only action is None, not {action!r}.")
        # PettingZoo's `_was_dead_step` allows for agents that play on, which makes it slower.
        agent = self.agent_selection
        del self.rewards[agent], self._cumulative_rewards[agent]
        del self.terminations[agent], self.truncations[agent], self.infos[agent]
        self.agents.remove(agent)
        if self.agents:
            self.agent_selection = last = self.agents[0]
            self.rewards[last] = 0.0


def env(
    game: Game | str = "normal",
    render_mode: str | None = None,
    *,
    illegal: str = "forfeit",
    rows: int | None = None,
    cols: int | None = None,
    line: int | None = None,
) -> TicTacToeAECEnv:
    """A PettingZoo AEC environment whose agents are `player_1` and `player_2`.

    :param game: a `Game`, or a variant's name
    :param render_mode: "human", "rgb_array", "ansi" or None
    :param illegal: "forfeit" makes a taken cell lose the game, and "raise" makes it an error
    :param rows: rows of the board, in place of the game's
    :param cols: columns of the board, likewise
    :param line: how many marks make a line, likewise
    """
    return TicTacToeAECEnv(as_game(game, rows, cols, line), render_mode, illegal)
