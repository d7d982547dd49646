"""What a person can do while playing or watching, whatever the interface."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ttt_envs.errors import InputError
from ttt_envs.game.game import Game
from ttt_envs.game.seats import SEATS
from ttt_envs.game.variants import VARIANTS
from ttt_envs.policies.named import NAMES, RulePolicy, default_policy, make_policy
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.render.captions import as_sentence, ending, short_name, status_in_pictures, title_of
from ttt_envs.render.colours import COLOUR_NAMES
from ttt_envs.render.match import YOU, Match, Player


@dataclass(frozen=True)
class Command:
    key: str  # the keyboard key, as pygame names it
    label: str
    run: Callable[[], None]


class Session(ABC):
    """A series of games, and the commands that a person may give. The window and the terminal both show a session."""

    match: Match
    pace: float  # seconds that the window waits before a policy's or a script's move
    takes_moves = False  # whether the person plays, or only watches
    own_side: int | None = None  # the person's side, if the person plays exactly one
    notice = ""  # tells the person of a change that they did not ask for, such as another opponent

    @property
    @abstractmethod
    def commands(self) -> list[Command]: ...

    @property
    @abstractmethod
    def seating(self) -> str:
        """A sentence that says who plays whom."""

    @property
    def tally(self) -> str:
        return f"Moves made: {len(self.match.history.moves)}"

    @property
    @abstractmethod
    def shown_policy(self) -> GamePolicy | None:
        """The policy whose probabilities the overlay shows."""

    @property
    def shown_title(self) -> str:
        """What an overlay's legend calls `shown_policy`."""
        return "an agent" if self.shown_policy is None else title_of(self.shown_policy)

    @property
    def status(self) -> str:
        return status_in_pictures(self.match.history)

    @property
    def ending(self) -> str:
        return ending(self.match.history)

    @property
    def awaits_person(self) -> bool:
        return self.takes_moves and not (self.match.history.over or self.match.moves_by_itself)

    @property
    def takes_digits(self) -> bool:
        """Whether a digit key plays a cell. Not on a board with a cell 10, where typing "10" would play cell 1."""
        return self.match.game.cells <= 10

    @property
    def wants_move(self) -> bool:
        """Whether a policy or a script should move now."""
        return self.match.moves_by_itself

    def advance(self, cell: int) -> None:
        """Play the move that a policy or a script has chosen."""
        self.match.play(cell)

    def offer(self, cell: int) -> None:
        """Play a person's move. Nothing happens unless the move is legal and it is the person's turn."""
        if self.awaits_person and cell in self.match.history.position.legal_moves:
            self.match.play(cell)


class PlaySession(Session):
    """A person plays against a policy."""

    pace = 0.4
    takes_moves = True
    own_side: int

    def __init__(
        self, game: Game, opponent_for: Callable[[Game], GamePolicy], side: int, rng: np.random.Generator
    ) -> None:
        self.own_side, self._rng = side, rng
        # The opponents to cycle through: the one that the person named, and then the built-in ones. Each is a function
        # from a game to a policy, and raises InputError for a game that the opponent cannot play.
        self._choices: list[Callable[[Game], GamePolicy]] = [cache(opponent_for)]
        self._opponent = self._choices[0](game)
        self._choices += [partial(make_policy, name) for name in NAMES if name != _built_in_name(self._opponent)]
        self._choice, self._chosen_title = 0, title_of(self._opponent)
        self._earlier_results: Counter[str] = Counter()
        self._begin()

    @property
    def commands(self) -> list[Command]:
        return [
            Command("u", "undo", self.undo),
            Command("n", "new game", self.new_game),
            Command("v", "next variant", self.next_variant),
            Command("o", "next opponent", self.next_opponent),
            Command("s", "swap seats", self.swap_seats),
        ]

    @property
    def seating(self) -> str:
        mark = self.match.history.mark_of(self.own_side + 1)
        return f"You play {SEATS[self.own_side]}, as {mark}, against {title_of(self._opponent)}."

    @property
    def tally(self) -> str:
        results = self._earlier_results + self._result()
        return f"Won {results['won']}, drawn {results['drawn']}, lost {results['lost']}"

    @property
    def status(self) -> str:
        history = self.match.history
        if not history.over:
            return "Your move" if self.awaits_person else as_sentence(f"{self.match.mover.name} is thinking...")
        return {0: "Draw", self.own_side + 1: "You win"}.get(history.winner, "You lose")

    @property
    def ending(self) -> str:
        first, second = self.match.players
        return ending(self.match.history, (first.name, second.name))

    @property
    def shown_policy(self) -> GamePolicy:
        return self._opponent

    def undo(self) -> None:
        """Go back to before the person's last move."""
        if len(self.match.frames) > self.own_side + 1:
            self.match.take_back()
            while self.match.moves_by_itself:
                self.match.take_back()

    def new_game(self) -> None:
        self._earlier_results += self._result()
        self._begin()

    def swap_seats(self) -> None:
        self._earlier_results += self._result()
        self.own_side = 1 - self.own_side
        self._begin()

    def next_variant(self) -> None:
        game = _next_variant(self.match.game)
        try:
            self._opponent, self.notice = self._choices[self._choice](game), ""
        except InputError:
            self._opponent = default_policy(game)
            cause = f"{self._chosen_title} does not know {game.rules.variant.title}"
            self.notice = as_sentence(f"{cause}, so {title_of(self._opponent)} steps in.")
        self.new_game()

    def next_opponent(self) -> None:
        """Change to the next opponent that can play this game.

        The loop always ends, because several of the built-in opponents can play every game.
        """
        before = self._opponent
        while self._opponent is before:
            self._choice = (self._choice + 1) % len(self._choices)
            with suppress(InputError):
                self._opponent = self._choices[self._choice](before.game)
        self._chosen_title, self.notice = title_of(self._opponent), ""
        self.new_game()

    def _begin(self) -> None:
        players = [Player.of(self._opponent)]
        players.insert(self.own_side, YOU)
        self.match = Match(self._opponent.game, players, self._rng)

    def _result(self) -> Counter[str]:
        """The current game's part in the tally, which is empty until the game is over."""
        history = self.match.history
        if not history.over:
            return Counter()
        return Counter([{0: "drawn", self.own_side + 1: "won"}.get(history.winner, "lost")])


class PeopleSession(Session):
    """Two people at one board, or one who explores both sides."""

    pace = 0.0
    takes_moves = True

    def __init__(self, game: Game) -> None:
        self._begin(game)

    @property
    def commands(self) -> list[Command]:
        return [
            Command("u", "undo", self.match.take_back),
            Command("n", "new game", lambda: self._begin(self.match.game)),
            Command("v", "next variant", lambda: self._begin(_next_variant(self.match.game))),
        ]

    @property
    def seating(self) -> str:
        return f"You play both sides. {short_name(self.match.history, 1)} moves first."

    @property
    def shown_policy(self) -> GamePolicy:
        return default_policy(self.match.game)

    def _begin(self, game: Game) -> None:
        self.match = Match(game, [*map(Player, COLOUR_NAMES.values())], np.random.default_rng())


class WatchSession(Session):
    """A person watches policies or a script play, and may pause, step or go back."""

    def __init__(self, new_match: Callable[[], Match]) -> None:
        self._new_match, self.match = new_match, new_match()
        self._paused = self._stepping = False
        self.pace = 1.0

    @property
    def commands(self) -> list[Command]:
        return [
            Command("space", "resume" if self._paused else "pause", lambda: self._set_paused(not self._paused)),
            Command("n", "start again", self.new_game),
            Command("left", "previous move", self.back),
            Command("right", "next move", self.step),
        ]

    @property
    def seating(self) -> str:
        first, second = (player.name for player in self.match.players)
        opener, replier = (short_name(self.match.history, player) for player in (1, 2))
        if [first, second] == [*COLOUR_NAMES.values()]:
            return f"{opener} moves first."
        return f"{opener} is {first}, moving first. {replier} is {second}."

    @property
    def tally(self) -> str:
        return f"{super().tally}{' (paused)' if self._paused else ''}"

    @property
    def shown_policy(self) -> GamePolicy | None:
        return self.match.mover.policy

    @property
    def wants_move(self) -> bool:
        return self.match.moves_by_itself and (self._stepping or not self._paused)

    def advance(self, cell: int) -> None:
        self.match.play(cell)
        self._stepping = False

    def step(self) -> None:
        self._set_paused(True)
        self._stepping = self.match.moves_by_itself

    def back(self) -> None:
        self._set_paused(True)
        self.match.take_back()

    def new_game(self) -> None:
        self.match = self._new_match()

    def _set_paused(self, paused: bool) -> None:
        self._paused, self._stepping = paused, False
        self.pace = 0.0 if paused else 1.0


def _built_in_name(policy: GamePolicy) -> str | None:
    return policy.name if isinstance(policy, RulePolicy) and not policy.noise else None


def _next_variant(game: Game) -> Game:
    names = list(VARIANTS)
    return replace(game, variant=names[(names.index(game.variant) + 1) % len(names)])
