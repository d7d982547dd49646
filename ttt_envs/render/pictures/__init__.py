"""Games drawn with pygame, which is imported only when a picture is wanted.

Begin with `board.py`, which draws one frame from the cells, the overlays and the text. `recording.py` saves frames as
a GIF or a strip, and `monitor.py` shows them for `render_mode="human"`.
"""
