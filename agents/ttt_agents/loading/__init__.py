"""From what a user types to a policy: a built-in name, a run folder, an SB3 zip or `file.py:name`.

Begin with `load` in `load.py`. `options.py` holds the record of how to load, `user_code.py` imports a user's file,
`importing.py` runs it, and `foreign_files.py` refuses any other library's file.
`sb3_zip.py` and `vec_normalize.py` read what SB3 saves without running code from it: `plain_pickle.py` reads each
pickle as plain data, and `allow_list.py` holds all that a zip may ask for.
"""
