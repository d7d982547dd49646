"""The walk: asking copies of a user's agent about every turn that it can reach in one seat, in the order of play.

1. Each turn is asked faithfully (see `asking.py`). Games that reach one position with the agent in one state go on as
   one, so an agent without state is asked once about each position.
2. A turn at which the agent drew random numbers is asked again under other throws, first loaded and then fair. We keep
   the set of moves seen at each turn, and follow them all. A loaded draw may also change the agent's state and show
   only in a later move, so the games from that state are followed too. We call them *detours*.
3. A move that gives up the seat's value goes to the referee: a new copy plays that game from its start, under the same
   throws. Only a game that repeats is a refutation.
4. Before a proof, the quick turns are asked again for a moment, in case the agent reads a clock or a hidden generator.

Once no proof is possible, the walk only looks for a refutation, and takes quicker ways: it follows one game to each
position and, unless the agent has a memory, asks one working copy.
"""

import random
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ttt_envs.errors import PolicyError
from ttt_envs.game.forfeits import FORFEIT_REWARD
from ttt_envs.game.game import Game, seat_value
from ttt_envs.game.rules import EMPTY_BOARD, Array
from ttt_envs.game.solver import solve
from ttt_envs.game.tree import MOST_CELLS, too_many_games
from ttt_envs.game.turns import Turns
from ttt_envs.policies.protocol import GamePolicy, as_probabilities
from ttt_envs.scoring.asking import Asker, LeftTheGameError, Question, Reply, State
from ttt_envs.scoring.dice import MANY, MOST_LOADED, Throw

# The time for step 4. Finding out whether an agent's state is a memory gets half as long.
GUARD_SECONDS = 0.1
_GUARD_ROUNDS = 8  # in step 4, the most times that each turn is asked again
_QUICK = 0.02  # seconds. A slower question is never repeated without a reason
_MOST_GAMES = 200_000  # for an agent whose state changes, the most turns that are followed. 3x3 has at most 1,332
# The limits on replaying a game that does not repeat, in case a hidden generator decides its moves.
_REPLAYS, _REPLAY_SECONDS = 200, 1.0
_MOST_UNCONFIRMED = 3  # after so many losing moves that no new copy repeats, the walk gives up
ROUNDING = 1e-4  # a network's probabilities may differ this much between two calls

_USE_PER_GAME = "For a proof, give a function that makes a new player for each game, with per_game=True (--per-game)."


@dataclass(eq=False, slots=True)
class Turn:
    """A turn that the agent can reach, and all that the walk has seen there."""

    moves: tuple[int, ...]  # the moves of the first game that was found to lead here
    key: int
    state: State
    earlier: tuple[Question, ...]  # the agent's earlier turns in that game
    answer: Array | None = None  # the agent's first answer here
    cells: set[int] = field(default_factory=set)  # the moves that it has played here
    # The agent's next turn, by its move and the opponent's reply.
    next: dict[tuple[int, int], "Turn"] = field(default_factory=dict)
    throws: int = 0  # how often it has been asked here
    draws: int = 0  # the most random numbers that it drew under any fair throw
    endings: set[object] = field(default_factory=set)  # see `Draws.ending`
    seconds: float = 0.0

    @property
    def is_on_a_detour(self) -> bool:
        return any(question.starts_a_detour for question in self.earlier)


class Walk:
    """One agent in one seat. Take `steps` until they end or the time is up; what is known by then is in the attributes.

    :param hunts: whether to go on looking for a refutation once no proof and no exact figures are possible
    :ivar refutation: a game that the referee has confirmed
    :ivar obstacle: why there can be neither a proof nor exact figures, or ""
    :ivar has_memory: whether the agent's moves were seen to depend on what it was asked before
    """

    def __init__(self, policy: GamePolicy, side: int, seed: int, hunts: bool) -> None:
        self.policy, self.side, self._seed, self._hunts = policy, side, seed, hunts
        self.game, self.value = policy.game, seat_value(policy.game, side)
        self.asker = Asker(policy, side)
        self.refutation: list[int] | None = None
        self.losing_call = self.obstacle = ""
        self.has_memory, self.is_finished = policy.traits.remembers, False
        self.turns: list[Turn] = []  # the turns that have been asked
        self._found: dict[object, Turn] = {}
        self._positions: dict[int, Turn] = {}  # the first turn at each position
        self._queue: deque[Turn] = deque()
        self._uses_working_copy = self._has_looked_for_memory = self._has_hidden_dice = False
        self._unconfirmed = 0  # losing moves that the referee could not repeat
        self._openings = {
            moves: self._turn(moves, key, self.asker.start, ()) for moves, key in _openings(self.game, side)
        }
        if policy.traits.remembers and self.game.cells > MOST_CELLS:
            self._rule_out_proof(too_many_games().cause)
        if self.asker.uncopied:
            self._rule_out_proof(f"{policy.name} holds {self.asker.uncopied}, which cannot be copied. {_USE_PER_GAME}")

    @property
    def is_settled(self) -> bool:
        """Whether the verdict is known, so that any further steps serve only the figures."""
        return self.refutation is not None or self.value < 0

    @property
    def has_no_memory(self) -> bool:
        """Whether one copy can stand for the agent in many games."""
        return not self.has_memory and (self._has_looked_for_memory or not self.asker.has_changed)

    @property
    def positions(self) -> int:
        return len({turn.key for turn in self.turns})

    @property
    def turns_waiting(self) -> int:
        return sum(turn.answer is None for turn in self._queue)

    def steps(self) -> Iterator[None]:
        """Pauses after each question."""
        while self._queue and not self._has_no_more_use:
            next_round = []
            while self._queue and not self._has_no_more_use:
                turn = self._queue[0]
                self._ask(turn)
                # The first loaded throws come at once, since they usually tell whether a proof is possible at all.
                if not self.obstacle and turn.throws < min(3, self._throws_needed(turn)):
                    continue
                self._queue.popleft()
                next_round += [turn] if turn.throws < self._throws_needed(turn) else []
                yield
            self._compare_detours()
            if self.asker.has_changed and not self.has_memory and not self._has_looked_for_memory:
                self._look_for_memory()
            self._queue.extend(next_round)
            if not self._queue and not self.obstacle:
                self._guard()
            self._uses_working_copy = bool(self.obstacle) and self._has_looked_for_memory and not self.has_memory
        if not self.obstacle and self.asker.start.copies.shared_weights_changed():
            self._rule_out_proof(f"{self.policy.name} changes weights that are too large to copy. {_USE_PER_GAME}")
        self.is_finished = True

    @property
    def _has_no_more_use(self) -> bool:
        return bool(self.obstacle) and (self.is_settled or not self._hunts or self._unconfirmed >= _MOST_UNCONFIRMED)

    def _rule_out_proof(self, obstacle: str) -> None:
        self.obstacle = self.obstacle or obstacle

    # Asking

    def _ask(self, turn: Turn) -> None:
        question = Question(turn.moves, turn.key, self._throw(turn, turn.throws))
        turn.throws += 1
        try:
            if self._uses_working_copy:
                reply = self.asker.ask_working_copy(question)
                state = State(self.asker.start.copies, (*turn.earlier, question))
            else:
                reply, state = self.asker.ask_faithfully(turn.state, question)
        except LeftTheGameError:
            self._rule_out_proof(self._words_on_two_answers(turn.earlier[-1].moves))
            return
        except PolicyError as error:
            if self._uses_working_copy:  # the order of the questions may be to blame
                self._note_memory(turn)
            elif question.throw.loaded_draw is not None:
                self._rule_out_proof(f"With a very unlikely random number, an error occurs. {error.cause}")
            else:
                raise
            return
        self._record(turn, question.throw, reply)
        is_newly_loaded = question.throw.loaded_draw is not None and turn.throws <= 1 + 2 * turn.draws
        if is_newly_loaded and state is not turn.state and not self.obstacle:
            self._start_detours(turn, question, reply, state)
        for cell in (cell for cell in reply.cells if cell not in turn.cells):
            if not self.is_settled and self._gives_up_value(turn.key, cell):
                self._call_the_referee(turn, question, cell, reply)
                if not self.is_settled:
                    continue
            turn.cells.add(cell)
            for answer, key in _replies(self.game, turn.key, cell):
                turn.next[cell, answer] = self._turn((*turn.moves, cell, answer), key, state, (*turn.earlier, question))

    def _start_detours(self, turn: Turn, question: Question, reply: Reply, state: State) -> None:
        """Follows a move that was seen before once more, from the `state` that a loaded throw has left."""
        earlier = (*turn.earlier, question._replace(starts_a_detour=True))
        for cell in turn.cells.intersection(reply.cells):
            for answer, key in _replies(self.game, turn.key, cell):
                self._turn((*turn.moves, cell, answer), key, state, earlier)

    def _record(self, turn: Turn, throw: Throw, reply: Reply) -> None:
        if turn.answer is None:
            turn.answer, turn.seconds = reply.answer, reply.seconds
            self.turns.append(turn)
        elif not self.obstacle and self.differ(turn.answer, reply.answer):
            self._rule_out_proof(self._words_on_two_answers(turn.moves))
        if throw.loaded_draw is None:  # an extreme number is often rejected and drawn again
            turn.draws = max(turn.draws, reply.draws.number, reply.draws.uncontrolled)
        self._has_hidden_dice |= reply.draws.uncontrolled and turn.throws > 1
        turn.endings.add(reply.draws.ending)
        # A library may use the system's randomness once, as it is imported. So that counts only in a repeated question.
        if reply.draws.uncontrolled and turn.throws > 1:
            self._rule_out_proof(f"{self.policy.name} draws from a generator that cannot be controlled.")
        if turn.draws == MANY and len(turn.endings) > 1:
            self._rule_out_proof(f"{self.policy.name} draws too many random numbers for each to be tried.")

    def _turn(self, moves: tuple[int, ...], key: int, state: State, earlier: tuple[Question, ...]) -> Turn:
        """The turn after `moves`, which joins the queue if it is new."""
        identity = state, moves if self.policy.traits.remembers else key
        if known := (self._positions.get(key) if self.obstacle else self._found.get(identity)):
            return known
        turn = self._found[identity] = Turn(moves, key, state, earlier)
        self._positions.setdefault(key, turn)
        self._queue.append(turn)
        if len(self._found) - len(self._positions) > _MOST_GAMES:
            self._rule_out_proof(
                f"{self.policy.name} has a memory, and this board has too many games to follow them all."
            )
        return turn

    def _throw(self, turn: Turn, number: int) -> Throw:
        """The first throw at a turn is fair, and shows how many numbers the agent draws. Loaded throws come next."""
        seed = hash((self._seed, turn.key, number)) % (1 << 32)
        if not 0 < number <= self._loaded_throws(turn):
            return Throw(seed)
        draw, is_high = divmod(number - 1, 2)
        return Throw(seed, draw % min(turn.draws, MOST_LOADED), bool(is_high))

    def _loaded_throws(self, turn: Turn) -> int:
        """Each draw is loaded low and high. A refuted agent's throws only show whether its figures can be exact."""
        if turn.is_on_a_detour and not self.obstacle:  # detours from detours would multiply at each turn
            return 0
        if not turn.draws or self.is_settled:
            return 2 * min(turn.draws, 1)
        # An exploring agent may happen to pick its usual move, so before a proof a lone draw is loaded three times.
        return max(2 * min(turn.draws, MOST_LOADED), 0 if self.obstacle else 6)

    def _throws_needed(self, turn: Turn) -> int:
        """How often to ask about a turn in all. Once is enough if the agent draws nothing, or seeds itself."""
        if turn.answer is None or (turn.is_on_a_detour and not self.obstacle):
            return 1
        if not (turn.draws or self._has_hidden_dice) or (
            turn.draws == MANY and turn.throws > 1 and len(turn.endings) == 1
        ):
            return 1
        # Beside k moves that have been seen, these throws miss another that is as likely about once in 1,000 tries.
        may_have_more = self.obstacle and len(turn.cells) < len(_moves(self.game, turn.key))
        return max(1 + self._loaded_throws(turn), 3 + 9 * len(turn.cells) if may_have_more else 0)

    def differ(self, earlier: Array, later: Array) -> bool:
        """Whether two answers differ by more than rounding, or the later one allows a new move."""
        if earlier.ndim == later.ndim == 0:
            return bool(earlier != later)
        earlier, later = (as_probabilities(each[None], self.game.cells) for each in (earlier, later))
        return bool(((abs(later - earlier) > ROUNDING) | ((later > 0) & (earlier == 0))).any())

    def _words_on_two_answers(self, moves: Sequence[int]) -> str:
        position = Turns.after(self.game, moves).describe(0, self.policy.traits.marks).partition(" (")[0]
        return f"{self.policy.name} answered {position} in two ways, so its moves are partly random."

    # Repeated questions

    def _compare_detours(self) -> None:
        """After the same moves, a detour must get the usual answer. Otherwise an earlier draw has decided a move."""
        for turn in () if self.obstacle else self.turns:
            usual = self.answer_at(turn.key, turn.moves) if turn.is_on_a_detour else None
            if usual is not None and turn.answer is not None and self.differ(usual, turn.answer):
                self.has_memory = True
                self._rule_out_proof(self._words_on_two_answers(turn.moves))
                return

    def _guard(self) -> None:
        """Step 4: repeats quick questions, in case a clock or a hidden generator changes an answer."""
        # In order of their moves, turns with the same state come together, and so share a copy.
        quick_turns = sorted((turn for turn in self.turns if turn.seconds < _QUICK), key=lambda turn: turn.moves)
        for turn in _for_a_moment(quick_turns * _GUARD_ROUNDS, GUARD_SECONDS):
            self._ask(turn)
            if self.obstacle:
                self._has_hidden_dice = True
                self._queue.extend(self.turns)
                return

    def _look_for_memory(self) -> None:
        """Finds out whether the state that changes is a memory, or only a cache or a log. No proof rests on this."""
        for turn in self.turns:
            first = self._positions[turn.key]
            if not self._has_hidden_dice and first.answer is not None and turn.answer is not None:
                self.has_memory |= self.differ(first.answer, turn.answer)
        quick_turns = [turn for turn in self._positions.values() if turn.answer is not None and turn.seconds < _QUICK]
        random.Random(self._seed).shuffle(quick_turns)  # in no game's order, and from all stages of the game
        for turn in _for_a_moment(quick_turns, GUARD_SECONDS / 2):
            assert turn.answer is not None
            try:
                reply = self.asker.ask_working_copy(Question(turn.moves, turn.key, self._throw(turn, 0)))
                self.has_memory |= not reply.draws.uncontrolled and self.differ(turn.answer, reply.answer)
            except PolicyError:
                self.has_memory = True
            if self.has_memory:
                break
        self._has_looked_for_memory = True

    def _note_memory(self, turn: Turn) -> None:
        self.has_memory, self._uses_working_copy = True, False
        turn.throws -= 1

    # The referee

    def _gives_up_value(self, key: int, cell: int) -> bool:
        move = _moves(self.game, key).get(cell)
        return (FORFEIT_REWARD if move is None else move.value) < self.value

    def _call_the_referee(self, turn: Turn, question: Question, cell: int, reply: Reply) -> None:
        script, throws = (*turn.moves, cell), [each.throw for each in (*turn.earlier, question)]
        deadline = time.perf_counter() + _REPLAY_SECONDS
        for _ in range(_REPLAYS):
            if self.replay(script, throws) or time.perf_counter() > deadline:
                break
        if self.refutation is not None:
            return
        if self._uses_working_copy:
            self._note_memory(turn)
            return
        self._unconfirmed += 1
        self._rule_out_proof(
            f"{self.policy.name} made a losing move after the moves {list(turn.moves)}, but a new copy did not "
            f"repeat it. The agent may read a clock, or keep state outside itself. {_USE_PER_GAME}"
        )

    def replay(self, script: Sequence[int], throws: Sequence[Throw] = ()) -> bool:
        """Whether a new copy plays the moves of `script`. If it does, that game becomes the refutation.

        The script holds a losing move. If it stops before the game's end, the opponent goes on with its best moves.
        """
        moves: list[int] = []
        copy, key, losing_call = self.asker.start.copies.new(), EMPTY_BOARD, ""
        while True:
            options, scripted = _moves(self.game, key), script[len(moves)] if len(moves) < len(script) else None
            if len(moves) % 2 != self.side:
                best = max(options, key=lambda cell: (options[cell].value, options[cell].ends_the_game))
                cell = best if scripted is None else scripted
            else:
                throw = throws[len(moves) // 2] if len(moves) // 2 < len(throws) else Throw(self._seed + len(moves))
                reply = self.asker.ask(copy, Question(tuple(moves), key, throw))
                cell = reply.cells[0] if scripted is None else scripted
                if cell not in reply.cells:
                    return False
                if not losing_call and self._gives_up_value(key, cell):
                    losing_call = self.policy.call_at(moves, cell, reply.raw)
            moves.append(cell)
            if cell not in options or options[cell].ends_the_game:
                self.refutation, self.losing_call = moves, losing_call
                return True
            key = options[cell].key

    # What was found

    def answer_at(self, key: int, moves: tuple[int, ...] | None) -> Array | None:
        """The agent's first answer after `moves` or, without them, in a position. None if it was never asked there."""
        if moves is None:
            turn = self._positions.get(key)
        else:
            turn = self._openings.get(moves[: self.side])
            for ply in range(self.side, len(moves), 2):
                turn = turn and turn.next.get((moves[ply], moves[ply + 1]))
        return None if turn is None else turn.answer


def _for_a_moment(turns: list[Turn], seconds: float) -> Iterator[Turn]:
    """The turns in order, until the caller has spent so many seconds on them."""
    deadline = time.perf_counter() + seconds
    return takewhile(lambda _: time.perf_counter() <= deadline, turns)


class _Move(NamedTuple):
    key: int  # the key of the position after the move
    value: int  # the move's value for the player who makes it
    ends_the_game: bool


@lru_cache(1 << 13)
def _moves(game: Game, key: int) -> dict[int, _Move]:
    """The legal moves in an unfinished position, by cell."""
    rules = game.rules
    cells = np.flatnonzero(rules.masks(np.array([key]))[0])
    keys = rules.play(np.full(len(cells), key), cells)
    columns = keys.tolist(), (-solve(rules).values_of(keys)).tolist(), rules.finished(keys).tolist()
    return dict(zip(cells.tolist(), map(_Move, *columns), strict=True))


def _replies(game: Game, key: int, cell: int) -> list[tuple[int, int]]:
    """After the agent plays `cell`, each reply that leaves the game open, with the key of the agent's next turn."""
    move = _moves(game, key).get(cell)
    if move is None or move.ends_the_game:
        return []
    return [(reply, after.key) for reply, after in _moves(game, move.key).items() if not after.ends_the_game]


def _openings(game: Game, side: int) -> list[tuple[tuple[int, ...], int]]:
    if side == 0:
        return [((), EMPTY_BOARD)]
    return [((cell,), move.key) for cell, move in _moves(game, EMPTY_BOARD).items()]
