"""The first screen of a report on an agent, in no words but those that the tutorial teaches."""

from ttt_envs.game.history import History
from ttt_envs.game.seats import SEATS
from ttt_envs.render.captions import title_of
from ttt_envs.render.text.blocks import Block, LostGame, Table
from ttt_envs.render.text.words import percent
from ttt_envs.scoring.assessment import Assessment, SeatAssessment
from ttt_envs.scoring.exact.passes import Outcome
from ttt_envs.scoring.sampling import FEWEST_GAMES, Estimate, has_too_few_games
from ttt_envs.scoring.verdicts import move_list


def lost_games(assessment: Assessment) -> list[LostGame]:
    """Each seat's refutation, drawn in the marks that the agent sees."""
    return [_lost_game(seat, moves) for seat in assessment.seats.values() if (moves := seat.verdict.refutation)]


def _lost_game(seat: SeatAssessment, moves: list[int]) -> LostGame:
    history = History.replay(seat.policy.game, moves, seat.policy.traits.marks)[-1]
    mark = "" if seat.policy.game.rules.variant.shared_marks else f" as {history.mark_of(seat.side + 1)},"
    result = "loses" if history.winner else "only draws"
    title = f"Moving {SEATS[seat.side]},{mark} it {result} this game (cells {move_list(moves)}):"
    return LostGame(title, history, seat.losing_call)


def grounds(assessment: Assessment) -> list[Block]:
    """What the verdict rests on: one game that beats the agent or, if there is none, the proof."""
    if games := lost_games(assessment):
        return [games[0]]
    if not assessment.certified:
        return []
    always_wins = all(seat.verdict.value != 0 for seat in assessment.seats.values())
    return [f"Every game that it could play was checked, and it {'wins them all' if always_wins else 'loses none'}."]


def results(assessment: Assessment) -> Table:
    """Wins, draws and losses in each seat, against the first opponent."""
    request = assessment.request
    by_seat = {name: _against_lead(assessment.seats[name]) for name in SEATS if name in assessment.seats}
    noise = f" (noise {request.noise:g})" if request.noise else ""
    header = [f"against {title_of(request.opponents[0])}{noise}", "wins", "draws", "losses"]
    rows = [[f"moving {name}", *shares(each, each.win, each.draw, each.loss)] for name, each in by_seat.items()]

    def add_column(heading: str, cells: list[str]) -> None:
        for row, cell in zip([header, *rows], [heading, *cells], strict=True):
            row.append(cell)

    if any(each.forfeit for each in by_seat.values()):
        add_column("by forfeit", [shares(each, each.forfeit)[0] for each in by_seat.values()])
    if any(isinstance(each, Estimate) for each in by_seat.values()):
        add_column("games", [f"{each.games:,}" if isinstance(each, Estimate) else "all" for each in by_seat.values()])
    return Table(header, rows)


def _against_lead(seat: SeatAssessment) -> Outcome | Estimate:
    """Unlike `seat.lead`, this leaves out the figures that need every position, which are slow on a large board."""
    lead = seat.opponents[seat.lead_opponent]
    return lead if isinstance(lead, Estimate) else seat.outcome(lead)


def shares(result: Outcome | Estimate, *figures: float) -> list[str]:
    """Some figures of a result as percentages, or as dashes if they come from too few games."""
    return [percent(None if has_too_few_games(result) else figure) for figure in figures]


def cautions(assessment: Assessment) -> list[str]:
    """The paragraphs that bear on how far the verdict can be trusted. They are shown even if the screen is full."""
    seats, opponents = assessment.seats.values(), assessment.request.opponents
    notes = [*assessment.notes, *(f"About {rival.name}: {note}" for rival in opponents for note in rival.notes)]
    if any(has_too_few_games(result) for seat in seats for result in seat.opponents.values()):
        notes.append(f"No share is given for fewer than {FEWEST_GAMES} games.")
    paragraphs = [f"Warning: {warning}" for warning in assessment.warnings]
    return [*paragraphs, " ".join(notes)] if notes else paragraphs


def assumption(assessment: Assessment) -> str:
    """One sentence on how the agent was asked for its moves, or "" if nothing had to be assumed."""
    policy = assessment.policy
    clauses = [f"read the layout {policy.layout}"] if policy.layout else []
    if policy.samples is not None:
        choice = "sampled its" if policy.samples else "played its likeliest"
        clauses.append(f"{choice} legal move" if policy.masked else f"{choice} move, legal or not")
    elif policy.masked and not policy.traits.immutable:
        clauses.append("was allowed only legal moves")
    return f"The agent {' and '.join(clauses)}." if clauses else ""
