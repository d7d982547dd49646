"""Numbers and tables as plain text."""

from collections.abc import Iterable, Mapping, Sequence

from ttt_envs.game.console import as_line
from ttt_envs.scoring.score import Score

RESULT_WORDS = {1: "win", 0: "draw", -1: "loss"}


def table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> list[str]:
    """The lines of a table. The first `text_columns` columns are aligned left, and the others right."""
    lines = [[as_line(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligns = [str.ljust if column < text_columns else str.rjust for column in range(len(widths))]
    return [
        "  ".join(align(cell, width) for align, cell, width in zip(aligns, line, widths, strict=True)).rstrip()
        for line in lines
    ]


def percent(share: float | None) -> str:
    """A share as a percentage. Nothing is rounded to 0% or 100%, because a reader takes these as never and always."""
    if share is None:
        return "-"
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


def signed(number: float) -> str:
    return f"{number:+.3f}" if number else "0.000"


def best_return(score: Score) -> float:
    """The best expected return that any policy can get against the score's opponent, without rounding noise."""
    return round(score.expected_return + score.regret, 12)


def counts_text(counts: Mapping[str, float]) -> str:
    return "; ".join(
        f"{name}: {count:,}" if isinstance(count, int) else f"{name}: {count:.3f}" for name, count in counts.items()
    )
