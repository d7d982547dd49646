"""Verdicts in words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from ttt_envs.game.game import Game, seat_value
from ttt_envs.game.seats import side_of
from ttt_envs.scoring.score import Score


@dataclass(frozen=True)
class Finding:
    """What is known of a policy in one seat, against all opponents."""

    value: int  # of the seat
    refutation: list[int] | None
    exact: bool
    basis: str = ""  # what the lack of a refutation rests on

    @classmethod
    def of(cls, score: Score, game: Game, seat: str) -> Self:
        return cls(seat_value(game, side_of(seat)), score.refutation, exact=True)

    @property
    def proved(self) -> bool:
        return self.exact and self.value >= 0 and self.refutation is None


def move_list(cells: Iterable[int]) -> str:
    return ",".join(map(str, cells))


def seat_verdict(game: Game, finding: Finding) -> str:
    if finding.value < 0:
        return "lost with best play, so there is nothing to prove"
    if finding.proved:
        return f"certified: {'it wins every game' if finding.value > 0 else 'no opponent can beat it'}"
    if finding.refutation is None:
        return "no game that refutes it was found, which is no proof"
    ending = game.replay(finding.refutation)
    outcome = "forfeit" if ending.forfeited else "lose" if ending.winner else "be held to a draw in"
    return f"refuted: it can {outcome} the game {move_list(finding.refutation)}"


def seat_sentence(game: Game, seat: str, finding: Finding) -> str:
    return f"{seat.capitalize()} seat: {seat_verdict(game, finding)}."


def overall_verdict(name: str, game: Game, findings: Mapping[str, Finding]) -> str:
    """One sentence."""
    refuted = {seat: each.refutation for seat, each in findings.items() if each.refutation}
    proved = [seat for seat, each in findings.items() if each.proved]
    lost = [seat for seat, each in findings.items() if each.value < 0]
    unsettled = [seat for seat in findings if seat not in (*refuted, *proved, *lost)]
    loses = all(game.replay(moves).winner for moves in refuted.values())
    claims = (
        ("is unbeatable", proved),
        ("was neither refuted nor proved", unsettled),
        ("can be beaten" if loses else "can be refuted", list(refuted)),
    )
    both = "in either seat" if unsettled else "in both seats"
    clauses = [f"{words} {both if len(seats) == 2 else f'as {seats[0]} player'}" for words, seats in claims if seats]
    if not clauses:
        return f"Nothing can be proved about {name} as {lost[0]} player: in {game} that seat is lost with best play."
    aside = f" (the {lost[0]} seat is lost with best play)" if lost else ""
    return f"In {game}, {name} {' but '.join(clauses)}{aside}."
