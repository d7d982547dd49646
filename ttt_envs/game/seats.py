"""The two seats. A seat is a word, and a side is its number: 0 for the first player and 1 for the second."""

from ttt_envs.errors import one_of

SEATS = ("first", "second")
AGENTS = ("player_1", "player_2")  # PettingZoo's names for them


def side_of(seat: str) -> int:
    return SEATS.index(one_of("seat", seat, SEATS))


def sides_of(seat: str) -> tuple[int, ...]:
    """For where a seat may also be "both", or "random", which there means the same."""
    return (side_of(seat),) if one_of("seat", seat, (*SEATS, "both", "random")) in SEATS else (0, 1)
