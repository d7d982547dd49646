"""The two seats. A seat is a word, and a side is its number: 0 for the first player and 1 for the second."""

from ttt_envs.errors import one_of

SEATS = ("first", "second")
AGENTS = ("player_1", "player_2")  # the names of the two players in PettingZoo


def side_of(seat: str) -> int:
    return SEATS.index(one_of("seat", seat, SEATS))


def sides_of(seat: str) -> tuple[int, ...]:
    """The sides that a seat stands for: one for "first" or "second", and both for "both" or "random"."""
    return (side_of(seat),) if one_of("seat", seat, (*SEATS, "both", "random")) in SEATS else (0, 1)
