"""Reading and writing files so that a crash loses nothing and damage is noticed.

Begin with `files.py`: atomic writes, folder locks, checksums and format versions. `tensors.py` stores arrays as
safetensors, `nested.py` turns a learner's nested state into such arrays, and `sheets.py` writes CSV.
"""
