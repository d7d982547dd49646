"""A match as a GIF or a PNG strip. Recording needs no display."""

import io
from dataclasses import replace

from PIL import Image

from ttt_envs.errors import InputError
from ttt_envs.render.colours import FRAME_SIDE
from ttt_envs.render.match import Match
from ttt_envs.render.pictures.board import Scene, picture
from ttt_envs.render.strips import losing_move_in

_STRIP_SIDE = 320
_MOVE_MS, _LAST_MS = 900, 2500


def record(match: Match, suffix: str) -> bytes:
    """The bytes of a .gif or .png file, with one frame for the empty board and one after each move."""
    if suffix.lower() not in (".gif", ".png"):
        raise InputError("The file's name must end in .gif, for an animation, or in .png, for a board after each move.")
    animated, content = suffix.lower() == ".gif", io.BytesIO()
    side = FRAME_SIDE if animated else _STRIP_SIDE
    losing_move, frames = losing_move_in(match.history), []
    for made, (history, caption) in enumerate(match.frames):
        scene = replace(Scene.of(history, caption), numbered=True, last_move_loses=made - 1 == losing_move)
        frames.append(Image.fromarray(picture(scene, side).pixels()))
    if animated:
        durations = [_MOVE_MS] * (len(frames) - 1) + [_LAST_MS]
        frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    else:
        strip = Image.new("RGB", (side * len(frames), side))
        for index, frame in enumerate(frames):
            strip.paste(frame, (index * side, 0))
        strip.save(content, "PNG", optimize=True)
    return content.getvalue()
