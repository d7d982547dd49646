"""The PettingZoo environment with an opponent in one seat, so that the learner is its only agent."""

from functools import cached_property
from typing import Any

import numpy as np

from ttt_envs.adapters.as_policy import environments_opponent
from ttt_envs.envs.aec import TicTacToeAECEnv
from ttt_envs.envs.common import learners_side_at, start_history
from ttt_envs.envs.observations import ObservationFormat
from ttt_envs.errors import chance, one_of
from ttt_envs.game.seats import AGENTS, SEATS, sides_of
from ttt_envs.policies.protocol import GamePolicy


class ScriptedSeatEnv(TicTacToeAECEnv):
    """An AEC environment in which a step is the learner's move and the opponent's reply."""

    def __init__(
        self, form: ObservationFormat, render_mode: str | None, illegal: str, opponent: Any, seat: str, noise: float
    ) -> None:
        self._seat, self._sides = seat, sides_of(one_of("seat", seat, (*SEATS, "random")))
        super().__init__(form, render_mode, illegal, tuple(AGENTS[side] for side in self._sides))
        self.metadata["is_parallelizable"] = True
        self._noise = chance("noise", noise)
        self.set_opponent(opponent)
        self._opponent = self._next_opponent

    @cached_property
    def _rng(self) -> np.random.Generator:
        """The generator is made at its first use, as in Gymnasium, so that copies of a new environment differ."""
        return np.random.default_rng()

    def set_opponent(self, policy: Any) -> None:
        """Replace the opponent from the next reset.

        :param policy: a name or a policy
        """
        self._next_opponent: GamePolicy = environments_opponent(policy, self.game)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        start = start_history(self.game, options)
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        side = (
            learners_side_at(start.position, self._seat) if start else self._sides[self._rng.integers(len(self._sides))]
        )
        self._opponent = self._next_opponent
        self._set_up(start)
        if self.agent_selection != AGENTS[side]:
            self._reply()
        self._leave_only(AGENTS[side])

    def step(self, action: Any) -> None:
        agent = self.agent_selection if self.agents else None
        if agent is None or self.terminations[agent] or self.truncations[agent]:
            self._remove_finished_agent(action)
            return
        before = self._node, list(self._moves)
        self._try(action)
        if not (self._node.is_over or self._forfeited):
            try:
                self._reply()
            # If the opponent raises, take back the learner's move, so that the step can be tried again.
            except BaseException:
                self._node, self._moves = before
                raise
        if self._node.is_over or self._forfeited:
            self._finish()
        self._leave_only(agent)

    def _reply(self) -> None:
        self._try(self._opponent.move(self._history().completed(), self._rng, self._noise))

    def _leave_only(self, agent: str) -> None:
        """Make `agent` the only agent, by removing the opponent's entries that the base class has made."""
        self.agents, self.agent_selection = [agent], agent
        for figures in (self.rewards, self._cumulative_rewards, self.terminations, self.truncations, self.infos):
            figures.pop(AGENTS[1 - AGENTS.index(agent)], None)
        if self.render_mode == "human":
            self.render()
