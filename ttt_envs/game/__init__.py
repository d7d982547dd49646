"""The rules, the positions and the solver. Nothing here knows about agents, environments or drawing.

Begin with `rules.py`, which defines the words key, ply and side that all other code uses. `game.py` and `position.py`
hold the two public classes, and `history.py` adds the order of the moves. `solver.py` finds each position's value under
best play. `graph.py` holds the two passes that compute a policy's exact scores, and `layouts.py` the forms in which an
agent can see a board.

Two helpers live here because every other folder may import from this one: `console.py` writes to the terminal, and
`printing.py` lets `render` register how positions and results are shown.
"""
