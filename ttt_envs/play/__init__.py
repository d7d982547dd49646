"""Playing and watching games, in a window or in the terminal.

Begin with `sessions.py`, which says what a person can do, whatever the interface. `window.py` (with its side panel in
`panel.py`) and `terminal.py` are the two interfaces, and `launch.py` starts one of them.
"""
