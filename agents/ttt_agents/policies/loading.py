"""From what a user types to a policy: a name, a run folder, an SB3 `.zip` or a reference to code."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from ttt_agents.policies.foreign_files import refuse_foreign
from ttt_agents.policies.snapshot import SavedPolicy, Snapshot
from ttt_agents.policies.user_code import code_reference, import_callable
from ttt_agents.runs.folder import policy_file
from ttt_envs.errors import InputError, unknown, whole_number
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.layouts import LayoutChoice
from ttt_envs.policies.named import NAMES
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.layout_choice import as_policy, seated, warn_if_misread


@dataclass(frozen=True)
class PolicySource:
    """Something that can play, before it is bound to a game."""

    name: str
    thing: Any
    deterministic: bool = True
    mask: bool | None = None
    batched: bool | None = None
    layout: LayoutChoice = None

    @property
    def game(self) -> Game | None:
        """The only game that it plays, if it knows."""
        return self.thing.game if isinstance(self.thing, GamePolicy) else None

    @property
    def is_ours(self) -> bool:
        """Whether it is a built-in policy or a saved run, which need no layout."""
        return isinstance(self.thing, str | GamePolicy)

    def bind(self, game: Game, adapter: Callable[..., GamePolicy] = seated) -> GamePolicy:
        policy = adapter(self.thing, game, self.deterministic, self.mask, self.batched, self.layout)
        if policy is not self.thing and not isinstance(self.thing, str):
            policy.name = self.name
        return policy

    def announced(self, game: Game) -> GamePolicy:
        """The policy, after a warning of whatever was assumed about it."""
        policy = self.bind(game)
        for note in policy.notes:
            warnings.warn(f"{policy.name}: {note}", stacklevel=2)
        warn_if_misread(policy)
        return policy


def load(
    source: str | PathLike[str],
    game: Game | str | None = None,
    *,
    deterministic: bool = True,
    mask: bool | None = None,
    batched: bool | None = None,
    trust: bool = False,
    layout: LayoutChoice = None,
    normalize: Any = None,
    search: int = 0,
) -> GamePolicy:
    """A policy from a file or a name.

    :param source: a run folder, an SB3 `.zip`, `file.py:callable`, `module:callable` or a built-in policy's name
    :param game: a run knows its own and refuses any other; for the rest it is "normal" by default
    :param deterministic: as in `ttt_envs.as_policy`
    :param mask: as in `ttt_envs.as_policy`
    :param batched: as in `ttt_envs.as_policy`
    :param trust: whether a `.zip` with custom code may be unpickled, which can run anything
    :param layout: as in `ttt_envs.as_policy`, or `file.py:function`
    :param normalize: for a `.zip` that was trained behind `VecNormalize`, that wrapper or the file that it saved
    :param search: for an AlphaZero run, the simulations for each move; with 0 its bare network plays
    """
    found = PolicySource(
        fspath(source), read_source(source, trust, normalize), deterministic, mask, batched, read_layout(layout)
    )
    (found,) = with_search([found], search)
    return found.bind(as_game(game or found.game or "normal"), as_policy)


def with_search(sources: list[PolicySource], simulations: int) -> list[PolicySource]:
    """The same, but that each AlphaZero run among them plays with a search."""
    if not whole_number("search", simulations, 0):
        return sources
    can_search = [isinstance(source.thing, SavedPolicy) and source.thing.snapshot.has_value for source in sources]
    if not any(can_search):
        raise InputError("--search (search=) needs a run of algo: alphazero, whose network also values positions.")
    return [
        _searching(source, simulations) if able else source for source, able in zip(sources, can_search, strict=True)
    ]


def _searching(source: PolicySource, simulations: int) -> PolicySource:
    policy = source.thing.snapshot.searching(source.name, simulations)
    return replace(source, name=policy.name, thing=policy)


def read_layout(layout: LayoutChoice) -> LayoutChoice:
    reference = code_reference(layout) if isinstance(layout, str) else None
    if reference is None:
        return layout
    function: LayoutChoice = import_callable(*reference)
    if not callable(function):
        raise InputError(f"The layout {layout} must be a function of a Position, not {function!r:.40}.")
    return function


def read_source(source: str | PathLike[str], trust: bool = False, normalize: Any = None) -> Any:
    """What a user's words name: a built-in policy's name, a saved policy, an SB3 network, or their own object."""
    name = fspath(source)
    if isinstance(source, str) and name in NAMES:
        return name
    path = Path(name)
    if not path.exists() and (reference := code_reference(name)):
        return import_callable(*reference)
    if not path.exists() and Path(f"{path}.zip").is_file():  # as SB3's own load does
        path = Path(f"{path}.zip")
    if not name or not path.exists():
        if re.fullmatch(r"[\w-]*", name):
            raise InputError(f"{unknown('policy', name, NAMES)}\nOr give a run folder, a .zip or file.py:callable.")
        raise InputError(f"{name} does not exist. Give a run folder, an SB3 .zip or file.py:callable.")
    if path.suffix.lower() == ".py":
        raise InputError(f"Say which callable in {name} is the policy, as in {name}:policy.")
    if not path.is_dir():
        refuse_foreign(path)
    if path.is_dir() or path.suffix.lower() == ".safetensors":
        return Snapshot.read(policy_file(path)).policy(name)
    from ttt_agents.policies.sb3_zip.reader import read_sb3_zip

    return read_sb3_zip(path, trust, normalize)
