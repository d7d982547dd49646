"""From what a user types to a policy: a built-in name, a run folder, an SB3 zip or `file.py:name`.

Begin with `load` in `sources.py`. `options.py` holds the record of how to load, `user_code.py` imports a user's file,
`agent_file.py` reads one that follows the template, `sb3_zip/` reads a zip without running code from it, and
`foreign_files.py` says what any other file is.
"""
