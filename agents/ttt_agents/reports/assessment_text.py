"""`ttt evaluate` for a reader."""

from collections.abc import Sequence

from ttt_agents.reports.assessment import Assessment, SeatAssessment
from ttt_agents.reports.words import (
    RESULT_WORDS,
    best_return,
    move_list,
    percent,
    refutation_boards,
    seat_verdict,
    signed,
    table,
)
from ttt_envs.game.game import Game
from ttt_envs.scoring.matches import Outcome

_LISTED_MISTAKES = 20


def as_text(assessments: Sequence[Assessment], crossed: list[list[Outcome]]) -> str:
    """One policy gets the whole story; several get their scores and the cross-table."""
    paragraphs = []
    for each in assessments:
        paragraphs += [_heading(each), _scores(each), *_verdicts(each, with_boards=len(assessments) == 1)]
        if len(assessments) == 1:
            paragraphs += [_noise_table(each), _agreement(each)]
        if each.request.mistakes_against is not None:
            paragraphs += [_mistakes(each, seat, result) for seat, result in each.seats.items()]
    if crossed:
        paragraphs.append(_cross_table(assessments, crossed))
    paragraphs.append([each.verdict for each in assessments])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _heading(each: Assessment) -> list[str]:
    policy = each.policy
    manner = {None: "", False: "plays its likeliest move; ", True: "plays as it samples; "}[policy.samples]
    illegal = "illegal moves are masked" if policy.masked else "not masked, so an illegal move forfeits"
    return [f"{policy.name} in {policy.game}: {manner}{illegal}."]


def _scores(each: Assessment) -> list[str]:
    noise = f" (noise {each.request.noise:g})" if each.request.noise else ""
    rows = [
        [
            seat,
            opponent + noise,
            *map(percent, (score.win, score.draw, score.loss, score.forfeit)),
            *map(signed, (score.expected_return, best_return(score))),
            f"{score.mean_length:.1f}",
        ]
        for seat, result in each.seats.items()
        for opponent, score in result.scores.items()
    ]
    return table(["seat", "against", "win", "draw", "loss", "forfeit", "return", "best possible", "moves"], rows, 2)


def _verdicts(each: Assessment, with_boards: bool) -> list[list[str]]:
    game, paragraphs = each.policy.game, []
    for seat, result in each.seats.items():
        score = result.lead
        lines = [
            f"{seat.capitalize()} seat: {seat_verdict(game, seat, score)}.",
            f"Worst case {signed(score.worst_case)}, exploitability {score.exploitability:.3f}, "
            f"optimal moves {percent(score.optimal_move_rate)}.",
        ]
        if result.longest_defence is not None:
            lines.append(
                f"Against {result.lead_opponent} it survives {score.mean_length:.2f} moves on average; "
                f"the longest defence lasts {result.longest_defence}."
            )
        if score.refutation and with_boards:
            lines += ["", *refutation_boards(game, seat, score.refutation)]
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
    assert each.request.mistakes_against is not None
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
        f"position{'s' * (result.mistake_count > 1)}. {shown}, against {each.request.mistakes_against.name}:",
        *table(["board", "gives up a", "by playing", "right moves", "chance per game"], rows, 4),
    ]


def _board(game: Game, board: str) -> str:
    return "/".join(board[start : start + game.cols] for start in range(0, game.cells, game.cols))


def _cross_table(assessments: Sequence[Assessment], crossed: list[list[Outcome]]) -> list[str]:
    numbers = [f"({number})" for number in range(1, len(assessments) + 1)]
    rows = [
        [f"{number} {each.policy.name}", *(signed(match.expected_return) for match in row)]
        for number, each, row in zip(numbers, assessments, crossed, strict=True)
    ]
    return ["Return of the row's policy, moving first, against the column's:", *table(["", *numbers], rows)]
