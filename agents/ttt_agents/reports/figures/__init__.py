"""Every plot.

Begin with `curves.py`, which draws a report's learning curves, or `results.py`, which draws the final results. Both use
the grid of `panels.py` and the colours of `styles.py`. `plots.py` has the legends and the saving of figures, and draws
the noise curve of `ttt evaluate --plot`.
"""
