"""`ttt evaluate`: load the agents, assess each one, and print the results as text or JSON."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ttt_agents.cli import options, output
from ttt_agents.loading.options import LoadOptions


@options.with_flag_groups
def evaluate(
    policies: Annotated[list[str], Argument(metavar="AGENT", help=options.POLICY_HELP)],
    variant: options.Variant = None,
    opponent: Annotated[
        str | None,
        Option(metavar="AGENT", help="The opponent for the figures. The verdict holds against every opponent."),
    ] = None,
    noise: Annotated[float, Option(metavar="CHANCE", help="The chance that an opponent's move is random.")] = 0.0,
    seat: Annotated[str, Option(metavar="SEAT", help="The seat to judge: first, second or both.")] = "both",
    full: options.Full = False,
    json: options.Json = False,
    mistakes: Annotated[bool, Option("--mistakes", help="List the positions in which the agent errs.")] = False,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Plot the return against an ever more random opponent: a .png, .svg or .pdf."),
    ] = None,
    games: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="How many games to play in each seat, if the agent's moves are partly random. By default 1,000, or as "
            "many as fit into about a minute.",
        ),
    ] = None,
    seed: options.Seed = 0,
    *,
    loading: LoadOptions,
    size: options.BoardSize,
) -> None:
    """Score an agent exactly, and prove it unbeatable or show the game that beats it."""
    from dataclasses import replace

    from ttt_agents.loading.load import open_sources
    from ttt_agents.reports.assessment_json import as_json
    from ttt_agents.storage.files import write_atomically
    from ttt_envs.adapters.as_policy import recorded_game
    from ttt_envs.errors import chance
    from ttt_envs.game.seats import sides_of
    from ttt_envs.render.text.assessment_text import assessments_text
    from ttt_envs.scoring.assessment import Assessment, Request, cross_table
    from ttt_envs.scoring.clock import Clock

    # These calls raise for a bad --seat, --noise or --plot, so the user hears of it before any agent is loaded.
    sides_of(seat)
    chance("--noise", noise)
    if plot:
        from ttt_agents.reports.figures import plots

        plots.plot_format(plot.suffix)
    with output.stdout_to_stderr():
        sources = open_sources(policies if opponent is None else [*policies, opponent], loading)
        game = options.choose_game(variant, size, sources)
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
        )
        if plot:
            request = replace(request, with_noise_curve=True)
        assessments: list[Assessment] = []
        for player in players:
            clock = Clock()
            clock.was_interrupted = any(each.was_interrupted for each in assessments)  # one Ctrl-C stops them all
            assessments.append(Assessment(player, request, clock))
        crossed = cross_table(assessments) if len(assessments) > 1 else []
        if plot:
            write_atomically(plot, plots.as_bytes(plots.noise_plot(assessments), plot.suffix))
            output.say(f"Wrote {plot}")
    is_game_assumed = variant is None and not any(recorded_game(each.thing) for each in sources)
    if json:
        if is_game_assumed:
            output.say("No --variant was given, so this assumes the normal game.", file=sys.stderr)
        for assessment in assessments:
            for warning in assessment.warnings:
                warnings.warn(warning, stacklevel=1)
        output.print_json(as_json(assessments, crossed))
    else:
        hints = {"--variant picks a game.": is_game_assumed, "--full shows more.": not full}
        output.say(assessments_text(assessments, crossed, " ".join(hint for hint, applies in hints.items() if applies)))

    if any(each.was_interrupted for each in assessments):
        raise KeyboardInterrupt("Stopped, so the report holds only what was known by then.")
