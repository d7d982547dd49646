"""Boards and results as plain text.

Begin with `assessment_text.py`, which lays out what `ttt evaluate` prints. The words come from `summary.py`, for the
first screen, and from `details.py`, for `--full`. A notebook shows the same words. `boards.py` draws boards in ASCII.
"""
