"""How long `ttt evaluate` takes from start to finish for a student's function, beside a built-in player.

For a plain minimax the work is counted instead, beside the work of asking once about each position.
"""

import io
import random
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path

from benchmarks.timing import Table, race, timed

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
MEMO: dict[tuple[str, ...], int] = {}


def by_rules(board: list[str], player: str) -> int:
    """Completes a line if it can, or else blocks one, or else prefers the centre and the corners."""
    empty = [cell for cell in (4, 0, 2, 6, 8, 1, 3, 5, 7) if board[cell] == " "]
    for mark in (player, _other(player)):
        for cell in empty:
            if _has_line(_after(board, cell, mark)):
                return cell
    return empty[0]


def minimax_with_dict(board: list[str], player: str) -> int:
    return min(_empty(board), key=lambda cell: _value_from_dict(_after(board, cell, player), _other(player)))


def minimax_with_cache(board: list[str], player: str) -> int:
    return min(_empty(board), key=lambda cell: _cached_value(_after(board, cell, player), _other(player)))


def with_random_ties(board: list[str], player: str) -> int:
    values = {cell: _cached_value(_after(board, cell, player), _other(player)) for cell in _empty(board)}
    return random.choice([cell for cell in values if values[cell] == min(values.values())])


def plain_minimax(board: list[str], player: str) -> int:
    """Prints how many positions it searched, because only copies of it are asked, and they keep their variables."""
    searched = 0

    def value(board: tuple[str, ...], player: str) -> int:
        nonlocal searched
        searched += 1
        replies = (-value(_after(board, cell, player), _other(player)) for cell in _empty(board))
        return -1 if _has_line(board) else max(replies, default=0)

    cell = min(_empty(board), key=lambda cell: value(_after(board, cell, player), _other(player)))
    print(searched)
    return cell


def _value_from_dict(board: tuple[str, ...], player: str) -> int:
    if board not in MEMO:
        replies = (-_value_from_dict(_after(board, cell, player), _other(player)) for cell in _empty(board))
        MEMO[board] = -1 if _has_line(board) else max(replies, default=0)
    return MEMO[board]


@cache
def _cached_value(board: tuple[str, ...], player: str) -> int:
    replies = (-_cached_value(_after(board, cell, player), _other(player)) for cell in _empty(board))
    return -1 if _has_line(board) else max(replies, default=0)


def _has_line(board: Sequence[str]) -> bool:
    return any(board[a] == board[b] == board[c] != " " for a, b, c in LINES)


def _empty(board: Sequence[str]) -> list[int]:
    return [cell for cell in range(9) if board[cell] == " "]


def _after(board: Sequence[str], cell: int, mark: str) -> tuple[str, ...]:
    return (*board[:cell], mark, *board[cell + 1 :])


def _other(mark: str) -> str:
    return "O" if mark == "X" else "X"


def evaluating() -> Table:
    agents = {
        "the built-in `perfect`": "perfect",
        "a function of a few rules, which is refuted": "benchmarks.commands:by_rules",
        "a minimax with a dict of values": "benchmarks.commands:minimax_with_dict",
        "a minimax with `@cache`": "benchmarks.commands:minimax_with_cache",
        "the same with random ties, followed everywhere": "benchmarks.commands:with_random_ties",
    }
    seconds = race({name: partial(timed, partial(_evaluate, agent)) for name, agent in agents.items()}, rounds=5)
    return ["`ttt evaluate` of", "seconds"], [[name, f"{each:.1f}"] for name, each in seconds.items()]


def searching() -> Table:
    import ttt_envs

    policy = ttt_envs.as_policy(plain_minimax, layout="xo")
    positions = list(ttt_envs.Game().positions())
    works: dict[str, Callable[[], object]] = {
        "asking once about each position": lambda: [policy(p.observation()[None], p.mask()[None]) for p in positions],
        "`assess`, with every figure": partial(ttt_envs.assess, policy, full=True),
    }
    counts = {}
    for name, work in works.items():
        with redirect_stdout(io.StringIO()) as printed:
            work()
        counts[name] = sum(map(int, printed.getvalue().split()))
    once = next(iter(counts.values()))
    rows = [[name, f"{count:,}", f"{count / once:.2f}"] for name, count in counts.items()]
    return ["a minimax without a cache", "positions searched", "ratio"], rows


def _evaluate(agent: str) -> None:
    command = [sys.executable, "-m", "ttt_agents", "evaluate", agent, "--layout", "xo"]
    subprocess.run(command, check=True, capture_output=True, cwd=Path(__file__).parents[1])
