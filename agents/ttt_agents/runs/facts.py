"""The record in a run's `run.json`: what experiment the run is. A report reads it, and works none of it out."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from ttt_agents.storage.files import FORMAT, interpreting, read_record, record_text
from ttt_envs.game.game import Game
from ttt_envs.game.seats import SEATS, sides_of


@dataclass(frozen=True)
class Facts:
    """What a run was asked to do, and with what.

    :param settings: every setting. `steps` is the latest budget, even if the run had reached its goal before that
    :param game: the game that is trained
    :param seats: the seats that are trained and judged
    :param copies: the SHA-256 of the starting policy and of each saved opponent, by the name of the run's copy
    :param code: a digest of each version of the user's code that has trained the run, in order. Empty without such code
    """

    settings: dict[str, Any]
    game: Game
    seats: list[str]
    copies: dict[str, str]
    code: list[str]

    @classmethod
    def of(cls, settings: dict[str, Any], copies: dict[str, str], code: list[str]) -> Self:
        game = Game(settings["variant"], *(int(settings[size]) for size in ("rows", "cols", "line")))
        return cls(settings, game, [SEATS[side] for side in sides_of(settings["seat"])], copies, code)

    @classmethod
    def read(cls, path: Path) -> Self:
        record = read_record(path, "record of a run")
        with interpreting(path, "record of a run"):
            return cls(record["settings"], Game(**record["game"]), record["seats"], record["copies"], record["code"])

    def to_text(self) -> str:
        return record_text({"format": FORMAT} | asdict(self))
