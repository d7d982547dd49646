"""`ttt solve` and `ttt paper`, the two commands that ask about the game itself and need no agent."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from ttt_agents.cli import options, output


@options.with_flag_groups
def solve(
    variant: Annotated[str | None, Argument(help="The rules: normal, misere or notakto; by default normal.")] = None,
    named_variant: Annotated[
        str | None, Option("--variant", metavar="NAME", help="Another way to give the variant.")
    ] = None,
    moves: options.Moves = None,
    board: Annotated[
        str | None,
        Option(metavar="BOARD", help="The position, row by row with a dot for an empty cell, as in 'X...O....'."),
    ] = None,
    json: options.Json = False,
    *,
    size: options.BoardSize,
) -> None:
    """Show whether each move in a position wins, draws or loses with best play."""
    from ttt_envs.game.history import History
    from ttt_envs.render.text.boards import board_lines
    from ttt_envs.render.text.words import RESULT_WORDS
    from ttt_envs.scoring.verdicts import move_list

    game = options.choose_game(options.one_variant(variant, named_variant), size)
    position = game.position(None if moves is None else options.parse_moves(moves), board)
    values, history = game.move_values(position), History(position)
    if json:
        standing = {"board": position.board, "to_move": position.to_move, "result": position.result}
        output.print_json(
            asdict(game) | standing | {"value": max(values.values(), default=None), "move_values": values}
        )
        return
    labels = {cell: f"{value:+d}" if value else "=" for cell, value in values.items()}
    print(f"{history.rule}.", f"{history.status}.", "", *board_lines(position, labels), sep="\n")
    if values:
        print("\nWhat each move leads to for the player to move, if both then play their best:")
    for value, word in RESULT_WORDS.items():
        if cells := [cell for cell in values if values[cell] == value]:
            label = f"({labels[cells[0]]})"
            noun = "cell" if len(cells) == 1 else "cells"
            print(f"  {word:4} {label:4}  {noun} {move_list(cells)}")


def paper(full: options.Full = False, json: options.Json = False) -> None:
    """Check each claim of Junan Pan's paper on tic-tac-toe, over all games."""
    from ttt_envs.render.text.boards import wrapped
    from ttt_envs.render.text.words import counts_text
    from ttt_envs.scoring.claims import check_claims
    from ttt_envs.scoring.verdicts import move_list

    claims = check_claims()
    if json:
        output.print_json({"claims": [asdict(claim) for claim in claims]})
        return
    print("""The claims of Junan Pan's paper "Move first, and become unbeatable":\n""")
    for claim in claims:
        print(f"{'holds' if claim.holds else 'FAILS'}  {claim.variant:7}  {claim.summary}")
        details = [f"Section {claim.section}: {claim.claim}", counts_text(claim.counts)]
        if claim.counterexample:
            details.append(f"The game that shows it: {move_list(claim.counterexample)}")
        if full or not claim.holds:
            for text in details:
                print(*wrapped(text, " " * 7), sep="\n")
    holding = sum(claim.holds for claim in claims)
    print(f"\n{holding} of {len(claims)} claims hold. Where the paper relies on figures, the reading is ours.")
