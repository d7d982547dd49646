"""One game between people, policies or a script, with a caption for every move."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy


@dataclass(frozen=True)
class Player:
    """With no policy, a person or a script makes its moves."""

    name: str
    policy: GamePolicy | None = None


@dataclass(frozen=True)
class Script:
    moves: Sequence[int]
    remarks: Mapping[int, str] = field(default_factory=dict)  # by the move's index
    play_on: bool = False  # whether the policies finish the game


class Match:
    def __init__(
        self, game: Game, players: Sequence[Player], rng: np.random.Generator, script: Script | None = None
    ) -> None:
        self.game, self.players, self._rng = game, players, rng
        self._script = script or Script((), play_on=True)
        History.replay(game, self._script.moves)  # refuses an impossible script before anything is shown
        start = History(game.position())
        self.frames = [(start, start.rule)]

    @property
    def history(self) -> History:
        return self.frames[-1][0]

    @property
    def caption(self) -> str:
        return self.frames[-1][1]

    @property
    def mover(self) -> Player:
        return self.players[self.history.position.to_move - 1]

    @property
    def moves_by_itself(self) -> bool:
        scripted = len(self.history.moves) < len(self._script.moves)
        return not self.history.over and (scripted or (self._script.play_on and self.mover.policy is not None))

    def choose(self, history: History) -> int:
        """The script's or the policy's move. It leaves the game as it is, so another thread may call it."""
        if len(history.moves) < len(self._script.moves):
            return self._script.moves[len(history.moves)]
        policy = self.players[history.position.to_move - 1].policy
        assert policy is not None
        return policy.move(history, self._rng)

    def play(self, cell: int) -> None:
        after, remark = self.history.after(cell), self._script.remarks.get(len(self.history.moves), "")
        reasons = ["it is taken" if after.forfeited else self._module(cell), remark]
        why = "; ".join(filter(None, reasons))
        self.frames.append((after, f"{self.mover.name} played {cell}{f': {why}' if why else ''}"))

    def play_out(self) -> None:
        while self.moves_by_itself:
            self.play(self.choose(self.history))

    def take_back(self) -> None:
        del self.frames[max(1, len(self.frames) - 1) :]

    def _module(self, cell: int) -> str:
        policy = self.mover.policy
        if not isinstance(policy, RulePolicy) or policy.strategy is None:
            return ""
        module, offered = policy.strategy.decide(self.history.position)
        return module if cell in offered else ""
