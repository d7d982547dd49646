"""`ttt evaluate` for a reader."""

import re
import textwrap
from collections.abc import Sequence
from itertools import chain

from ttt_envs.game.display import as_text
from ttt_envs.game.game import Game
from ttt_envs.render.words import RESULT_WORDS, best_return, percent, refutation_boards, signed, table
from ttt_envs.scoring.assessment import Assessment, SeatAssessment
from ttt_envs.scoring.passes import Outcome
from ttt_envs.scoring.sampling import Estimate
from ttt_envs.scoring.score import Score
from ttt_envs.scoring.verdicts import move_list, seat_verdict

CrossTable = list[list[Outcome | Estimate]]

_LISTED_MISTAKES = 20


def assessments_text(assessments: Sequence[Assessment], crossed: CrossTable) -> str:
    """One policy gets the whole story; several get their scores and the cross-table."""
    paragraphs = []
    for each in assessments:
        paragraphs += [_heading(each), _results(each, Score), _results(each, Estimate)]
        paragraphs += _verdicts(each, with_boards=len(assessments) == 1)
        if len(assessments) == 1:
            paragraphs += [_noise_table(each), _agreement(each)]
        if each.request.mistakes_against is not None:
            paragraphs += [_mistakes(each, seat, result) for seat, result in each.seats.items()]
    if crossed:
        paragraphs.append(_cross_table(assessments, crossed))
    paragraphs.append(
        [line for each in assessments for warning in each.warnings for line in _wrapped(f"Warning: {warning}")]
    )
    paragraphs.append([each.verdict for each in assessments])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


@as_text.register
def _one_assessment(assessment: Assessment) -> str:
    return assessments_text([assessment], [])


def _wrapped(text: str) -> list[str]:
    """A flag stays on one line with its value, so that it can be copied."""
    glued = re.sub(r"(--\w+) (?=\w)", "\\1\N{NO-BREAK SPACE}", text)
    lines = textwrap.wrap(glued, 80, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\N{NO-BREAK SPACE}", " ") for line in lines]


def _heading(each: Assessment) -> list[str]:
    policy = each.policy
    layout = f"sees the layout {policy.layout}; " if policy.layout else ""
    manner = {None: "", False: "plays its likeliest move; ", True: "plays as it samples; "}[policy.samples]
    illegal = "illegal moves are masked" if policy.masked else "not masked, so an illegal move forfeits"
    notes = [*each.notes, *(f"{rival.name}: {note}" for rival in each.request.opponents for note in rival.notes)]
    return [f"{policy.name} in {policy.game}: {layout}{manner}{illegal}.", *chain(*map(_wrapped, notes))]


def _results(each: Assessment, kind: type[Score | Estimate]) -> list[str]:
    noise = f" (noise {each.request.noise:g})" if each.request.noise else ""
    rows = [
        [
            seat,
            opponent + noise,
            *map(percent, (figures.win, figures.draw, figures.loss, figures.forfeit)),
            signed(figures.expected_return),
            *_last_columns(figures),
        ]
        for seat, result in each.seats.items()
        for opponent, figures in result.results.items()
        if isinstance(figures, kind)
    ]
    last = ["best possible", "moves"] if kind is Score else ["95% interval", "games"]
    return table(["seat", "against", "win", "draw", "loss", "forfeit", "return", *last], rows, 2) if rows else []


def _last_columns(figures: Score | Estimate) -> list[str]:
    if isinstance(figures, Score):
        return [signed(best_return(figures)), f"{figures.mean_length:.1f}"]
    return [" to ".join(map(signed, figures.interval)), f"{figures.games:,}"]


def _verdicts(each: Assessment, with_boards: bool) -> list[list[str]]:
    game, paragraphs = each.policy.game, []
    for seat, result in each.seats.items():
        finding, exact = result.finding, result.evaluation
        lines = [f"{seat.capitalize()} seat: {seat_verdict(game, finding)}.", *_wrapped(finding.basis)]
        if exact is not None:
            lines.append(
                f"Worst case {signed(exact.worst_case)}, exploitability {exact.exploitability:.3f}, "
                f"optimal moves {percent(exact.optimal_move_rate)}."
            )
        if result.longest_defence is not None:
            lines.append(
                f"Against {result.lead_opponent} it survives {result.lead.mean_length:.2f} moves on average; "
                f"the longest defence lasts {result.longest_defence}."
            )
        if finding.refutation and with_boards:
            lines += ["", *refutation_boards(game, seat, finding.refutation)]
        paragraphs.append(lines)
    return paragraphs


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
    title = f"Return against {each.request.opponents[0].name} as more of its moves are random:"
    return [title, *table(["seat", "noise", *(f"{point.noise:.1f}" for point in curve)], rows, 2)]


def _agreement(each: Assessment) -> list[str]:
    rows = [
        [seat, row.module, row.positions, *map(percent, (row.agreement, row.by_chance, row.reached_agreement))]
        for seat, result in each.seats.items()
        for row in result.agreement
    ]
    header = ["seat", "module", "positions", "agrees", "by chance", "in its own games"]
    return ["Agreement with the paper's strategy:", *table(header, rows, 2)] if rows else []


def _mistakes(each: Assessment, seat: str, result: SeatAssessment) -> list[str]:
    if result.mistake_count is None:
        return [f"Its mistakes in the {seat} seat cannot be listed, because it has no exact score."]
    if not result.mistake_count:
        return [f"In the {seat} seat it throws value away in no position."]
    rows = [
        [
            _board(each.policy.game, mistake.board),
            RESULT_WORDS[mistake.value],
            move_list(mistake.plays),
            move_list(mistake.right_moves),
            percent(mistake.chance),
        ]
        for mistake in result.mistakes[:_LISTED_MISTAKES]
    ]
    shown = f"The {len(rows)} likeliest" if len(rows) < result.mistake_count else "Likeliest first"
    return [
        f"In the {seat} seat it throws value away in {result.mistake_count:,} "
        f"position{'s' * (result.mistake_count > 1)}. {shown}, against {result.mistakes_against}:",
        *table(["board", "gives up a", "by playing", "right moves", "chance per game"], rows, 4),
    ]


def _board(game: Game, board: str) -> str:
    return "/".join(board[start : start + game.cols] for start in range(0, game.cells, game.cols))


def _cross_table(assessments: Sequence[Assessment], crossed: CrossTable) -> list[str]:
    numbers = [f"({number})" for number in range(1, len(assessments) + 1)]
    rows = [
        [
            f"{number} {each.policy.name}",
            *("~" * isinstance(match, Estimate) + signed(match.expected_return) for match in row),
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
        lines.append(f"~ marks an estimate from real games, whose 95% interval is within {max(margins):.3f} of it.")
    return lines
