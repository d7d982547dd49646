"""Figures and verdicts in plain text."""

from collections.abc import Iterable, Mapping, Sequence

from ttt_envs.game.game import Game, seat_value
from ttt_envs.game.history import History
from ttt_envs.game.seats import SEATS
from ttt_envs.render.text import board_lines, side_by_side
from ttt_envs.scoring.explain import losing_move
from ttt_envs.scoring.score import Score

RESULT_WORDS = {1: "win", 0: "draw", -1: "loss"}


def table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> list[str]:
    """Aligned columns: the first `text_columns` to the left, and the figures to the right."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligns = [str.ljust if column < text_columns else str.rjust for column in range(len(widths))]
    return [
        "  ".join(align(cell, width) for align, cell, width in zip(aligns, line, widths, strict=True)).rstrip()
        for line in lines
    ]


def percent(share: float | None) -> str:
    """Never rounded to 0% or 100%: those mean never and always."""
    if share is None:
        return "-"
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


def signed(number: float) -> str:
    return f"{number:+.3f}" if number else "0.000"


def move_list(cells: Iterable[int]) -> str:
    return ",".join(map(str, cells))


def best_return(score: Score) -> float:
    return round(score.expected_return + score.regret, 12)


def seat_verdict(game: Game, seat: str, score: Score) -> str:
    side = SEATS.index(seat)
    if score.certified is None:
        return "lost with best play, so there is nothing to prove"
    if score.refutation is None:
        return f"certified: {'it wins every game' if seat_value(game, side) > 0 else 'no opponent can beat it'}"
    ending = History.replay(game, score.refutation)[-1]
    outcome = "forfeit" if ending.forfeited else "lose" if ending.winner else "be held to a draw in"
    return f"refuted: it can {outcome} the game {move_list(score.refutation)}"


def overall_verdict(name: str, game: Game, scores: Mapping[str, Score]) -> str:
    """One sentence."""
    refuted = [seat for seat, score in scores.items() if score.certified is False]
    proved = [seat for seat, score in scores.items() if score.certified]
    lost = [seat for seat, score in scores.items() if score.certified is None]
    loses = all(History.replay(game, scores[seat].refutation or ())[-1].winner for seat in refuted)
    clauses = [
        f"{words} {'in both seats' if len(seats) == 2 else f'as {seats[0]} player'}"
        for words, seats in (("is unbeatable", proved), ("can be beaten" if loses else "can be refuted", refuted))
        if seats
    ]
    if not clauses:
        return f"Nothing can be proved about {name} as {lost[0]} player: in {game} that seat is lost with best play."
    aside = f" (the {lost[0]} seat is lost with best play)" if lost else ""
    return f"In {game}, {name} {' but '.join(clauses)}{aside}."


def refutation_boards(game: Game, seat: str, moves: Sequence[int]) -> list[str]:
    """The game as small boards, with each move in brackets and the losing one between stars."""
    culprit, histories, panels = losing_move(game, SEATS.index(seat), moves), History.replay(game, moves), []
    for index, (cell, history) in enumerate(zip(moves, histories[1:], strict=True)):
        mark = history.position.board[cell]
        label = {cell: f"*{mark}*" if index == culprit else f"[{mark}]"}
        panels.append([*board_lines(history.position, label), f" {index + 1}: {cell}{' ??' * (index == culprit)}"])
    before = histories[culprit].position
    values = game.move_values(before)
    right = move_list(cell for cell, value in values.items() if value == max(values.values()))
    fault = "is the losing move" if moves[culprit] in values else "is on a taken cell"
    return [*side_by_side(panels), f"Move {culprit + 1} (cell {moves[culprit]}, starred) {fault}. Right: {right}."]


def counts_text(counts: Mapping[str, float]) -> str:
    return "; ".join(
        f"{name}: {count:,}" if isinstance(count, int) else f"{name}: {count:.3f}" for name, count in counts.items()
    )
