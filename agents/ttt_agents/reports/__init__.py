"""Results for people to read: `ttt report`, the scorecard after training, and `ttt evaluate --json`.

Begin with `write_report` in `page.py`. `records.py` reads the runs, with `progress_file.py`, `sb3_log.py` and
`numbers.py` for their CSV files. `sections.py` groups the runs by game and setting, `statistics.py` summarises the
seeds, and `ranking.py` orders the rows. `columns.py` declares every column, with `cells.py` for its text. The output
comes from `tables.py`, `markup.py` (the HTML), `sheet.py` (the CSV) and `figures/`, which holds every plot.
`scorecard.py` and `assessment_json.py` stand alone.

To see a new column without training, copy tests/stored/format-2/runs elsewhere, and run `ttt report` on the copy.
"""
