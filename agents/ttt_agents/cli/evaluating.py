"""`ttt evaluate`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ttt_agents.cli import options


def evaluate(
    policies: Annotated[list[str], Argument(metavar="POLICY...", help=options.POLICY_HELP)],
    variant: options.Variant = None,
    opponent: Annotated[str | None, Option(help="One opponent, in place of paper, random and perfect.")] = None,
    noise: Annotated[float, Option(help="The chance that an opponent's move is random.")] = 0.0,
    seat: Annotated[str, Option(help="The policy's seat: first, second or both.")] = "both",
    full: options.Full = False,
    json: options.Json = False,
    mistakes: Annotated[bool, Option("--mistakes", help="List where it throws value away.")] = False,
    plot: Annotated[Path | None, Option(help="Plot its return against noise: a .png, .svg or .pdf.")] = None,
    layout: options.Layouts = None,
    games: Annotated[
        int | None, Option(min=1, help="Games per opponent and seat, for an agent that rolls dice.")
    ] = None,
    seed: options.Seed = 0,
    last: options.Last = False,
    search: options.Search = 0,
    normalize: options.Normalize = None,
    wrapper: options.Wrappers = None,
    per_game: options.PerGame = False,
    sample: options.Sample = False,
    mask: options.Mask = None,
    unbatched: options.Unbatched = False,
    trust: options.Trust = False,
    rows: options.Rows = None,
    cols: options.Cols = None,
    line: options.Line = None,
) -> None:
    """Score an agent exactly, and prove it unbeatable or show the game that beats it."""
    from dataclasses import replace

    from ttt_agents.reports.assessment_json import as_json
    from ttt_agents.storage.files import write_atomically
    from ttt_envs.errors import chance
    from ttt_envs.game.seats import sides_of
    from ttt_envs.render.text.assessment_text import assessments_text
    from ttt_envs.scoring.assessment import Assessment, Request, cross_table

    sides_of(seat), chance("--noise", noise)  # refused before any slow work
    if plot:
        from ttt_agents.reports.figures import plots

        plots.plot_format(plot.suffix)
    with options.stdout_to_stderr():
        reading = options.agent_options(sample, mask, unbatched)
        sources = options.open_policies(
            [*policies, opponent], reading, trust, layout, normalize, search, wrapper, per_game, last
        )
        game = options.choose_game(variant, rows, cols, line, sources)
        players = [source.policy(game) for source in sources]
        rival = None if opponent is None else players.pop()
        request = Request.of(
            game,
            rival,
            seat,
            noise,
            games=games,
            seed=seed,
            mistakes=mistakes,
            full=full,
            complete=json,
            policies=len(players),
        )
        request = replace(request, with_noise_curve=True) if plot else request
        assessments = [Assessment(player, request) for player in players]
        crossed = cross_table(assessments) if len(assessments) > 1 else []
        if plot:
            write_atomically(plot, plots.as_bytes(plots.noise_plot(assessments), plot.suffix))
            options.say(f"Wrote {plot}")
    if variant is None and not any(each.game for each in sources):
        options.say("No --variant was given, so this assumes the normal game.", file=sys.stderr if json else sys.stdout)
    if json:
        for warning in (warning for each in assessments for warning in each.warnings):
            warnings.warn(warning, stacklevel=1)
        options.print_json(as_json(assessments, crossed))
    else:
        options.say(assessments_text(assessments, crossed))
