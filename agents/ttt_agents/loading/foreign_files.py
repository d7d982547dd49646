"""Refusing the files of other libraries, with the one template that scores any of them."""

from pathlib import Path

from ttt_agents.storage.files import read_bytes
from ttt_envs.errors import InputError

HOW_TO_LOAD = """\
To score a model that your own code can load, write a file such as agent.py:
    from my_code import choose_move  # your own code, which loads the file
    LAYOUT = "signed"  # a number for each cell: +1 own, -1 opponent's, 0 empty
    def move(board):
        return choose_move(board)  # convert the board if yours differs
Then run: ttt evaluate agent.py"""


def refuse_foreign(path: Path) -> None:
    """Raises an InputError unless the file may be an SB3 zip or a policy of this package.

    A damaged file of those two kinds passes, because its own reader gives the better message.
    """
    content, suffix = read_bytes(path), path.suffix.lower()
    if suffix == ".safetensors":
        header_end = 8 + int.from_bytes(content[:8], "little")  # the file begins with the length of its header
        is_foreign = 8 < header_end <= len(content) and b'"ttt_envs"' not in content[:header_end]
    else:  # SB3 saves its zip under whatever suffix the user gives
        is_foreign = suffix != ".zip" and not (content.startswith(b"PK") and b"policy.pth" in content)
    if is_foreign:
        raise InputError(f"{path} is not a policy that ttt train or SB3's model.save wrote.", HOW_TO_LOAD)
