"""From what a user types to a policy: a name, a run folder, an SB3 `.zip` or a reference to code."""

import re
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from ttt_agents.runs.folder import policy_file
from ttt_agents.user_code import code_reference, import_callable
from ttt_envs.errors import InputError, unknown
from ttt_envs.game.game import Game
from ttt_envs.policies.adapters import as_policy
from ttt_envs.policies.named import NAMES
from ttt_envs.policies.protocol import GamePolicy


@dataclass(frozen=True)
class Opened:
    """Something that can play, before it is bound to a game."""

    name: str
    thing: Any
    deterministic: bool = True

    @property
    def game(self) -> Game | None:
        """The only game that it plays, if it knows."""
        return self.thing.game if isinstance(self.thing, GamePolicy) else None

    def bind(self, game: Game | str, mask: bool | None = None, batched: bool = True) -> GamePolicy:
        policy = as_policy(self.thing, game, self.deterministic, mask, batched)
        if policy is not self.thing and not isinstance(self.thing, str):
            policy.name = self.name
        return policy


def load(
    source: str | PathLike[str],
    game: Game | str | None = None,
    *,
    deterministic: bool = True,
    mask: bool | None = None,
    batched: bool = True,
    trust: bool = False,
) -> GamePolicy:
    """The policy in a run folder, an SB3 `.zip`, `module:callable` or `file.py:callable`, or a built-in one.

    A run knows its game, and refuses any other; for the rest `game` defaults to "normal". No file is
    unpickled unless `trust` is set. The other options are those of `ttt_envs.as_policy`.
    """
    opened = open_policy(source, deterministic, trust)
    return opened.bind(game or opened.game or "normal", mask, batched)


def open_policy(source: str | PathLike[str], deterministic: bool = True, trust: bool = False) -> Opened:
    name = fspath(source)
    if isinstance(source, str) and name in NAMES:
        return Opened(name, name)
    path = Path(name)
    if not path.exists() and (reference := code_reference(name)):
        return Opened(name, import_callable(*reference), deterministic)
    if not path.exists() and Path(f"{path}.zip").is_file():  # as SB3's own load does
        path = Path(f"{path}.zip")
    if not name or not path.exists():
        if re.fullmatch(r"[\w-]*", name):
            raise InputError(f"{unknown('policy', name, NAMES)}\nOr give a run folder, a .zip or file.py:callable.")
        raise InputError(f"{name} does not exist. Give a run folder, an SB3 .zip or file.py:callable.")
    if path.is_dir() or path.suffix.lower() == ".safetensors":
        from ttt_agents.snapshot import Snapshot

        return Opened(name, Snapshot.read(policy_file(path)).policy(name), deterministic)
    if path.suffix.lower() == ".py":
        raise InputError(f"Say which callable in {name} is the policy, as in {name}:policy.")
    if path.suffix.lower() in (".pt", ".pth"):
        raise InputError(f"{name} is only weights. Load them into your network in a file, and give file.py:network.")
    from ttt_agents.sb3_zip import read_sb3_zip

    return Opened(name, read_sb3_zip(path, trust), deterministic)
