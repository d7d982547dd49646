"""Run folders and the files in them. docs/formats.md lists the files for users.

Begin with `RunFolder` in `folder.py`, which names the files and reads, writes and repairs them. `facts.py` is
`run.json`, and `score_file.py` is `score.json`. `logs.py` writes the log of checks, which `events.py` encodes for
TensorBoard. `tracks.py` says whether a run counts as self-play. `migrate.py` reads the older formats.
"""
