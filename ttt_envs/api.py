"""The public functions that take an agent. Each reads its arguments, and leaves the work to the folders beside it."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ttt_envs.adapters import agents
from ttt_envs.adapters.options import Options
from ttt_envs.envs.wrapped import UsersWrapper
from ttt_envs.errors import InputError, chance, one_of, seed_or_none, whole_number
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.history import History
from ttt_envs.game.layouts import LayoutChoice
from ttt_envs.game.rules import Array
from ttt_envs.game.seats import SEATS, side_of, sides_of
from ttt_envs.play import launch
from ttt_envs.play.sessions import PlaySession
from ttt_envs.policies.global_state import seeded_globals
from ttt_envs.policies.named import opponent_or_default
from ttt_envs.policies.protocol import GamePolicy, sample
from ttt_envs.render.match import marks_for
from ttt_envs.scoring.assessment import Assessment, Request
from ttt_envs.scoring.best_response import TEMPERATURE, BestResponsePolicy
from ttt_envs.scoring.black_box.state import NoteOnState, as_handed_over
from ttt_envs.scoring.doubts import doubts_about
from ttt_envs.scoring.judge import Judgement, RealGames, confirmed_opponent, judge, judge_by_play
from ttt_envs.scoring.sampling import GAMES, Estimate, one_game
from ttt_envs.scoring.score import Score


class _Unnamed(str):
    """A default argument that differs by type from the same word typed by a user, so that we can warn of defaults."""


_UNNAMED_GAME, _UNNAMED_SEAT = _Unnamed("normal"), _Unnamed("second")


def as_policy(
    thing: Any,
    game: Game | str = _UNNAMED_GAME,
    deterministic: bool = True,
    mask: bool | None = None,
    batched: bool | None = None,
    layout: LayoutChoice = None,
    *,
    per_game: bool = False,
    wrapper: Callable[[Any], Any] | None = None,
) -> GamePolicy:
    """A policy for one game, from whatever you have.

    :param thing: a built-in policy's name, a function, an SB3 model or a torch module; or a dict with
        one of those for each seat, under "player_1" and "player_2" or under "first" and "second"
    :param game: a `Game`, or a variant's name
    :param deterministic: whether a model plays its likeliest move, or else samples
    :param mask: whether illegal moves are taken away; by default only from MaskablePPO and torch modules
    :param batched: whether a function takes many boards at once; by default only if it is given no layout
    :param layout: how it sees a board: a name such as "signed" or "xo", a function of a `Position`, or "auto"
        for the one in which it plays best, which a warning then names
    :param per_game: whether `thing` is a function that makes a new player for each game. It gets the player's mark
        if it requires an argument, and returns a function of one board
    :param wrapper: for an SB3 model, the wrappers that it was trained behind: a function from our Gymnasium
        environment, in `layout`, to a Gymnasium environment or a VecEnv. Every game is played through them
    """
    options = Options(deterministic, mask, batched, layout, per_game, UsersWrapper.of(wrapper))
    return agents.as_policy(thing, _game_for(thing, game), options)


def evaluate(
    policy: Any,
    game: Game | str = _UNNAMED_GAME,
    opponent: Any = None,
    seat: str = "second",
    noise: float = 0.0,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> Score:
    """The exact score over all possible games. A policy that rolls dice has none, and needs `estimate`.

    :param policy: anything that `as_policy` takes
    :param game: a `Game`, or a variant's name
    :param opponent: anything that `as_policy` takes; by default "paper" on 3x3 and "perfect" elsewhere
    :param seat: the policy's seat, "first" or "second"
    :param noise: the chance that an opponent's move is random
    :param layout: as in `as_policy`, for the policy and the opponent alike
    :param batched: as in `as_policy`, likewise
    """
    game, side, noise = _game_for(policy, game), side_of(seat), chance("noise", noise)
    policy, opponent = _players(policy, opponent, game, Options(batched=batched, layout=layout))
    policy, opponent = as_handed_over(policy, [side]), as_handed_over(opponent, [1 - side])
    judgement = judge(policy, side, everywhere=True)
    score = judgement.exact.score(confirmed_opponent(opponent, 1 - side, noise))
    _warn_of_doubts(policy, {side: judgement}, opponent)
    return score


def refute(
    policy: Any,
    game: Game | str = _UNNAMED_GAME,
    seat: str = _UNNAMED_SEAT,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> list[int] | None:
    """A shortest game that the policy might play and that ends below its seat's value, or None.

    It gives `evaluate`'s refutation, but asks only about the positions that the policy can reach.

    :param policy: anything that `as_policy` takes
    :param game: a `Game`, or a variant's name
    :param seat: the policy's seat, "first" or "second"; or "both", for the second seat's refutation or else the
        first's. If it is left at "second", or is lost with best play, None comes with a warning
    :param layout: as in `as_policy`
    :param batched: as in `as_policy`
    """
    policy = agents.as_policy(policy, _game_for(policy, game), Options(batched=batched, layout=layout))
    sides = sides_of(one_of("seat", seat, (*SEATS, "both")))
    policy = as_handed_over(policy, sides)
    judgements: dict[int, Judgement] = {}
    refutation = None
    for side in reversed(sides):
        judgements[side] = judge(policy, side)
        if refutation := judgements[side].verdict.refutation:
            break
    _warn_of_doubts(policy, judgements)
    if all(each.verdict.certified is None for each in judgements.values()):
        words = f"The {seat} seat of {policy.game} is lost with best play, so nothing can be refuted there."
        warnings.warn(f"{words} The result None does not mean unbeatable. Pass seat='both'.", stacklevel=2)
    elif refutation is None and isinstance(seat, _Unnamed):
        words = "No seat was named, so refute checked only the second, where no game beats the agent."
        warnings.warn(f"{words} Pass seat='both', or seat='second' if that is meant.", stacklevel=2)
    return refutation


def estimate(
    policy: Any,
    game: Game | str = _UNNAMED_GAME,
    opponent: Any = None,
    seat: str = "second",
    noise: float = 0.0,
    games: int = GAMES,
    seed: int | None = None,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> Estimate:
    """The figures of real games, for a policy that rolls dice, and a hunt for a game that beats it.

    :param policy: anything that `as_policy` takes
    :param game: a `Game`, or a variant's name
    :param opponent: anything that `as_policy` takes; by default "paper" on 3x3 and "perfect" elsewhere
    :param seat: the policy's seat, "first" or "second"
    :param noise: the chance that an opponent's move is random
    :param games: how many to play against the opponent; the hunt plays up to four times as many more
    :param seed: repeats the games. It also seeds the global generators of Python, numpy and torch meanwhile
    :param layout: as in `as_policy`, for the policy and the opponent alike
    :param batched: as in `as_policy`, likewise
    """
    game, side, noise = _game_for(policy, game), side_of(seat), chance("noise", noise)
    games, seed = whole_number("games", games, 1), seed_or_none(seed)
    policy, opponent = _players(policy, opponent, game, Options(batched=batched, layout=layout))
    policy, opponent = as_handed_over(policy, [side]), as_handed_over(opponent, [1 - side])
    judgement = judge_by_play(policy, side, RealGames([opponent], noise, games, seed))
    _warn_of_doubts(policy, {side: judgement}, opponent)
    return judgement.estimates[opponent.name]


def assess(
    policy: Any,
    game: Game | str = _UNNAMED_GAME,
    opponent: Any = None,
    seat: str = "both",
    noise: float = 0.0,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
    mistakes: bool = False,
    games: int | None = None,
    seed: int | None = 0,
    full: bool = False,
) -> Assessment:
    """All that `ttt evaluate` shows. Like the command, it finds a model's layout and falls back to estimates.

    :param policy: anything that `as_policy` takes
    :param game: a `Game`, or a variant's name
    :param opponent: one opponent, in place of "paper", "random" and "perfect"
    :param seat: "first", "second" or "both"
    :param noise: the chance that an opponent's move is random
    :param layout: as in `as_policy`, for the policy and the opponent alike
    :param batched: as in `as_policy`, likewise
    :param mistakes: whether to list the positions where it throws value away
    :param games: games per opponent and seat if it needs an estimate; by default 1,000, or fewer if it is slow
    :param seed: as in `estimate`
    :param full: whether it prints every table, as `--full` does, and not one screen. It holds them all either way
    """
    game = _game_for(policy, game)
    policy, rival = _players(policy, opponent, game, Options(batched=batched, layout=layout, shows_notes=True))
    named = None if opponent is None else rival
    request = Request.of(game, named, seat, noise, games=games, seed=seed, mistakes=mistakes, full=full, complete=True)
    return Assessment(policy, request)


def best_response(
    policy: Any,
    game: Game | str = _UNNAMED_GAME,
    temperature: float = TEMPERATURE,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> BestResponsePolicy:
    """The adversary of `ttt train`: an opponent, for either seat, that exploits a policy as it is now.

    It does not follow the policy as that learns, so make a new one from time to time.

    :param policy: anything that `as_policy` takes, if it has no memory and rolls no dice
    :param game: a `Game`, or a variant's name
    :param temperature: it plays a softmax over its moves' exact returns, divided by this. At 0 it plays only the best
    :param layout: as in `as_policy`
    :param batched: as in `as_policy`
    """
    if not isinstance(temperature, Real) or not 0 <= temperature < math.inf:
        raise InputError(f"temperature is a number from 0 up, not {temperature!r}.")
    target = agents.as_policy(policy, _game_for(policy, game), Options(batched=batched, layout=layout))
    target = as_handed_over(target)
    if target.traits.remembers:
        raise InputError(
            f"The agent {target.name!r} has a memory, and best_response needs an agent whose move depends on the "
            "position alone."
        )
    return BestResponsePolicy(target, (0, 1), float(temperature))


def play_game(
    first: Any,
    second: Any,
    game: Game | str = _UNNAMED_GAME,
    seed: int | None = None,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> History:
    """One game between two policies, as `Game.replay` gives it. A move on a taken cell ends it, by forfeit.

    :param first: the first player: anything that `as_policy` takes
    :param second: the second player, likewise
    :param game: a `Game`, or a variant's name
    :param seed: repeats the game. It also seeds the global generators of Python, numpy and torch meanwhile
    :param layout: as in `as_policy`, for both players alike
    :param batched: as in `as_policy`, likewise
    """
    seed, options = seed_or_none(seed), Options(batched=batched, layout=layout)
    first = agents.as_policy(first, _game_for(first, game), options)
    second = agents.as_policy(second, _game_for(second, game), options)
    with seeded_globals(seed):
        history = one_game(first.game, first.move, second.move, np.random.default_rng(seed))
    return replace(history, marks=marks_for([first, second]))


def play_against(
    policy: Any,
    game: Game | str = _UNNAMED_GAME,
    seat: str = "second",
    text: bool = False,
    *,
    seed: int | None = None,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> None:
    """Play against a policy yourself, as in `ttt play`, until you quit.

    :param policy: anything that `as_policy` takes
    :param game: a `Game`, or a variant's name
    :param seat: your own seat: "first", "second" or "random"
    :param text: whether to type your moves, in a terminal or a notebook, in place of opening a window
    :param seed: repeats the policy's choices, as in `play_game`
    :param layout: as in `as_policy`
    :param batched: as in `as_policy`
    """
    game, seed = _game_for(policy, game), seed_or_none(seed)
    rng = np.random.default_rng(seed)
    options = Options(batched=batched, layout=layout)

    def opponent_for(game: Game) -> GamePolicy:
        return agents.warn_of_assumptions(agents.as_policy(policy, game, options))

    session = PlaySession(game, opponent_for, launch.persons_side(seat, rng), rng)
    launch.run(session, seed, "Pass text=True to type your moves.", text=text)


def act(policy: Any, observation: Mapping[str, Array], rng: np.random.Generator | int | None = None) -> int:
    """The cell that a policy plays in your own PettingZoo loop.

    :param policy: what `make_policy`, `as_policy` or `ttt_agents.load` gave, a model, or a function of a batch
    :param observation: an AEC observation in the default layout: a dict of `observation` and `action_mask`
    :param rng: a numpy generator or a seed, for a policy that gives probabilities
    """
    if not isinstance(observation, Mapping) or not {"observation", "action_mask"} <= set(observation):
        raise InputError("act takes a PettingZoo observation: a dict with the keys 'observation' and 'action_mask'.")
    if isinstance(policy, str):
        raise InputError(f"act cannot tell the variant from a name. Pass make_policy({policy!r}, variant).")
    board, mask = np.asarray(observation["observation"]), np.asarray(observation["action_mask"])
    if board.ndim != 3:
        raise InputError(f"act takes a board of shape (rows, cols, 2), not {board.shape}.")
    if not mask.any():
        raise InputError("This observation has no legal move: the game is over, or it is the other player's turn.")
    if not isinstance(policy, GamePolicy):
        # A layout depends only on the board's shape and on whether marks are shared, as they are if all are "own".
        rows, cols = board.shape[:2]
        variant = "notakto" if board[..., 0].any() and not board[..., 1].any() else "normal"
        policy = agents.as_policy(policy, Game(variant, rows, cols, min(3, max(rows, cols))))
    return int(sample(policy(board[None], mask[None]), np.random.default_rng(rng))[0])


def _game_for(agent: Any, game: Game | str) -> Game:
    if isinstance(game, _Unnamed):
        agents.warn_of_assumed_game(agent, as_game(game))
    return as_game(game)


def _players(policy: Any, opponent: Any, game: Game, options: Options) -> tuple[GamePolicy, GamePolicy]:
    return agents.as_policy(policy, game, options), agents.as_policy(opponent_or_default(opponent, game), game, options)


def _warn_of_doubts(policy: GamePolicy, judgements: dict[int, Judgement], opponent: GamePolicy | None = None) -> None:
    """A caller who gets only figures is warned of whatever an assessment would print beside the verdict."""
    doubts = [*doubts_about(policy, judgements), opponent.doubt((0, 1)) if opponent else ""]
    for player in filter(None, (policy, opponent)):
        doubts += [f"{player.name}: {note}" for note in player.notes if isinstance(note, NoteOnState)]
    for judgement in judgements.values():
        doubts += judgement.notes
        if judgement.evidence is not None and judgement.evidence.cut_short:
            doubts.append(f"The agent {policy.name!r} is certified. {judgement.evidence}")
    for doubt in filter(None, doubts):
        warnings.warn(doubt, stacklevel=3)
