"""What is known of a policy in one seat, and the words for it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ttt_envs.game.game import Game


@dataclass(frozen=True)
class Verdict:
    """Whether a policy can be refuted in one seat. Unlike a score, a verdict does not depend on an opponent."""

    value: int  # the seat's result when both players play their best
    refutation: list[int] | None
    exact: bool = True  # whether every game that the policy might play was considered
    evidence: str = ""  # what the lack of a refutation rests on
    withheld: bool = False  # always False, since every agent gets a verdict; released programs read this name

    @property
    def certified(self) -> bool | None:
        """Whether the policy is proved unbeatable. It is None in a seat that is lost with best play."""
        return None if self.value < 0 else self.exact and self.refutation is None


def all_certified(verdicts: Iterable[Verdict]) -> bool:
    """Whether every seat that can have a certificate has one, and there is such a seat."""
    return {verdict.certified for verdict in verdicts} - {None} == {True}


def move_list(cells: Iterable[int]) -> str:
    return ",".join(map(str, cells))


def seat_verdict(game: Game, verdict: Verdict) -> str:
    if verdict.value < 0:
        return "lost with best play, so there is nothing to prove"
    if verdict.certified:
        return f"certified: {'it wins every game' if verdict.value > 0 else 'no opponent can beat it'}"
    if verdict.refutation is None:
        return "no game that refutes it was found, which is no proof"
    ending = game.replay(verdict.refutation)
    outcome = "forfeit" if ending.forfeited else "lose" if ending.winner else "be held to a draw in"
    return f"refuted: it can {outcome} the game {move_list(verdict.refutation)}"


def seat_sentence(game: Game, seat: str, verdict: Verdict) -> str:
    return f"{seat.capitalize()} seat: {seat_verdict(game, verdict)}."


def overall_verdict(name: str, game: Game, verdicts: Mapping[str, Verdict]) -> str:
    """The verdicts of all the judged seats in one sentence."""
    refuted = {seat: each.refutation for seat, each in verdicts.items() if each.refutation}
    proved = [seat for seat, each in verdicts.items() if each.certified]
    lost = [seat for seat, each in verdicts.items() if each.value < 0]
    unsettled = [seat for seat in verdicts if seat not in (*refuted, *proved, *lost)]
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
