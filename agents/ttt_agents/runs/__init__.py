"""Run folders and the files in them. docs/formats.md lists the files for users.

Begin with `RunFolder` in `folder.py`, which names the files and reads, writes and repairs them. `logs.py` writes the
log of checks, `events.py` encodes that log for TensorBoard, and `score_file.py` is `score.json`. `tracks.py` says
whether a run counts as self-play or as assisted.
"""
