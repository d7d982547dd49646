"""The public functions that take an agent. Each reads its arguments, and leaves the work to the folders beside it."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ttt_envs.adapters import as_policy as agents
from ttt_envs.adapters.options import Options
from ttt_envs.errors import InputError, NotExactError, chance, one_of, seed_or_none, whole_number
from ttt_envs.game.game import Game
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
from ttt_envs.scoring.clock import Clock
from ttt_envs.scoring.doubts import habits_of, refuse_if_misread
from ttt_envs.scoring.judge import judge, judge_exactly, judge_opponent
from ttt_envs.scoring.real_games import estimate_between
from ttt_envs.scoring.sampling import GAMES, Estimate, one_game
from ttt_envs.scoring.score import Score
from ttt_envs.scoring.seat import SeatResult


def as_policy(
    thing: Any,
    game: Game | str | None = None,
    deterministic: bool = True,
    mask: bool | None = None,
    batched: bool | None = None,
    layout: LayoutChoice = None,
    *,
    per_game: bool = False,
    wrapper: Callable[[Any], Any] | None = None,
) -> GamePolicy:
    """Make a policy for one game from a name, a function or a model. See docs/policies.md.

    >>> import ttt_envs
    >>> policy = ttt_envs.as_policy(lambda board: board.index(" "), "normal", layout="xo")
    >>> ttt_envs.play_game(policy, policy, "normal").moves
    (0, 1, 2, 3, 4, 5, 6)

    :param thing: a built-in policy's name, a function, an SB3 model or a torch module. For a different agent in each
        seat, give a dict with the keys "first" and "second", or "player_1" and "player_2"
    :param game: a `Game`, or a variant's name. By default it is the agent's own, if it is a policy or an SB3 model that
        learned in one of this package's environments, and otherwise "normal"
    :param deterministic: whether a model plays its likeliest move, or else samples. A DQN samples by its exploration
        rate. A run that saved only moves or values plays its best either way
    :param mask: whether the agent is kept from choosing a taken cell, which would forfeit. By default MaskablePPO and
        torch modules are masked. Runs and built-in policies always are. With MultiDiscrete actions, SB3's own masks
        rule out only a full row or column, so even MaskablePPO can forfeit unless you pass True
    :param batched: whether a function takes many boards at once; by default only if it is given no layout
    :param layout: the form in which the agent reads a board: a name such as "planes", "signed" or "xo", or a function
        of a `Position`. ``ttt evaluate --help`` lists the names, and docs/policies.md#layouts describes them.
        A model gets the board flat or shaped, as its input needs. An SB3 model knows the layout of this
        package's environment in which it learned. For other agents, "auto" tries every layout, and a warning names the
        one in which the agent played best. A function is then handed boards that it was not written for, and is
        stopped after 3 seconds without an answer. A loop with a bare ``except:`` cannot be stopped
    :param per_game: whether `thing` is a function that makes a new player for each game. It gets the player's mark
        if it requires an argument, and returns a function of one board. It may reset one object and return its method
    :param wrapper: for an SB3 model, the wrappers that it was trained behind. This function gets a Gymnasium
        environment in `layout`, and returns a Gymnasium environment or a VecEnv of that one game. See
        docs/sb3.md#wrappers
    :return: a policy, which you can score, play against, or give to an environment as its opponent

    A function's parameters after the board are filled by name (see docs/policies.md#functions). A policy keeps the
    options that it was made with, so for a policy only ``deterministic=False`` and ``mask=True`` can be added.
    """
    options = Options(deterministic, mask, batched, layout, per_game, wrapper)
    return agents.as_policy(thing, agents.game_for([thing], game), options)


def evaluate(
    policy: Any,
    game: Game | str | None = None,
    opponent: Any = None,
    seat: str = "second",
    noise: float = 0.0,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> Score:
    """Compute a policy's exact score in one seat against one opponent, over all possible games.

    >>> import ttt_envs
    >>> score = ttt_envs.evaluate("lookahead", "normal", opponent="paper", seat="second")
    >>> score.certified, round(score.exploitability, 2)
    (False, 0.93)

    :param policy: anything that `as_policy` takes
    :param game: as in `as_policy`
    :param opponent: anything that `as_policy` takes; by default "paper" on 3x3 and "perfect" elsewhere
    :param seat: the policy's seat, "first" or "second"
    :param noise: the chance that an opponent's move is random
    :param layout: as in `as_policy`. It applies to the opponent too, but an agent that recorded its own keeps that
    :param batched: as in `as_policy`, for the policy and the opponent alike
    :return: a `Score`
    :raises InputError: if an agent fails, or answers one position in two ways. Use `estimate` for an agent whose moves
        are partly random
    """
    side, noise = side_of(seat), chance("noise", noise)
    policy, opponent = _players(policy, opponent, game, Options(batched=batched, layout=layout))
    result, clock = judge_exactly(policy, side, complete=True), Clock.patient()
    rival = judge_opponent(opponent, 1 - side, clock)
    clock.raise_if_interrupted()
    _heed_doubts(policy, [result], [opponent])
    return result.score(rival.as_opponent(noise))


def refute(
    policy: Any,
    game: Game | str | None = None,
    seat: str = "both",
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> list[int] | None:
    """Find a shortest game that a policy might play and that ends worse for it than best play would.

    This is quicker than `evaluate`, because it asks only about the positions that the policy can reach. If the agent's
    moves are partly random, the game is the first that was found, and may not be a shortest.

    >>> import ttt_envs
    >>> ttt_envs.refute(lambda board: board.index(" "), "normal", seat="second", layout="xo")
    [3, 0, 4, 1, 5]
    >>> print(ttt_envs.refute("perfect", "normal", seat="both"))
    None

    :param policy: anything that `as_policy` takes
    :param game: as in `as_policy`
    :param seat: "both", which tries the second seat and then the first; or only "first" or "second"
    :param layout: as in `as_policy`
    :param batched: as in `as_policy`
    :return: the game's cells in the order played, which `Game.replay` shows, or None if there is no such game. None
        comes with a warning if you named only a seat that is lost with best play
    :raises InputError: if the agent fails, or if it can be neither refuted nor proved, as when it breaks ties at random
    """
    [policy] = _policies([policy], game, Options(batched=batched, layout=layout))
    sides = sides_of(one_of("seat", seat, (*SEATS, "both")))
    results: list[SeatResult] = []
    for side in reversed(sides):
        results += judge(policy, [side], clock := Clock.patient())
        clock.raise_if_interrupted()
        if results[-1].refutation:
            break
    _heed_doubts(policy, results)
    refutation = results[-1].refutation
    for gap in (each.gap for each in results if not refutation and each.certified is False and each.gap):
        raise NotExactError(f"No game was found that beats the agent, but that is no proof. {gap.cause}")
    if all(each.certified is None for each in results):
        words = f"The {seat} seat of {policy.game} is lost with best play, so nothing can be refuted there."
        warnings.warn(f"{words} The result None does not mean unbeatable. Pass seat='both'.", stacklevel=2)
    return refutation


def estimate(
    policy: Any,
    game: Game | str | None = None,
    opponent: Any = None,
    seat: str = "second",
    noise: float = 0.0,
    games: int = GAMES,
    seed: int | None = None,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> Estimate:
    """Play a sample of games with a policy whose moves are partly random, and look for a game that beats it.

    The refutation is sought as in `assess`, against every opponent, for at most 40 seconds. Finding none is no proof.

    >>> import ttt_envs
    >>> result = ttt_envs.estimate("perfect", "normal", opponent="paper", games=50, seed=0)
    >>> result.draw, result.refutation
    (1.0, None)

    :param policy: anything that `as_policy` takes
    :param game: as in `as_policy`
    :param opponent: anything that `as_policy` takes; by default "paper" on 3x3 and "perfect" elsewhere
    :param seat: the policy's seat, "first" or "second"
    :param noise: the chance that an opponent's move is random
    :param games: how many to play against the opponent
    :param seed: repeats the games. The global generators of Python, numpy and torch are seeded while the games last,
        and so are the generators of the agent's copies
    :param layout: as in `as_policy`. It applies to the opponent too, but an agent that recorded its own keeps that
    :param batched: as in `as_policy`, for the policy and the opponent alike
    :return: an `Estimate`
    """
    side, noise = side_of(seat), chance("noise", noise)
    games, seed = whole_number("games", games, 1), seed_or_none(seed)
    policy, opponent = _players(policy, opponent, game, Options(batched=batched, layout=layout))
    clock = Clock(proof_seconds=0)
    [result] = judge(policy, [side], clock, seed=seed or 0)
    rival = judge_opponent(opponent, 1 - side, clock)
    clock.raise_if_interrupted()
    figures = estimate_between(result, rival, noise, games, seed)
    _heed_doubts(policy, [result], [opponent])
    return figures


def assess(
    policy: Any,
    game: Game | str | None = None,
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
    """Prove a policy unbeatable, or find the game that beats it, as ``ttt evaluate`` does. See docs/scoring.md.

    >>> import ttt_envs
    >>> assessment = ttt_envs.assess("perfect", "misere")
    >>> print(assessment.verdict)
    perfect is unbeatable in both seats of the misere game.

    :param policy: anything that `as_policy` takes
    :param game: as in `as_policy`
    :param opponent: one opponent for the figures, in place of "paper", "random" and "perfect"
    :param seat: "first", "second" or "both"
    :param noise: the chance that an opponent's move is random
    :param layout: as in `as_policy`. It applies to the opponent too, but an agent that recorded its own keeps that
    :param batched: as in `as_policy`, for the policy and the opponent alike
    :param mistakes: whether to list the positions in which the policy errs. Those that are likeliest against
        `opponent`, or else against random play, come first. Each seat keeps up to 10,000, and prints 20
    :param games: the games for each opponent and seat, if an estimate is needed. The default is 1,000, or as many as
        fit into about a minute in all
    :param seed: as in `estimate`
    :param full: whether the assessment prints every table, and not just one screen. It holds them all either way
    :return: an `Assessment`

    Where `evaluate` would raise an error, `assess` goes on if it can, and says how. It finds the layout of a model that
    cannot take planes, and estimates the figures of an agent whose moves are partly random. It also accepts an agent
    that fails only in positions that its own play never reaches. A slow agent's verdict comes first, and gets up to ten
    minutes if it could be a proof. All else ends within about a minute. Ctrl-C gives what is known by then.
    """
    policy, rival = _players(policy, opponent, game, Options(batched=batched, layout=layout, shows_notes=True))
    named = None if opponent is None else rival
    request = Request.of(
        policy.game, named, seat, noise, games=games, seed=seed, mistakes=mistakes, full=full, complete=True
    )
    return Assessment(policy, request)


def best_response(
    policy: Any,
    game: Game | str | None = None,
    temperature: float = TEMPERATURE,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> BestResponsePolicy:
    """Make an opponent that exploits a policy's weaknesses, as the adversary of ``ttt train`` does.

    The opponent does not follow the policy as that learns, so make a new one from time to time.

    >>> import ttt_envs
    >>> adversary = ttt_envs.best_response("lookahead", "normal", temperature=0)
    >>> ttt_envs.evaluate("lookahead", "normal", opponent=adversary).loss > 0.5
    True

    :param policy: anything that `as_policy` takes, if it has no memory and always gives a position the same answer
    :param game: as in `as_policy`
    :param temperature: how freely the opponent chooses. At 0 it plays only its best moves. Otherwise it plays a softmax
        of its moves' exact returns, each divided by the temperature
    :param layout: as in `as_policy`
    :param batched: as in `as_policy`
    :return: a policy that can play either seat
    """
    if not isinstance(temperature, Real) or not 0 <= temperature < math.inf:
        raise InputError(f"temperature is a number from 0 up, not {temperature!r}.")
    [target] = _policies([policy], game, Options(batched=batched, layout=layout))
    return BestResponsePolicy(target, (0, 1), float(temperature))


def play_game(
    first: Any,
    second: Any,
    game: Game | str | None = None,
    seed: int | None = None,
    *,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> History:
    """Play one game between copies of two agents. A move on a taken cell ends the game, by forfeit.

    >>> import ttt_envs
    >>> game = ttt_envs.play_game("perfect", "perfect", "normal", seed=0)
    >>> len(game.moves), game.winner
    (9, 0)

    :param first: the first player: anything that `as_policy` takes
    :param second: the second player, likewise
    :param game: as in `as_policy`
    :param seed: repeats the game. The global generators of Python, numpy and torch are seeded while the game lasts
    :param layout: as in `as_policy`, for both players, but an agent that recorded its own keeps that
    :param batched: as in `as_policy`, for both players alike
    :return: the finished game, as `Game.replay` gives it. It prints as a row of boards
    """
    seed, options = seed_or_none(seed), Options(batched=batched, layout=layout)
    first, second = (each.afresh() for each in _policies([first, second], game, options))
    with seeded_globals(seed):
        history = one_game(first.game, first.move, second.move, np.random.default_rng(seed))
    return replace(history, marks=marks_for([first, second]))


def play_against(
    policy: Any,
    game: Game | str | None = None,
    seat: str = "second",
    text: bool = False,
    *,
    seed: int | None = None,
    layout: LayoutChoice = None,
    batched: bool | None = None,
) -> None:
    """Play against a policy yourself, as in ``ttt play``, until you quit.

    >>> import ttt_envs
    >>> ttt_envs.play_against("paper", "normal", seat="second", text=True)
    Type a cell's number to play there...

    :param policy: anything that `as_policy` takes
    :param game: as in `as_policy`
    :param seat: your own seat: "first", "second" or "random"
    :param text: whether to type your moves, in a terminal or a notebook, in place of opening a window
    :param seed: repeats the policy's choices, as in `play_game`
    :param layout: as in `as_policy`
    :param batched: as in `as_policy`

    The window's font has no Chinese, Japanese or Korean, so an agent's name in those scripts shows as boxes.
    """
    game, seed = agents.game_for([policy], game), seed_or_none(seed)
    rng = np.random.default_rng(seed)
    options = Options(batched=batched, layout=layout)

    def opponent_for(game: Game) -> GamePolicy:
        return agents.warn_of_assumptions(*_policies([policy], game, options))

    session = PlaySession(game, opponent_for, launch.persons_side(seat, rng), rng)
    launch.run(session, seed, "Pass text=True to type your moves.", text=text)


def act(policy: Any, observation: Mapping[str, Array], rng: np.random.Generator | int | None = None) -> int:
    """Ask a policy for one move, in your own PettingZoo loop.

    >>> import ttt_envs
    >>> env = ttt_envs.env("normal")
    >>> env.reset()
    >>> ttt_envs.act(ttt_envs.make_policy("paper", "normal"), env.observe("player_1"))
    4

    :param policy: what `make_policy`, `as_policy` or `ttt_agents.load` gave, a model, or a function of a batch
    :param observation: an AEC observation in the default layout: a dict of "observation" and "action_mask"
    :param rng: a numpy generator or a seed, for a policy that gives probabilities
    :return: the cell that the policy plays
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
        policy = agents.as_policy(
            policy, agents.recorded_game(policy) or Game(variant, rows, cols, min(3, max(rows, cols)))
        )
    return int(sample(policy(board[None], mask[None]), np.random.default_rng(rng))[0])


def _policies(things: list[Any], game: Game | str | None, options: Options) -> list[GamePolicy]:
    return agents.as_policies(things, agents.game_for(things, game), options)


def _players(policy: Any, opponent: Any, game: Game | str | None, options: Options) -> list[GamePolicy]:
    game = agents.game_for([policy, opponent], game)
    return _policies([policy, opponent_or_default(opponent, game)], game, options)


def _heed_doubts(policy: GamePolicy, results: list[SeatResult], opponents: Sequence[GamePolicy] = ()) -> None:
    """For a caller who gets only figures: an error if an agent may be misread, and an assessment's warnings."""
    refuse_if_misread(policy, results, opponents)
    for habit in habits_of(results):
        warnings.warn(habit, stacklevel=3)
