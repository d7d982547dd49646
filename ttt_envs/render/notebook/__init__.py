"""Positions, games and results as a notebook shows them. Begin with `html.py`; `svg.py` draws the boards."""
