"""Boards and results as plain text.

Begin with `assessment_text.py`, which writes what `ttt evaluate` prints. `boards.py` draws boards in ASCII.
"""
