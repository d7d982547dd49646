"""`ttt play`, in which a person plays a policy, and `ttt watch`, which shows a game between two policies."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ttt_agents.cli import options, output
from ttt_agents.loading.options import LoadOptions

if TYPE_CHECKING:
    from ttt_agents.loading.load import PolicySource
    from ttt_envs.game.game import Game
    from ttt_envs.policies.protocol import GamePolicy
    from ttt_envs.render.match import Player, Script


@options.with_flag_groups
def play(
    opponent: Annotated[
        str | None,
        Argument(
            help=f"Your opponent; by default the paper's player. {options.POLICY_HELP} With human, you play both "
            "sides. A variant's name here chooses that game."
        ),
    ] = None,
    named_opponent: Annotated[
        str | None, Option("--opponent", metavar="AGENT", help="Another way to name your opponent.")
    ] = None,
    variant: options.Variant = None,
    seat: Annotated[str, Option(metavar="SEAT", help="Your seat: first, second or random.")] = "second",
    text: Annotated[bool, Option("--text", help="Play in the terminal, and open no window.")] = False,
    fullscreen: options.Fullscreen = False,
    seed: options.Seed = None,
    *,
    loading: LoadOptions,
    size: options.BoardSize,
) -> None:
    """Play against the paper's player, or any agent."""
    import numpy as np

    from ttt_agents.loading.load import open_sources
    from ttt_envs.errors import InputError
    from ttt_envs.play import launch
    from ttt_envs.play.sessions import PeopleSession, PlaySession
    from ttt_envs.policies.named import default_policy

    if opponent is not None and variant is None and options.is_a_variant(opponent):
        opponent, variant = None, opponent
    if opponent is not None and named_opponent is not None:
        raise InputError("Name the opponent once: with --opponent, or without it.")
    opponent = named_opponent if opponent is None else opponent
    is_human = opponent == "human" and not Path(opponent).exists()
    with output.stdout_to_stderr():
        sources = open_sources([] if opponent is None or is_human else [opponent], loading)
        game = options.choose_game(variant, size, sources)
        opponent_for = partial(_policy_for_game, sources[0]) if sources else default_policy
        rng = np.random.default_rng(seed)
        side = launch.persons_side(seat, rng)
        session = PeopleSession(game) if is_human else PlaySession(game, opponent_for, side, rng)
    launch.run(session, seed, "Add --text to play in the terminal.", text=text, fullscreen=fullscreen)


@options.with_flag_groups
def watch(
    first: Annotated[str | None, Argument(help=f"The first player. {options.POLICY_HELP}")] = None,
    second: Annotated[
        str | None, Argument(help="The second player. The paper's player takes any seat that you leave empty.")
    ] = None,
    named_variant: Annotated[
        str | None,
        Argument(metavar="VARIANT", help="Another way to give --variant. It may also come before the players."),
    ] = None,
    variant: options.Variant = None,
    moves: Annotated[
        str | None,
        Option(
            metavar="CELLS",
            help="The cells in the order played, such as 4,0,8. If you name players too, they finish the game.",
        ),
    ] = None,
    refutation: Annotated[
        bool, Option("--refutation", help="Name one agent, and watch the game that beats it.")
    ] = False,
    seat: Annotated[
        str | None,
        Option(metavar="SEAT", help="With --refutation, the agent's seat: first or second. By default both are tried."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="Save the game as an animated .gif, or as a .png with a board for each move, and open no window.",
        ),
    ] = None,
    fullscreen: options.Fullscreen = False,
    seed: options.Seed = None,
    *,
    loading: LoadOptions,
    size: options.BoardSize,
) -> None:
    """Watch two agents play, replay a game, or see the game that beats an agent."""
    import numpy as np

    from ttt_agents.loading.load import open_sources
    from ttt_agents.storage.files import write_atomically
    from ttt_envs.errors import InputError
    from ttt_envs.play import launch
    from ttt_envs.play.sessions import WatchSession
    from ttt_envs.policies.global_state import seeded_globals
    from ttt_envs.render.captions import standing
    from ttt_envs.render.match import Match
    from ttt_envs.render.pictures.recording import record

    words = [word for word in (first, second, named_variant) if word is not None]
    variants = [word for word in words if options.is_a_variant(word)]
    names = [word for word in words if word not in variants]
    variant = options.one_variant(variant, *variants)
    if len(names) > 2:
        raise InputError(f"A game has two players, not {len(names)}: {', '.join(names)}.")
    if refutation and (len(names) != 1 or moves is not None):
        raise InputError("--refutation takes one policy and no --moves, as in: ttt watch runs/normal --refutation")
    if seat is not None and not refutation:
        raise InputError(
            "--seat works only with --refutation. To watch two agents, name the first player and then the second."
        )
    with output.stdout_to_stderr():
        sources = open_sources(names, loading)
        game = options.choose_game(variant, size, sources)
        policies = [_policy_for_game(each, game) for each in sources]
        staged = _stage_refutation(policies[0], seat, seed) if refutation else _stage_game(game, policies, moves)
        if isinstance(staged, str):
            result = staged
        else:
            players, script = staged
            session = WatchSession(partial(Match, game, players, np.random.default_rng(seed), script))
            if out is None:
                launch.run(session, seed, "Add --out game.gif to save the game as a picture.", fullscreen=fullscreen)
                return
            with seeded_globals(seed):
                session.match.play_out()
            write_atomically(out, record(session.match, out.suffix))
            result = f"{standing(session.match.history)}. Wrote {out}"
    output.say(result)


def _stage_game(game: Game, policies: list[GamePolicy], moves: str | None) -> tuple[list[Player], Script]:
    """The players and the given moves. Moves with no players are only replayed."""
    from ttt_envs.policies.named import default_policy
    from ttt_envs.render.match import Player, Script

    if moves is not None and not policies:
        return [Player("Red"), Player("Blue")], Script(options.parse_moves(moves))
    defaults = [default_policy(game) for _ in range(2 - len(policies))]
    players = [Player.of(policy) for policy in [*policies, *defaults]]
    return players, Script(options.parse_moves(moves or ""), play_on=True)


def _policy_for_game(source: PolicySource, game: Game) -> GamePolicy:
    """The source's policy. What was assumed about the agent becomes a warning, since a window shows no notes."""
    from ttt_envs.adapters.as_policy import warn_of_assumptions

    return warn_of_assumptions(source.policy(game))


def _stage_refutation(policy: GamePolicy, seat: str | None, seed: int | None) -> tuple[list[Player], Script] | str:
    """The players and the moves of a game that beats `policy`, trying the second seat first.

    If no such game is found, this returns the verdict for each seat, as text.
    """
    from ttt_envs.errors import InputError
    from ttt_envs.game.seats import SEATS, sides_of
    from ttt_envs.render.match import Player, Script
    from ttt_envs.scoring.clock import Clock
    from ttt_envs.scoring.judge import judge
    from ttt_envs.scoring.verdicts import seat_sentence

    lines: list[str] = []
    for verdict in judge(policy, sides_of(seat or "both")[::-1], Clock(), seed=seed or 0):
        side = verdict.side
        if moves := verdict.refutation:
            if doubt := policy.doubt([side]):
                raise InputError(doubt)
            players = [Player("the opponent")]
            players.insert(side, Player.of(policy))
            return players, Script(moves)
        lines.insert(0, f"{seat_sentence(policy.game, SEATS[side], verdict)} {verdict.evidence}")
    return "\n".join([f"{policy.name} has no refutation to show in {policy.game}.", *map(str.strip, lines)])
