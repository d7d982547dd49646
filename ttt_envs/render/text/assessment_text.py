"""An `Assessment` as the text that `ttt evaluate` prints."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from ttt_envs.game.game import Game
from ttt_envs.game.printing import as_text
from ttt_envs.render.text.boards import WIDTH, strip_lines, wrapped, wrapped_with_code
from ttt_envs.render.text.words import RESULT_WORDS, percent, signed, table
from ttt_envs.scoring.assessment import Assessment, SeatAssessment
from ttt_envs.scoring.exact.passes import Outcome
from ttt_envs.scoring.sampling import Estimate
from ttt_envs.scoring.verdicts import move_list, seat_sentence

CrossTable = list[list[Outcome | Estimate]]

_LISTED_MISTAKES = 20
# The width for the board and the two lists of moves in the table of mistakes; the other two columns and the gaps take
# 33.
_BOARD_AND_MOVES_WIDTH = WIDTH - 33
_SCREEN_LINES = 20  # a terminal has 24 lines, and the command and the next prompt need some of them


def assessments_text(assessments: Sequence[Assessment], crossed: CrossTable) -> str:
    """The report on one or more policies.

    One policy gets a verdict that fits a screen, or every detail if the request is `full`. `crossed` holds the results
    of several policies against each other, which are shown as a table.
    """
    paragraphs, is_alone = [], len(assessments) == 1
    for each in assessments:
        is_full = each.request.full
        paragraphs.append([line for text in assumptions(each) for line in wrapped(text)])
        paragraphs += [table(header, rows, 2) for header, rows in result_tables(each, only_lead=not is_full)]
        paragraphs += _verdicts(each, is_alone) if is_full else _brief_verdicts(each, is_alone)
        if is_alone and is_full:
            paragraphs += [_noise_table(each), _agreement(each)]
        paragraphs += _all_mistakes(each)
    if crossed:
        paragraphs.append(_cross_table(assessments, crossed))
    paragraphs.append(
        [line for each in assessments for text in each.warnings for line in wrapped_with_code(f"Warning: {text}")]
    )
    paragraphs.append([line for each in assessments for line in wrapped(each.verdict)])
    text = "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
    must_fit = is_alone and not assessments[0].request.full and assessments[0].request.mistakes_against is None
    return text.replace("\n\n", "\n") if must_fit and text.count("\n") >= _SCREEN_LINES else text


@as_text.register
def _one_assessment(assessment: Assessment) -> str:
    return assessments_text([assessment], [])


def assumptions(each: Assessment) -> list[str]:
    """Sentences that say how the agent was asked: its layout, how its move was chosen, and whether it was masked."""
    policy = each.policy
    layout = f"sees the layout {policy.layout}; " if policy.layout else ""
    manner = {None: "", False: "plays its likeliest move; ", True: "plays as it samples; "}[policy.samples]
    illegal = "illegal moves are masked" if policy.masked else "not masked, so an illegal move forfeits"
    notes = [*each.notes, *(f"{rival.name}: {note}" for rival in each.request.games.opponents for note in rival.notes)]
    return [f"{policy.name} in {policy.game}: {layout}{manner}{illegal}.", *notes]


def details(each: Assessment) -> list[list[str]]:
    """The paragraphs that a notebook hides until the reader clicks "More"."""
    standing = [
        [f"{seat.capitalize()} seat:", *lines] for seat, result in each.seats.items() if (lines := _standing(result))
    ]
    return [*standing, _noise_table(each), _agreement(each), *_all_mistakes(each)]


def result_tables(each: Assessment, only_lead: bool) -> list[tuple[list[str], list[list[str]]]]:
    """A table of the exact results and a table of the estimates, each as a header and rows, unless it is empty.

    With `only_lead`, each seat shows only its first opponent.
    """
    noise = f" (noise {each.request.games.noise:g})" if each.request.games.noise else ""
    exact, estimated = [], []
    for seat, result in each.seats.items():
        for name, opponent in list(result.opponents.items())[: 1 if only_lead else None]:
            if isinstance(opponent, Estimate):
                interval = " to ".join(map(signed, opponent.interval))
                estimated.append([seat, name + noise, *_chances(opponent), interval, f"{opponent.games:,}"])
            else:
                games, best = result.outcome(opponent), signed(round(opponent.best_return_against(), 12))
                exact.append([seat, name + noise, *_chances(games), best, f"{games.mean_length:.1f}"])
    header = ["seat", "against", "win", "draw", "loss", "forfeit", "return"]
    tables = [([*header, "best possible", "moves"], exact), ([*header, "95% interval", "games"], estimated)]
    return [(header, rows) for header, rows in tables if rows]


def _chances(games: Outcome | Estimate) -> list[str]:
    return [*map(percent, (games.win, games.draw, games.loss, games.forfeit)), signed(games.expected_return)]


def _seat_lines(each: Assessment, seat: str) -> list[str]:
    verdict = each.seats[seat].verdict
    return [*wrapped(seat_sentence(each.policy.game, seat, verdict)), *wrapped(verdict.evidence, "  ")]


def _brief_verdicts(each: Assessment, with_boards: bool) -> list[list[str]]:
    refuted = next((result for result in each.seats.values() if result.verdict.refutation), None)
    boards = _refutation(refuted, one_row=True) if refuted and with_boards else []
    return [[line for seat in each.seats for line in _seat_lines(each, seat)], boards]


def _refutation(result: SeatAssessment, one_row: bool) -> list[str]:
    game = result.policy.game.replay(result.verdict.refutation or [])
    return [*strip_lines(game, one_row), *wrapped(losing_call(result))]


def losing_call(result: SeatAssessment) -> str:
    return f"There, {result.losing_call}." if result.losing_call else ""


def _verdicts(each: Assessment, with_boards: bool) -> list[list[str]]:
    paragraphs = []
    for seat, result in each.seats.items():
        paragraphs.append([*_seat_lines(each, seat), *_standing(result)])
        if result.verdict.refutation and with_boards:
            paragraphs.append(_refutation(result, one_row=False))
    return paragraphs


def _standing(result: SeatAssessment) -> list[str]:
    lines = []
    if result.verdict.exact:
        exact = result.evaluation
        lines.append(
            f"Worst case {signed(exact.worst_case)}, exploitability {exact.exploitability:.3f}, "
            f"optimal moves {percent(exact.optimal_move_rate)}."
        )
    if result.longest_defence is not None:
        lines.append(
            f"Against {result.lead_opponent} it survives {result.lead.mean_length:.2f} moves on average; "
            f"the longest defence lasts {result.longest_defence}."
        )
    return lines


def _all_mistakes(each: Assessment) -> list[list[str]]:
    seats = each.seats.items() if each.request.mistakes_against is not None else ()
    return [_mistakes(each, seat, result) for seat, result in seats]


def _noise_table(each: Assessment) -> list[str]:
    rows, curve = [], []
    for seat, result in each.seats.items():
        curve = result.noise_curve[::2]
        rows += [
            [seat, "best possible", *(signed(point.best_return) for point in curve)],
            ["", "this policy", *(signed(point.expected_return) for point in curve)],
            ["", "random play", *(signed(point.random_return) for point in curve)],
        ]
    if not curve:
        return []
    title = f"Return against {each.request.games.opponents[0].name} as more of its moves are random:"
    return [*wrapped(title), *table(["seat", "noise", *(f"{point.noise:.1f}" for point in curve)], rows, 2)]


def _agreement(each: Assessment) -> list[str]:
    everywhere, reached = [], []
    for seat, result in each.seats.items():
        for row in result.agreement:
            shares = map(percent, (row.agreement, row.by_perfect, row.by_chance))
            everywhere.append([seat, row.module, row.positions, *shares])
            if row.reached_positions:
                shares = map(percent, (row.reached_agreement, row.reached_by_perfect))
                reached.append([seat, row.module, row.reached_positions, *shares])
    if not everywhere:
        return []
    header = ["seat", "module", "positions", "this agent", "perfect"]
    return [
        "Agreement with the paper's strategy, in all positions:",
        *table([*header, "random"], everywhere, 2),
        "",
        "The same, in only the positions that the agent's own games reach:",
        *table(header, reached, 2),
    ]


def _mistakes(each: Assessment, seat: str, result: SeatAssessment) -> list[str]:
    if result.mistake_count is None:
        return wrapped(f"Its mistakes in the {seat} seat cannot be listed, because it has no exact score.")
    if not result.mistake_count:
        return [f"In the {seat} seat it throws value away in no position."]
    listed = result.mistakes[:_LISTED_MISTAKES]
    rows: list[Sequence[str]] = []
    for mistake in listed:
        board = _board(each.policy.game, mistake.board)
        room = (_BOARD_AND_MOVES_WIDTH - len(board)) // 2
        plays, right_moves = _move_lines(mistake.plays, room), _move_lines(mistake.right_moves, room)
        columns = [board], [RESULT_WORDS[mistake.value]], plays, right_moves, [percent(mistake.chance)]
        rows += zip_longest(*columns, fillvalue="")
    shown = f"The {len(listed)} likeliest" if len(listed) < result.mistake_count else "Likeliest first"
    positions = "position" if result.mistake_count == 1 else "positions"
    title = (
        f"In the {seat} seat it throws value away in {result.mistake_count:,} "
        f"{positions}. {shown}, against {result.mistakes_against.policy.name}:"
    )
    return [*wrapped(title), *table(["board", "gives up a", "by playing", "right moves", "chance per game"], rows, 4)]


def _move_lines(cells: Sequence[int], width: int) -> list[str]:
    """A list of cells, split into lines that fit `width`, because a large board can have many right moves."""
    per_line = (width + 1) // 3 if len(move_list(cells)) > width else width  # a cell takes up to 2 digits and a comma
    return [move_list(cells[start : start + per_line]) for start in range(0, len(cells), per_line)]


def _board(game: Game, board: str) -> str:
    return "/".join(board[start : start + game.cols] for start in range(0, game.cells, game.cols))


def _cross_table(assessments: Sequence[Assessment], crossed: CrossTable) -> list[str]:
    numbers = [f"({number})" for number in range(1, len(assessments) + 1)]
    rows = [
        [
            f"{number} {each.policy.name}",
            *(("~" if isinstance(match, Estimate) else "") + signed(match.expected_return) for match in row),
        ]
        for number, each, row in zip(numbers, assessments, crossed, strict=True)
    ]
    lines = ["Return of the row's policy, moving first, against the column's:", *table(["", *numbers], rows)]
    margins = [
        abs(edge - match.expected_return)
        for match in chain(*crossed)
        if isinstance(match, Estimate)
        for edge in match.interval
    ]
    if margins:
        lines += wrapped(f"~ marks an estimate from real games, whose 95% interval is within {max(margins):.3f} of it.")
    return lines
