"""What `--full` and `--mistakes` add to a report on an agent, and the table of several agents against each other."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from ttt_envs.game.position import board_in_marks
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.render.text.blocks import Block, Table
from ttt_envs.render.text.boards import WIDTH
from ttt_envs.render.text.summary import shares
from ttt_envs.render.text.words import RESULT_WORDS, percent, signed
from ttt_envs.scoring.assessment import Assessment, SeatAssessment
from ttt_envs.scoring.exact.passes import Outcome
from ttt_envs.scoring.sampling import Estimate, has_too_few_games
from ttt_envs.scoring.verdicts import move_list, seat_sentence

CrossTable = list[list[Outcome | Estimate]]

_LISTED_MISTAKES = 20
# The width for the board and the two lists of moves in the table of mistakes; the other two columns and the gaps take
# 33.
_BOARD_AND_MOVES_WIDTH = WIDTH - 33


def figures(assessment: Assessment) -> list[Block]:
    """Each seat's standing, and its results against every opponent."""
    return [*(_standing(name, seat) for name, seat in assessment.seats.items()), *_against_each_opponent(assessment)]


def comparisons(assessment: Assessment) -> list[Block]:
    """The agent against an ever more careless opponent, and beside the paper's strategy."""
    return [*_noise_table(assessment), *_agreement(assessment)]


def mistakes(assessment: Assessment) -> list[Block]:
    """The list of mistakes in each seat, if the user asked for it."""
    if assessment.request.mistakes_against is None:
        return []
    return [_mistakes(name, seat) for name, seat in assessment.seats.items()]


def _standing(name: str, seat: SeatAssessment) -> str:
    sentences = [seat_sentence(seat.policy.game, name, seat.verdict), seat.verdict.evidence]
    if seat.verdict.exact:
        exact = seat.complete
        sentences.append(
            f"Its worst case is {signed(exact.worst_case)}, and its exploitability is {exact.exploitability:.3f}."
        )
        if exact.optimal_move_rate is not None:
            sentences.append(f"Of its moves, {percent(exact.optimal_move_rate)} are optimal.")
    if seat.longest_defence is not None:
        sentences.append(
            f"Against {seat.lead_opponent} its games last {seat.lead.mean_length:.2f} moves on average, "
            f"and the longest possible defence lasts {seat.longest_defence}."
        )
    return " ".join(filter(None, sentences))


def _against_each_opponent(assessment: Assessment) -> list[Table]:
    """A table of the exact results and a table of the estimates, unless one is empty."""
    noise = assessment.request.noise
    exact, estimated = [], []
    for seat_name, seat in assessment.seats.items():
        for name, opponent in seat.opponents.items():
            who = [seat_name, f"{name} (noise {noise:g})" if noise else name]
            if isinstance(opponent, Estimate):
                interval = "-" if has_too_few_games(opponent) else " to ".join(map(signed, opponent.interval))
                estimated.append([*who, *_chances(opponent), interval, f"{opponent.games:,}"])
            else:
                games, best = seat.outcome(opponent), signed(round(opponent.best_return_against(), 12))
                exact.append([*who, *_chances(games), best, f"{games.mean_length:.1f}"])
    header = ["seat", "against", "win", "draw", "loss", "forfeit", "return"]
    tables = [([*header, "best possible", "moves"], exact), ([*header, "95% interval", "games"], estimated)]
    return [Table(header, rows, text_columns=2) for header, rows in tables if rows]


def _chances(games: Outcome | Estimate) -> list[str]:
    mean_return = "-" if has_too_few_games(games) else signed(games.expected_return)
    return [*shares(games, games.win, games.draw, games.loss, games.forfeit), mean_return]


def _noise_table(assessment: Assessment) -> list[Table]:
    """A seat whose figures are estimates has no curve, and is left out."""
    curves = {name: seat.noise_curve[::2] for name, seat in assessment.seats.items() if seat.noise_curve}
    if not curves:
        return []
    rows = []
    for name, curve in curves.items():
        rows += [
            [name, "best possible", *(signed(point.best_return) for point in curve)],
            ["", "this agent", *(signed(point.expected_return) for point in curve)],
            ["", "random play", *(signed(point.random_return) for point in curve)],
        ]
    header = ["seat", "random moves", *(f"{point.noise:.0%}" for point in next(iter(curves.values())))]
    title = f"The return against {assessment.request.opponents[0].name}, as more of its moves are random:"
    return [Table(header, rows, 2, title)]


def _agreement(assessment: Assessment) -> list[Table]:
    everywhere, reached = [], []
    for name, seat in assessment.seats.items():
        for row in seat.agreement:
            agreements = map(percent, (row.agreement, row.by_perfect, row.by_chance))
            everywhere.append([name, row.module, str(row.positions), *agreements])
            if row.reached_positions:
                agreements = map(percent, (row.reached_agreement, row.reached_by_perfect))
                reached.append([name, row.module, str(row.reached_positions), *agreements])
    if not everywhere:
        return []
    header = ["seat", "the paper's rule", "positions", "this agent", "perfect"]
    return [
        Table([*header, "random"], everywhere, 2, "Agreement with the paper's strategy, in all positions:"),
        Table(header, reached, 2, "The same, in only the positions that the agent's own games reach:"),
    ]


def _mistakes(name: str, seat: SeatAssessment) -> Block:
    if seat.mistake_count is None:
        return f"The agent's mistakes as {name} player cannot be listed, because it has no exact score there."
    if not seat.mistake_count:
        return f"Moving {name}, the agent makes no mistake in any position."
    listed = seat.mistakes[:_LISTED_MISTAKES]
    rows: list[Sequence[str]] = []
    for mistake in listed:
        board = _board(seat.policy, mistake.board)
        room = (_BOARD_AND_MOVES_WIDTH - len(board)) // 2
        plays, right_moves = _move_lines(mistake.plays, room), _move_lines(mistake.right_moves, room)
        columns = [board], [RESULT_WORDS[mistake.value]], plays, right_moves, [percent(mistake.chance)]
        rows += zip_longest(*columns, fillvalue="")
    shown = f"The {len(listed)} likeliest" if len(listed) < seat.mistake_count else "Likeliest first"
    positions = "position" if seat.mistake_count == 1 else "positions"
    title = (
        f"Moving {name}, the agent makes a mistake in {seat.mistake_count:,} {positions}, "
        "counting any that its own games never reach. "
        f"{shown}, against {seat.mistakes_against.policy.name}:"
    )
    return Table(["board", "gives up a", "by playing", "right moves", "chance per game"], rows, 4, title)


def _move_lines(cells: Sequence[int], width: int) -> list[str]:
    """A list of cells, split into lines that fit `width`, because a large board can have many right moves."""
    per_line = (width + 1) // 3 if len(move_list(cells)) > width else width  # a cell takes up to 2 digits and a comma
    return [move_list(cells[start : start + per_line]) for start in range(0, len(cells), per_line)]


def _board(policy: GamePolicy, board: str) -> str:
    """A `Position.board` in the policy's own marks, with a slash between its rows."""
    game = policy.game
    cells = board_in_marks(game.position(board=board), policy.traits.marks)
    return "/".join(cells[start : start + game.cols] for start in range(0, game.cells, game.cols))


def cross_table(assessments: Sequence[Assessment], crossed: CrossTable) -> list[Block]:
    numbers = [f"({number})" for number in range(1, len(assessments) + 1)]
    rows = [
        [
            f"{number} {each.policy.name}",
            *map(_return_in_cross_table, row),
        ]
        for number, each, row in zip(numbers, assessments, crossed, strict=True)
    ]
    table = Table(["", *numbers], rows, title="The return of each row's agent, moving first, against each column's:")
    margins = [
        abs(edge - match.expected_return)
        for match in chain(*crossed)
        if isinstance(match, Estimate) and match.games
        for edge in match.interval
    ]
    if not margins:
        return [table]
    return [table, f"~ marks an estimate from real games, whose 95% interval is within {max(margins):.3f} of it."]


def _return_in_cross_table(match: Outcome | Estimate) -> str:
    if not isinstance(match, Estimate):
        return signed(match.expected_return)
    return f"~{signed(match.expected_return)}" if match.games else "-"
