"""The colours that all pictures share."""

Colour = tuple[int, int, int]

PAPER: Colour = (252, 251, 247)
INK: Colour = (38, 40, 46)
FAINT: Colour = (150, 150, 155)
LAST_MOVE: Colour = (255, 240, 178)
LOSING_MOVE: Colour = (255, 196, 150)
PLAYER_COLOURS: dict[int, Colour] = {1: (208, 44, 44), 2: (28, 92, 200)}
COLOUR_NAMES = {1: "Red", 2: "Blue"}
