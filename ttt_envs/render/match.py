"""One game between people, policies or a script, with a caption for every move."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ttt_envs.game.game import Game
from ttt_envs.game.history import History
from ttt_envs.game.position import MARKS
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.render.captions import as_sentence, reason_for, title_of
from ttt_envs.render.strips import lesson, losing_move_in


@dataclass(frozen=True)
class Player:
    """One of the two players of a match. If `policy` is None, a person or a script makes this player's moves."""

    name: str
    policy: GamePolicy | None = None

    @classmethod
    def of(cls, policy: GamePolicy) -> "Player":
        return cls(title_of(policy), policy)


YOU = Player("You")


@dataclass(frozen=True)
class Script:
    """Moves of both players that are fixed beforehand, such as a refutation to replay."""

    moves: Sequence[int]
    play_on: bool = False  # whether the policies go on playing once the moves run out


def marks_for(policies: Sequence[GamePolicy | None]) -> str:
    """The marks in which to draw a game between these policies, given in the order of their seats.

    If an agent is handed boards with other marks than the usual ones, the game is drawn in that agent's marks.
    """
    known = (policy.in_seat(side).traits.marks for side, policy in enumerate(policies) if policy is not None)
    return next((marks for marks in known if marks != MARKS), MARKS)


class Match:
    """A game in progress. `frames` holds the history and a caption for the empty board and after every move."""

    def __init__(
        self, game: Game, players: Sequence[Player], rng: np.random.Generator, script: Script | None = None
    ) -> None:
        self.game, self.players, self._rng = game, players, rng
        self._script = script or Script((), play_on=True)
        self._copies = [player.policy and player.policy.afresh() for player in players]  # each game begins afresh
        marks = marks_for([player.policy for player in players])
        # Replaying the script here also raises an error for an impossible script, before anything is shown.
        scripted = History.replay(game, self._script.moves, marks)
        self._losing_move, self._lesson = losing_move_in(scripted[-1]), lesson(scripted[-1])
        self.frames = [(scripted[0], "")]

    @property
    def history(self) -> History:
        return self.frames[-1][0]

    @property
    def caption(self) -> str:
        return self.frames[-1][1]

    @property
    def last_move_loses(self) -> bool:
        """Whether the latest move is the losing move. Only a script that plays a whole game can have one."""
        return len(self.history.attempts) - 1 == self._losing_move

    @property
    def mover(self) -> Player:
        return self.players[self.history.position.to_move - 1]

    @property
    def moves_by_itself(self) -> bool:
        """Whether the script or a policy makes the next move, so that no person is needed."""
        scripted = len(self.history.moves) < len(self._script.moves)
        return not self.history.over and (scripted or (self._script.play_on and self.mover.policy is not None))

    def choose(self, history: History) -> int:
        """The script's or the policy's move. The move is not played, so another thread may safely call this method."""
        if len(history.moves) < len(self._script.moves):
            return self._script.moves[len(history.moves)]
        policy = self._copies[history.position.to_move - 1]
        assert policy is not None
        return policy.move(history, self._rng)

    def play(self, cell: int) -> None:
        after = self.history.after(cell)
        self.frames.append((after, self._caption_for(cell, after)))

    def _caption_for(self, cell: int, after: History) -> str:
        if len(self.history.moves) == self._losing_move:
            return self._lesson
        choice = as_sentence(f"{self.mover.name} chose cell {cell}")
        if after.forfeited:
            return f"{choice}, which is already taken."
        your = "your" if YOU in self.players else "its opponent's"
        reason = reason_for(self.mover.policy, self.history, cell, your)
        return f"{choice} {reason}." if reason else f"{choice}."

    def play_out(self) -> None:
        while self.moves_by_itself:
            self.play(self.choose(self.history))

    def take_back(self) -> None:
        del self.frames[max(1, len(self.frames) - 1) :]
