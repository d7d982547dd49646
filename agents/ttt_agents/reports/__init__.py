"""Results for people to read: `ttt report`, the scorecard after training, and `ttt evaluate --json`.

Begin with `write_report` in `page.py`. `records.py` reads the runs, with `progress_file.py` and `numbers.py` for their
CSV files. `sections.py` groups the runs by game and setting, and `statistics.py` summarises the seeds. The output comes
from `tables.py`, `markup.py` (the HTML), `sheet.py` (the CSV) and `figures/`, which holds every plot. `scorecard.py`
and `assessment_json.py` stand alone.

A new column is added to each of the three outputs separately. Its figures come from a `RunRecord`, in `records.py`.

- For the page, compute it in `_figures` in `tables.py`, and explain it in `_DEFINITIONS` in `markup.py`.
- For the terminal, pick it in `_terminal_row` in `tables.py`, which has a second list for seats with nothing to prove.
  If it needs explaining, do that in `_KEY` in `page.py`.
- For the CSV, add it to `_row` in `sheet.py`, and describe it in docs/formats.md.

The page and the terminal leave out a column that is "-" in every row. To see a new column without training, copy
tests/stored/format-2/runs elsewhere, and run `ttt report` on the copy.
"""
