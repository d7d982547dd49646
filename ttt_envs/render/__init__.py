"""Positions, games and results, shown as text (`text/`), with pygame (`pictures/`) or as HTML (`notebook/`).

The files beside those folders hold what all three share: a game with a caption for each move (`match.py`), a game as
a row of small boards (`strips.py`), and the colours. `viewer.py` is the `render()` of every environment.
"""
