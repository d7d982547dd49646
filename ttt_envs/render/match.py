"""One game between people, policies or a script, with a caption for every move."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.paper import emergency, module_name
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.render.colours import COLOUR_NAMES
from ttt_envs.render.strips import losing_move_in


@dataclass(frozen=True)
class Player:
    """With no policy, a person or a script makes its moves."""

    name: str
    policy: GamePolicy | None = None


@dataclass(frozen=True)
class Script:
    moves: Sequence[int]
    play_on: bool = False  # whether the policies finish the game


def name_in_pictures(history: History, player: int) -> str:
    """Where both play X, only their colours tell the players apart."""
    return COLOUR_NAMES[player] if history.position.game.rules.variant.shared_marks else history.player_name(player)


def status_in_pictures(history: History) -> str:
    return history.status_with(partial(name_in_pictures, history))


class Match:
    def __init__(
        self, game: Game, players: Sequence[Player], rng: np.random.Generator, script: Script | None = None
    ) -> None:
        self.game, self.players, self._rng = game, players, rng
        self._script = script or Script((), play_on=True)
        # This also refuses an impossible script before anything is shown.
        self._losing_move = losing_move_in(History.replay(game, self._script.moves)[-1])
        start = History(game.position())
        self.frames = [(start, start.rule)]

    @property
    def history(self) -> History:
        return self.frames[-1][0]

    @property
    def caption(self) -> str:
        return self.frames[-1][1]

    @property
    def status(self) -> str:
        return status_in_pictures(self.history)

    @property
    def last_move_loses(self) -> bool:
        """Known only of a game that was given beforehand."""
        return len(self.history.attempts) - 1 == self._losing_move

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
        after, remark = self.history.after(cell), "the losing move" * (len(self.history.moves) == self._losing_move)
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
        if cell in offered and module == module_name(emergency):  # the paper's one word for two opposite things
            return f"{module}, {'to complete its own line' if self.history.after(cell).winner else 'to block a line'}"
        return module if cell in offered else ""
