"""The PettingZoo turn-based environment. docs/environments.md is its manual."""

import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ttt_envs.envs.arguments import FixedArguments
from ttt_envs.envs.common import METADATA, NO_GAME, raises_on_illegal, start_history
from ttt_envs.envs.observations import ObservationFormat
from ttt_envs.errors import InputError, unknown
from ttt_envs.game.history import History
from ttt_envs.game.position import Position, as_cell
from ttt_envs.game.rules import Array
from ttt_envs.game.seats import AGENTS
from ttt_envs.render.viewer import Viewer

Observation = dict[str, Array]
FIRST, SECOND = AGENTS


class _Node:
    """A position with its observations, its mask and the nodes after its moves, cached so that a step is quick."""

    __slots__ = ("boards", "children", "form", "is_over", "mask", "position")

    def __init__(self, form: ObservationFormat, position: Position) -> None:
        self.form, self.position, self.is_over, self.mask = form, position, position.result is not None, position.mask()
        planes = np.array([position.observation(1), position.observation(2)])
        self.boards = dict(zip(AGENTS, form.encode(planes, np.arange(2)), strict=True))
        self.children: dict[int, _Node] = {}

    def child(self, cell: int) -> "_Node":
        node = _node(self.form, self.position.play(cell))
        if self.form.game.rules.tabulated:  # on a larger board, these links would keep millions of nodes in memory
            self.children[cell] = node
        return node

    def __reduce__(self) -> tuple[Any, ...]:
        return _node, (self.form, self.position)


@lru_cache(1 << 14)
def _node(form: ObservationFormat, position: Position) -> _Node:
    return _Node(form, position)


class TicTacToeAECEnv(FixedArguments, AECEnv[str, Any, Any]):
    """PettingZoo's turn-based environment. Made by `env`.

    >>> import ttt_envs
    >>> env = ttt_envs.env("normal")
    >>> env.reset(options={"moves": [4, 0]})
    >>> env.observe("player_1")["action_mask"].tolist()
    [0, 1, 1, 1, 0, 1, 1, 1, 1]

    An agent's mask is all zeros out of turn and after the end. `state()` gives player 1's observation array.
    """

    # This class checks actions and the order of calls itself, because PettingZoo's wrappers for those checks would take
    # longer than the game does.

    def __init__(
        self, form: ObservationFormat, render_mode: str | None, illegal: str, agents: tuple[str, ...] = AGENTS
    ) -> None:
        self.game = game = form.game
        self.render_mode = render_mode
        self.metadata = {**METADATA, "name": f"{game.variant}_v0", "is_parallelizable": False}
        self.possible_agents, self.agents = list(agents), []
        self.state_space = form.space()
        self.action_spaces = {agent: form.action_space() for agent in agents}
        self.observation_spaces = {
            agent: spaces.Dict({"observation": form.space(), "action_mask": spaces.Box(0, 1, (game.cells,), np.int8)})
            for agent in agents
        }
        self._raise_on_illegal = raises_on_illegal(illegal)
        self._viewer = Viewer(render_mode)
        self._empty_board = self._node = _node(form, game.position())
        self._moves: list[int] = []
        self._playing = self._forfeited = False
        self._no_moves = np.zeros(game.cells, dtype=np.int8)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin a game. Without an opponent nothing in the game is random, so `seed` changes nothing."""
        self._set_up(start_history(self.game, options) if options else None)
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        if not self._playing or self.truncations[agent := self.agent_selection] or self.terminations[agent]:
            self._remove_finished_agent(action)
            return
        # Usually this move has been played from this position before, so its node is cached. The type is checked
        # because 1.0 and True would also find the entry for cell 1, and they must be refused.
        node = self._node.children.get(action) if type(action) is int else None
        if node is None:
            self._try(action)
        else:
            self._node = node
            self._moves.append(action)
        self.agent_selection = SECOND if agent == FIRST else FIRST
        if self._node.is_over or self._forfeited:
            self._finish()
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Observation:
        if agent not in AGENTS:
            raise InputError(unknown("agent", agent, AGENTS))
        mask = self._node.mask if self._playing and agent == self.agent_selection else self._no_moves
        return {"observation": self._node.boards[agent].copy(), "action_mask": mask.copy()}

    def last(self, observe: bool = True) -> tuple[Observation | None, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise InputError(NO_GAME)
        agent, seen = self.agent_selection, None
        if observe:  # repeats `self.observe`, to save a call and its checks on every turn
            mask = self._node.mask if self._playing else self._no_moves
            seen = {"observation": self._node.boards[agent].copy(), "action_mask": mask.copy()}
        return (
            seen,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:  # type: ignore[override]
        if not hasattr(self, "agent_selection"):
            raise InputError("Call reset() before agent_iter().")
        # An endless `repeat` is faster than one that counts.
        turns = repeat(None) if max_iter >= sys.maxsize else repeat(None, max_iter)
        for _ in turns:
            if not self.agents:
                return
            yield self.agent_selection

    def state(self) -> Array:
        return np.array(self._node.boards[FIRST])

    def render(self) -> Any:
        return self._viewer.render([self._history()], self.metadata)[0]

    def close(self) -> None:
        self._viewer.close()

    def _set_up(self, start: History | None) -> None:
        if start is None:
            self._node, self._moves, self.agent_selection = self._empty_board, [], FIRST
        else:
            self._node, self._moves = _node(self._empty_board.form, start.position), list(start.moves)
            self.agent_selection = AGENTS[start.position.to_move - 1]
        self._playing, self._forfeited = True, False
        self.agents = [FIRST, SECOND]
        self.rewards = {FIRST: 0.0, SECOND: 0.0}
        self._cumulative_rewards = {FIRST: 0.0, SECOND: 0.0}
        self.terminations = {FIRST: False, SECOND: False}
        self.truncations = {FIRST: False, SECOND: False}
        self.infos = {FIRST: {"winner": 0, "forfeited": False}, SECOND: {"winner": 0, "forfeited": False}}

    def _try(self, action: Any) -> None:
        """Play the action. A taken cell forfeits the game, or raises an error with `illegal="raise"`."""
        cell = as_cell(action, self.game.cells)
        if cell in self._node.position.legal_moves or self._raise_on_illegal:
            self._node = self._node.children.get(cell) or self._node.child(cell)
            self._moves.append(cell)
        else:
            self._forfeited = self._history().after(cell).forfeited

    def _history(self) -> History:
        return History(self._node.position, tuple(self._moves), self._forfeited)

    def _finish(self) -> None:
        winner, first_reward, second_reward = _ending(self._node, self._forfeited)
        self._playing = False
        self.rewards = {FIRST: first_reward, SECOND: second_reward}
        self._cumulative_rewards = {FIRST: first_reward, SECOND: second_reward}
        self.terminations = {FIRST: True, SECOND: True}
        self.infos = {
            FIRST: {"winner": winner, "forfeited": self._forfeited and winner == 2},
            SECOND: {"winner": winner, "forfeited": self._forfeited and winner == 1},
        }

    def _remove_finished_agent(self, action: Any) -> None:
        """Handle the `step(None)` by which each agent leaves a finished game in PettingZoo."""
        if not self.agents:
            raise InputError(NO_GAME)
        if action is not None:
            raise InputError(f"The game is over, so the only action is None, not {action!r}.")
        # This replaces PettingZoo's `_was_dead_step`, which is slower because it allows for games in which the other
        # agents play on.
        agent, self._playing = self.agent_selection, False
        del self.rewards[agent], self._cumulative_rewards[agent]
        del self.terminations[agent], self.truncations[agent], self.infos[agent]
        self.agents.remove(agent)
        if self.agents:
            self.agent_selection = last = self.agents[0]
            self.rewards[last] = 0.0
            # If a wrapper ended the game for one agent only, truncate the other, who cannot play alone.
            self.truncations[last] = not self.terminations[last] or self.truncations[last]


@lru_cache(1 << 14)
def _ending(node: _Node, forfeited: bool) -> tuple[int, float, float]:
    """The winner, and each player's reward."""
    history = History(node.position, (), forfeited)
    return history.winner, float(history.reward(0)), float(history.reward(1))
