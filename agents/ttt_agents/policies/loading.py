"""From what a user types to a policy: a name, a run folder, an SB3 `.zip` or a reference to code."""

import re
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from ttt_agents.policies.foreign_files import refuse_foreign
from ttt_agents.policies.snapshot import SavedPolicy, Snapshot
from ttt_agents.policies.user_code import code_reference, import_callable
from ttt_agents.runs.folder import policy_file
from ttt_envs.adapters.agents import as_policy
from ttt_envs.adapters.options import Options
from ttt_envs.errors import InputError, unknown, whole_number
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.layouts import LayoutChoice
from ttt_envs.policies.named import NAMES
from ttt_envs.policies.protocol import GamePolicy


@dataclass(frozen=True)
class PolicySource:
    """Something that can play, before it is bound to a game."""

    thing: Any
    options: Options

    @classmethod
    def open(cls, source: str | PathLike[str], options: Options, trust: bool, normalize: Any) -> Self:
        return cls(read_source(source, trust, normalize), replace(options, name=fspath(source)))

    @property
    def game(self) -> Game | None:
        """The only game that it plays, if it knows."""
        return self.thing.game if isinstance(self.thing, GamePolicy) else None

    @property
    def is_ours(self) -> bool:
        """Whether it is a built-in policy or a saved run, which need no layout."""
        return isinstance(self.thing, str | GamePolicy)

    def in_layout(self, layout: LayoutChoice) -> Self:
        return replace(self, options=replace(self.options, layout=layout))

    def policy(self, game: Game) -> GamePolicy:
        return as_policy(self.thing, game, self.options)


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
    options = Options(deterministic, mask, batched, read_layout(layout))
    (found,) = with_search([PolicySource.open(source, options, trust, normalize)], search)
    return found.policy(as_game(game or found.game or "normal"))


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
    return replace(source, thing=source.thing.snapshot.searching(source.thing.name, simulations))


def read_layout(layout: LayoutChoice) -> LayoutChoice:
    reference = code_reference(layout) if isinstance(layout, str) else None
    if reference is None:
        return layout
    function: LayoutChoice = import_callable(*reference)
    if not callable(function):
        raise InputError(f"The layout {layout} must be a function of a Position, not {function!r:.40}.")
    return function


def read_source(source: str | PathLike[str], trust: bool = False, normalize: Any = None) -> Any:
    """What a user's words name: a built-in policy's name, a saved policy, an SB3 model, or their own object."""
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
