"""An agent with state, given as a function that makes a new player for each game."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ttt_envs.adapters.agent_policy import describe
from ttt_envs.adapters.answers import read_each
from ttt_envs.adapters.functions.function_policy import FunctionPolicy
from ttt_envs.adapters.functions.parameters import can_take, is_mark, marks_in_words, signature_of
from ttt_envs.adapters.options import Options
from ttt_envs.errors import InputError, PolicyError
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import PLANES, Layout
from ttt_envs.game.rules import EMPTY_BOARD, Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.global_state import prints_to_stderr
from ttt_envs.policies.protocol import Traits
from ttt_envs.scoring.black_box.copies import copy_if_possible

Moves = tuple[int, ...]

_MOST_WAITING = 4096  # players that are kept for their games' next turns


class PerGamePolicy(FunctionPolicy):
    """Asks each question of a player that has seen the earlier turns of the same game, and no others.

    If no such player is waiting, a new player is made and is first asked about each of its earlier turns.
    """

    def __init__(self, game: Game, make_player: Any, layout: Layout | None, options: Options) -> None:
        name = options.name or getattr(make_player, "__name__", type(make_player).__name__)
        signature = signature_of(make_player) if callable(make_player) else None
        if signature is None or not (can_take(signature, 0) or can_take(signature, 1)):
            raise InputError(
                f"With per_game (--per-game), {name} must be a function that makes a player, and that takes no "
                "argument or only the player's mark.",
                "Give a function such as: lambda: Player().move",
            )
        asks_for_mark = can_take(signature, 1) and is_mark(next(iter(signature.parameters)))
        self._needs_mark = asks_for_mark or not can_take(signature, 0)
        # The first two players are only inspected. A copy of the user's function makes them, because the function may
        # count the games that it starts.
        self._make_player = copy_if_possible(make_player, make_player)
        self.game, self._layout = game, layout or PLANES
        try:
            with prints_to_stderr():
                first_player = self._new_player(0)
                # A function such as `agent.reset(); return agent.move` returns the same player each time, so only one
                # game can be in progress at once.
                self._is_one_object = bool(first_player == self._new_player(0))
        except (Exception, SystemExit) as error:
            raise PolicyError(f"Making a player with {name} raised {describe(error)}.") from error
        notes = []
        if self._needs_mark and not asks_for_mark:  # a guess that no call shown to the user would reveal
            notes.append(
                "The function that makes the agent's players was handed each player's mark, "
                f"{marks_in_words(game, self._layout)}, as {next(iter(signature.parameters))}."
            )
        traits = Traits(notes=tuple(notes), remembers=True, per_game=True, agent=make_player)
        super().__init__(game, first_player, self._layout, replace(options, name=name, batched=False), traits)
        self._make_player = make_player
        # Each player whose game may go on, with its latest answer. The key is the moves before that answer.
        self._waiting: dict[Moves, tuple[Callable[..., Any], Array]] = {}

    def _reply_to_each(self, turns: Turns) -> Array:
        assert turns.move_lists is not None
        players = [self._player_who_made(moves) for moves in turns.move_lists]
        if self._is_one_object:
            players[1:] = [None] * (len(players) - 1)
        # A waiting player is asked only the new question. A new player is first asked all its earlier turns.
        lessons = [
            [moves] if player else [moves[:made] for made in range(len(moves) % 2, len(moves) + 1, 2)]
            for moves, player in zip(turns.move_lists, players, strict=True)
        ]
        questions = [moves for lesson in lessons for moves in lesson]
        keys = np.array([reduce(self.game.rules.play, moves, EMPTY_BOARD) for moves in questions], dtype=np.int64)
        arguments = zip(*self._columns(Turns.at(self.game, keys, questions)), strict=True)
        replies, asked = [], []
        for player, lesson in zip(players, lessons, strict=True):
            asked.append(player or self._new_player(len(lesson[0]) % 2))
            for _ in lesson:
                reply = self._call(asked[-1], next(arguments))
            replies.append(reply)
        answers = read_each(replies, self.game)
        self._waiting.update(zip(turns.move_lists, zip(asked, answers, strict=True), strict=True))
        if self._is_one_object:
            self._waiting = {turns.move_lists[-1]: (asked[-1], answers[-1])}
        elif len(self._waiting) > _MOST_WAITING:
            self._waiting = dict(list(self._waiting.items())[-_MOST_WAITING // 2 :])
        return answers

    def _player_who_made(self, moves: Moves) -> Callable[..., Any] | None:
        if len(moves) < 2 or moves[:-2] not in self._waiting:
            return None
        player, answer = self._waiting.pop(moves[:-2])
        made_it = answer[moves[-2]] > 0 if np.ndim(answer) else answer == moves[-2]
        return player if made_it else None

    def _new_player(self, side: int) -> Any:
        return self._make_player(self._layout.mark(self.game, side)) if self._needs_mark else self._make_player()
