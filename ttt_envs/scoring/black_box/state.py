"""Judging an agent as it was handed over, even if its moves depend on what it was asked before.

An exact score asks about positions in an order that no game has, and asks many times. That is harmless for an agent
with no state, or whose state is only a cache or a log. Any other agent is judged on copies, a new one for each game.
Only copies are asked here, to find out which kind an agent is.
"""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from ttt_envs.errors import PolicyError
from ttt_envs.game.history import History
from ttt_envs.game.position import key_of
from ttt_envs.game.rules import EMPTY_BOARD, Array, mover
from ttt_envs.policies.global_state import seed_globals, seeded_globals
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.black_box import confirmation
from ttt_envs.scoring.black_box.copies import CannotCopyError, Copies

SECONDS = 2.0  # for the real games that show whether state changes a move
_GAMES_AT_ONCE = (1, 32, 1024)  # in each round of the first trial. A seat of the 3x3 game has at most 945 games
_ROUNDING = 1e-4  # a network's probabilities may differ this much between two calls

_USE_PER_GAME = (
    "If it remembers earlier games, give a function that makes a new player for each game, with --per-game "
    "(per_game=True)."
)


class NoteOnState(str):
    """A note that matters so much to a verdict that a caller who gets only figures is given it as a warning."""


def as_handed_over(policy: GamePolicy, judged_sides: Sequence[int] = (0, 1)) -> GamePolicy:
    """The policy to judge: one that asks the user's own object if its state changes no move, and otherwise copies.

    Its notes say if copies play, or if any state could have gone unseen. Calling this on the result changes nothing.
    """
    return policy.with_each_player(lambda player, sides: _checked(player, sides, judged_sides))


def _checked(policy: GamePolicy, sides: Sequence[int], judged_sides: Sequence[int]) -> GamePolicy:
    if not policy.traits.may_change:
        return policy
    checked, notes = policy, []
    try:
        trials = _Trials(Copies(policy, policy.traits.agent), sides)
    except CannotCopyError as obstacle:
        notes.append(f"The agent was not checked for a memory, because {obstacle}. {_USE_PER_GAME}")
    else:
        if trials.find_state_that_changes_a_move():
            checked = policy.afresh().with_traits(repeats=confirmation.TIMES)
            notes.append("The agent has a memory, so each game began with a new copy of it, as it was handed over.")
        elif trials.failed_sides & set(judged_sides):
            notes.append(f"The agent was only partly checked for a memory, because a copy failed. {_USE_PER_GAME}")
        if parts := " and ".join(trials.copies.left_out[:2]):
            notes.append(f"The agent holds {parts}, which could not be copied. {_USE_PER_GAME}")
    return checked.with_traits(agent=None, notes=(*checked.notes, *map(NoteOnState, notes)))


class _Trials:
    """The two trials that tell whether an agent's state matters. The second is needed only if the first finds state."""

    def __init__(self, copies: Copies[GamePolicy], sides: Sequence[int]) -> None:
        self.copies, self._sides = copies, sides
        self.failed_sides: set[int] = set()  # an agent may be written for one seat, so a failure is no error here
        self._used = copies.new()
        self._rng = np.random.default_rng(0)

    def find_state_that_changes_a_move(self) -> bool:
        with _borrowed(self.copies.dice):
            return self._asking_changes_a_copy() and self._used_copy_plays_otherwise()

    def _asking_changes_a_copy(self) -> bool:
        """Whether anything in one copy changes as it plays: all its games, where time allows."""
        unused = self.copies.fingerprint(self._used.traits.agent)

        def has_changed() -> bool:
            return self.copies.fingerprint(self._used.traits.agent) != unused

        # The clock is read between rounds, and each round is far longer than the last, so the deadline is early.
        deadline = time.perf_counter() + SECONDS / 8
        for games in _GAMES_AT_ONCE[-1:] if self._used.traits.batched else _GAMES_AT_ONCE:
            for side in self._sides:
                for turn, _ in enumerate(self._play_at_once(side, games)):
                    # A plan that is made and then used up leaves no trace at the end, so look after every turn.
                    # That would be dear for a network, and an agent that takes whole batches follows no one game.
                    if (turn == side == 0 or not self._used.traits.batched) and has_changed():
                        return True
            if time.perf_counter() > deadline:
                break
        return has_changed()

    def _used_copy_plays_otherwise(self) -> bool:
        """New copies play real games, all of them where time allows. The used copy is asked the same questions."""
        deadline = time.perf_counter() + SECONDS
        # For each side, the opponent's moves that begin each game that is still to be played.
        openings: dict[int, list[tuple[int, ...]]] = {side: [()] for side in self._sides}
        while any(openings.values()):
            for side in (side for side in self._sides if openings[side]):
                questions = self._play_new_copy(side, openings[side])
                # A per_game policy keeps a player through each game, and that player may rely on the order of play.
                for history, seed, answer in questions if self._used.traits.per_game else reversed(questions):
                    if not np.allclose(self._ask(self._used, history, seed), answer, atol=_ROUNDING):
                        return True
            if time.perf_counter() > deadline:
                break
        return False

    def _play_at_once(self, side: int, games: int) -> Iterator[None]:
        """The used copy plays up to so many games side by side. This pauses after each of its turns."""
        rules = self._used.game.rules
        keys = np.array([EMPTY_BOARD])
        move_lists: list[tuple[int, ...]] = [()]
        while len(keys):
            playable = rules.masks(keys) > 0
            if mover(keys[0]) == side:
                try:
                    playable &= self._used.probabilities(keys, move_lists) > 0
                except PolicyError:
                    self.failed_sides.add(side)
                    return
                yield
            rows, cells = np.nonzero(playable)
            keys = rules.play(keys[rows], cells)
            distinct = np.arange(len(keys)) if self._used.traits.remembers else np.unique(keys, return_index=True)[1]
            kept = self._rng.permutation(distinct[~rules.finished(keys[distinct])])[:games]
            move_lists = [
                (*move_lists[row], cell) for row, cell in zip(rows[kept].tolist(), cells[kept].tolist(), strict=True)
            ]
            keys = keys[kept]

    def _play_new_copy(self, side: int, openings: list[tuple[int, ...]]) -> list[tuple[History, int, Array]]:
        """Plays one of `openings` to its end, and adds the opponent's other choices to them.

        Returns each question that the copy was asked: the game so far, the seed of its dice, and its answer.
        """
        opening = openings.pop(int(self._rng.integers(len(openings))))
        player, history, questions = self.copies.new(), History(self._used.game.position()), []
        while not history.over:
            replies = history.moves[1 - side :: 2]
            if history.position.to_move - 1 == side:
                seed = int(self._rng.integers(1 << 32))
                answer = self._ask(player, history, seed)
                questions.append((history, seed, answer))
                if not answer.any():
                    self.failed_sides.add(side)
                    break
                cell = int(answer.argmax())
            elif len(replies) < len(opening):
                cell = opening[len(replies)]  # if the agent's dice have taken this cell, the game ends by forfeit
            else:
                cell, *others = self._rng.permutation(history.position.legal_moves).tolist()
                openings += [(*replies, other) for other in others]
            history = history.after(cell)
        return questions

    def _ask(self, player: GamePolicy, history: History, seed: int) -> Array:
        """The player's probabilities with every generator seeded, so that dice explain nothing; 0s if it fails."""
        seed_globals(seed)
        for dice in self.copies.dice:
            _seed(dice, seed)
        try:
            return np.asarray(player.probabilities(np.array([key_of(history.position)]), [history.moves])[0])
        except PolicyError:
            return np.zeros(player.game.cells)


@contextmanager
def _borrowed(own_dice: Sequence[Any]) -> Iterator[None]:
    """Puts the global generators and the agent's own back afterwards, so that the trials change no seeded game."""
    with seeded_globals(0), ExitStack() as afterwards:
        for dice in own_dice:
            if isinstance(dice, np.random.Generator):
                afterwards.callback(setattr, dice.bit_generator, "state", dice.bit_generator.state)
            elif isinstance(dice, random.Random):
                with suppress(NotImplementedError):  # SystemRandom has no state
                    afterwards.callback(dice.setstate, dice.getstate())
            else:
                afterwards.callback(dice.set_state, dice.get_state())
        yield


def _seed(dice: Any, seed: int) -> None:
    if isinstance(dice, np.random.Generator):
        dice.bit_generator.state = type(dice.bit_generator)(seed).state
    elif isinstance(dice, random.Random | np.random.RandomState):
        dice.seed(seed)
    else:
        dice.manual_seed(seed)
