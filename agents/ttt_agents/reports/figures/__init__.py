"""Every plot.

`curves.py` draws a report's learning curves and `results.py` its final results, on the grid that `panels.py` lays
out. `plots.py` saves a figure, and draws the noise curve of `ttt evaluate --plot`.
"""
