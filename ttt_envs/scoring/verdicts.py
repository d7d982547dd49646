"""What is known of a policy in one seat, and the words for it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ttt_envs.game.game import Game


@dataclass
class Verdict:
    """Whether a policy can be refuted in one seat. Unlike a score, a verdict does not depend on an opponent."""

    value: int  # the seat's result when both players play their best
    refutation: list[int] | None
    exact: bool = True  # whether every game that the policy might play was considered
    evidence: str = ""  # what the lack of a refutation rests on
    was_asked: bool = True  # false if the time was up before the policy had given one answer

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
        return "neither refuted nor proved"
    ending = game.replay(verdict.refutation)
    outcome = "forfeit" if ending.forfeited else "lose" if ending.winner else "be held to a draw in"
    return f"refuted: it can {outcome} the game {move_list(verdict.refutation)}"


def seat_sentence(game: Game, seat: str, verdict: Verdict) -> str:
    return f"As {seat} player, the agent is {seat_verdict(game, verdict)}."


def overall_verdict(name: str, game: Game, verdicts: Mapping[str, Verdict]) -> str:
    """The verdicts of all the judged seats in a sentence or two. A refutation comes first, and then a proof."""
    size = "" if game.is_classic else f" on {game.rows}x{game.cols} with lines of {game.line}"
    the_game = f"the {game.variant} game{size}"
    seats_by_claim: dict[str, list[str]] = {}
    for seat, verdict in sorted(verdicts.items(), key=lambda item: (not item[1].refutation, not item[1].certified)):
        if verdict.value < 0:
            the_game += f", where the {seat} player loses even with best play"
        else:
            seats_by_claim.setdefault(_claim(game, verdict), []).append(seat)
    if not seats_by_claim:
        return f"There is nothing to prove about {name} in {the_game}."
    (claim, seats), *others = seats_by_claim.items()
    where = f"in both seats of {the_game}" if len(seats) == 2 else f"as {seats[0]} player in {the_game}"
    sentences = [f"{name} {claim.format(where)}"]
    sentences += [f"It {claim.format(f'as {seat} player')}" for claim, (seat,) in others]
    return " ".join(sentences)


def _claim(game: Game, verdict: Verdict) -> str:
    """What can be said of a policy in a seat that is not lost, with `{}` for the seat."""
    if verdict.certified:
        return "is unbeatable {}."
    if verdict.refutation is None:
        return "went unbeaten {}, but that is no proof." if verdict.was_asked else "was not judged {}."
    return "can be beaten {}." if game.replay(verdict.refutation).winner else "can miss a sure win {}."
