"""Results for people to read: `ttt report`, the scorecard after training, and `ttt evaluate --json`.

Begin with `write_report` in `page.py`. `records.py` reads the runs, with `progress_file.py` and `numbers.py` for their
CSV files. `sections.py` groups the runs by game and setting, and `statistics.py` summarises the seeds. The output comes
from `tables.py`, `markup.py` (the HTML), `sheet.py` (the CSV) and `figures/`, which holds every plot. `scorecard.py`
and `assessment_json.py` stand alone.

To add a column to the page's tables, compute it in `_figures` in `tables.py`, and explain it in `_DEFINITIONS` in
`markup.py`. The terminal's table and the CSV list their columns separately, in `_terminal_row` and in `sheet.py`.
"""
