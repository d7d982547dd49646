"""Your agent. Write `move`, and then see what your teacher will see:

    ttt grade agent.py --variant normal

Hand in this file. If it needs modules or data files, keep them beside it, and hand in everything as one zip.
"""

LAYOUT = "xo"  # the form in which `move` gets the board


def move(board: list[str], player: str) -> int:
    """The number of the empty cell that `player` takes.

        0 | 1 | 2
        3 | 4 | 5
        6 | 7 | 8

    :param board: the nine cells, each "X", "O" or " " (empty)
    :param player: your mark: "X" in the games that you begin, and "O" in the others. In Notakto both players are "X"
    """
    return board.index(" ")  # the first empty cell, which is easy to beat


if __name__ == "__main__":
    # The grader skips this block, so long training and any game that asks for input belong here.
    print(move(["X", " ", " ", " ", " ", " ", " ", " ", " "], "O"))
