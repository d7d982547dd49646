"""`ttt evaluate`."""

import sys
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
    json: options.Json = False,
    mistakes: Annotated[bool, Option("--mistakes", help="List where it throws value away.")] = False,
    plot: Annotated[Path | None, Option(help="Plot its return against noise: a .png, .svg or .pdf.")] = None,
    sample: options.Sample = False,
    mask: options.Mask = None,
    unbatched: options.Unbatched = False,
    trust: options.Trust = False,
    rows: options.Rows = None,
    cols: options.Cols = None,
    line: options.Line = None,
) -> None:
    """Score policies exactly, and prove or refute each."""
    from ttt_agents.loading import open_policy
    from ttt_agents.reports.assessment import Assessment, Request, as_json, cross_table, usual_opponents
    from ttt_agents.reports.assessment_text import as_text
    from ttt_agents.runs.files import write_atomically
    from ttt_envs.errors import chance
    from ttt_envs.game.graph import full_graph
    from ttt_envs.game.seats import SEATS, sides_of
    from ttt_envs.policies.named import make_policy

    seats = [SEATS[side] for side in reversed(sides_of(seat))]
    noise = chance("--noise", noise)
    if plot:
        from ttt_agents.reports import plots

        plots.plot_format(plot.suffix)
    with options.stdout_to_stderr():
        opened = [open_policy(source, not sample, trust) for source in policies]
        rivals = [] if opponent is None else [open_policy(opponent, not sample, trust)]
        game = options.choose_game(variant, rows, cols, line, opened + rivals)
        players = [each.bind(game, mask, not unbatched) for each in opened]
        opponents = [each.bind(game, mask, not unbatched) for each in rivals] or usual_opponents(game)
        # Random play can lead anywhere, so it is the fairest guide to which mistakes matter.
        guide = opponents[0] if rivals else make_policy("random", game)
        with_curve = bool(plot) or not full_graph(game.rules).large
        request = Request(opponents, noise, seats, with_curve, guide if mistakes else None)
        assessments = [Assessment(player, request) for player in players]
        crossed = cross_table(assessments) if len(assessments) > 1 else []
        if plot:
            write_atomically(plot, plots.as_bytes(plots.noise_plot(assessments), plot.suffix))
            print(f"Wrote {plot}")
    if variant is None and not any(each.game for each in opened + rivals):
        print("No --variant was given, so this assumes the normal game.\n", file=sys.stderr if json else sys.stdout)
    if json:
        options.print_json(as_json(assessments, crossed))
    else:
        print(as_text(assessments, crossed))
