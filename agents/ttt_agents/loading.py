"""From what a user types to a policy: a name, a run folder, an SB3 `.zip` or a reference to code."""

import importlib
import importlib.util
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import reduce
from os import PathLike, fspath
from pathlib import Path
from types import ModuleType
from typing import Any

from ttt_agents.runs.folder import policy_file
from ttt_envs.errors import InputError, unknown
from ttt_envs.game.game import Game
from ttt_envs.policies.adapters import as_policy
from ttt_envs.policies.checked import describe
from ttt_envs.policies.named import NAMES
from ttt_envs.policies.protocol import GamePolicy

_FILE_SUFFIXES = (".zip", ".safetensors")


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
    path = Path(name).expanduser()
    if not path.exists() and (reference := code_reference(name)):
        return Opened(name, _import(*reference), deterministic)
    if not path.exists() and Path(f"{path}.zip").is_file():  # as SB3's own load does
        path = Path(f"{path}.zip")
    if not name or not path.exists():
        if re.fullmatch(r"[\w-]*", name):
            raise InputError(f"{unknown('policy', name, NAMES)}\nOr give a run folder, a .zip or file.py:callable.")
        raise InputError(f"{name} does not exist. Give a run folder, an SB3 .zip or file.py:callable.")
    if path.is_dir() or path.suffix.lower() == ".safetensors":
        from ttt_agents.snapshot import Snapshot

        return Opened(name, Snapshot.read(policy_file(path)).policy(name, deterministic))
    if path.suffix.lower() == ".py":
        raise InputError(f"Say which callable in {name} is the policy, as in {name}:policy.")
    from ttt_agents.sb3_zip import read_sb3_zip

    return Opened(name, read_sb3_zip(path, trust), deterministic)


def code_reference(text: str) -> tuple[str, str] | None:
    r"""The two halves of `module:callable` or `file.py:callable`. `C:\model.zip` is neither."""
    match = re.fullmatch(r"(.+\.py|[^\W\d][\w.]*):([^\W\d][\w.]*)", text)
    return (match[1], match[2]) if match and not text.lower().endswith(_FILE_SUFFIXES) else None


def _import(place: str, attribute: str) -> Any:
    file = Path(place).expanduser().resolve() if place.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"{place} does not exist. Check the path before the colon.")
    try:
        with redirect_stdout(sys.stderr), _searching(file.parent if file else Path.cwd()):
            module = _run_file(file) if file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
            raise InputError(f"There is no module {place!r}. For a file, write file.py:{attribute}.") from error
        raise InputError(f"Loading {place} raised {describe(error)}.") from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        names = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
        raise InputError(f"{place}: {unknown('callable', attribute, names)}") from None


def _run_file(file: Path) -> ModuleType:
    # Named after its whole path, so that two students' policy.py never collide.
    name = "ttt_policy_" + re.sub(r"\W", "_", str(file))
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def _searching(folder: Path) -> Iterator[None]:
    """First in the import path while loading, and last afterwards, where it can shadow no library."""
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.path += [str(folder)] * (str(folder) not in sys.path)
