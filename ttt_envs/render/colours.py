"""The colours and the size that all pictures share."""

Colour = tuple[int, int, int]

PAPER: Colour = (255, 255, 255)
BACKDROP: Colour = (242, 241, 236)
OUTLINE: Colour = (214, 212, 205)
INK: Colour = (38, 40, 46)
MUTED: Colour = (98, 100, 108)
FAINT: Colour = (140, 141, 147)
ACCENT: Colour = (104, 66, 168)
LAST_MOVE: Colour = (255, 244, 200)
LOSING_MOVE: Colour = (255, 208, 170)
PLAYER_COLOURS: dict[int, Colour] = {1: (208, 44, 44), 2: (28, 92, 200)}
RESULT_COLOURS: dict[int, Colour] = {1: (16, 116, 56), 0: INK, -1: (164, 72, 0)}  # a win, a draw and a loss
COLOUR_NAMES = {1: "Red", 2: "Blue"}
FRAME_SIDE = 480  # pixels; a multiple of 16, so that video encoders need not resize a frame
