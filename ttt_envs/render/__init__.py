"""Positions, games and results, shown as text (`text/`), with pygame (`pictures/`) or as HTML (`notebook/`).

Begin with `viewer.py`, which is the `render()` of every environment. The other files beside the three folders hold what
the folders share: a game with a caption for each move (`match.py`), the words of the captions (`captions.py`), a game
as a row of small boards (`strips.py`), and the colours (`colours.py`).
"""
