"""The PettingZoo parallel form of the turn-based environment."""

from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from ttt_envs.envs.aec import Observation, TicTacToeAECEnv
from ttt_envs.envs.arguments import FixedArguments
from ttt_envs.envs.common import NO_GAME
from ttt_envs.envs.scripted import ScriptedSeatEnv
from ttt_envs.errors import InputError
from ttt_envs.game.rules import Array
from ttt_envs.game.seats import AGENTS

Infos = dict[str, dict[str, Any]]


class TicTacToeParallelEnv(FixedArguments, ParallelEnv[str, Observation, Any]):
    """PettingZoo's parallel environment. Made by `parallel_env`.

    Only the action of the player to move counts. `info["to_move"]` names that player, as 1 or 2.

    >>> import ttt_envs
    >>> env = ttt_envs.parallel_env("normal")
    >>> observations, infos = env.reset()
    >>> observations, rewards, terminations, truncations, infos = env.step({"player_1": 4})
    >>> infos["player_1"]["to_move"]
    2
    """

    # PettingZoo's own converter from AEC is not used, because its info about the mover is missing after a reset and out
    # of date at the end of a game.

    def __init__(self, turns: TicTacToeAECEnv) -> None:
        self._turns = turns
        self.game, self.metadata, self.render_mode = turns.game, turns.metadata, turns.render_mode
        self.possible_agents, self.state_space = turns.possible_agents, turns.state_space
        self.observation_spaces, self.action_spaces = turns.observation_spaces, turns.action_spaces
        self.agents = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        self._turns.reset(seed, options)
        self.agents = list(self._turns.agents)
        return self._observations(), self._infos()

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        turns = self._turns
        if not self.agents:
            raise InputError(NO_GAME)
        if turns.agent_selection not in actions:
            raise InputError(f"{turns.agent_selection} is to move, but the dict of actions has no such key.")
        turns.step(actions[turns.agent_selection])
        self.agents = [agent for agent in turns.agents if not turns.terminations[agent]]
        flags = dict(turns.terminations), dict(turns.truncations)
        return self._observations(), dict(turns.rewards), *flags, self._infos()

    def set_opponent(self, policy: Any) -> None:
        """Replace the opponent, if there is one, from the next reset.

        :param policy: a name or a policy
        """
        if not isinstance(self._turns, ScriptedSeatEnv):
            raise InputError("This environment has no opponent. Make it with opponent=.")
        self._turns.set_opponent(policy)

    def state(self) -> Array:
        return self._turns.state()

    def render(self) -> Any:
        return self._turns.render()

    def close(self) -> None:
        self._turns.close()

    def _observations(self) -> dict[str, Observation]:
        return {agent: self._turns.observe(agent) for agent in self._turns.agents}

    def _infos(self) -> Infos:
        to_move = AGENTS.index(self._turns.agent_selection) + 1
        return {agent: {**self._turns.infos[agent], "to_move": to_move} for agent in self._turns.agents}
