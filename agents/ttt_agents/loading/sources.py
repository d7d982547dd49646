"""From what a user types to a policy: a name, a run folder, an SB3 `.zip` or a reference to code."""

import itertools
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from ttt_agents.loading.foreign_files import refuse_foreign
from ttt_agents.loading.user_code import code_reference, import_callable
from ttt_agents.policies.last_policy import read_last_policy
from ttt_agents.policies.snapshot import SavedPolicy, Snapshot
from ttt_agents.runs.folder import policy_file
from ttt_envs.adapters.agents import as_policy, warn_of_assumed_game
from ttt_envs.adapters.models import as_model, sb3_model_in
from ttt_envs.adapters.options import Options
from ttt_envs.adapters.sb3.model import SB3Model
from ttt_envs.envs.wrapped import UsersWrapper
from ttt_envs.errors import InputError, unknown, whole_number
from ttt_envs.game.game import Game, as_game
from ttt_envs.game.layouts import LayoutChoice
from ttt_envs.policies.named import NAMES
from ttt_envs.policies.protocol import GamePolicy

WrapperChoice = Callable[[Any], Any] | str | None


@dataclass(frozen=True)
class PolicySource:
    """Something that can play, before it is bound to a game."""

    thing: Any
    options: Options

    @classmethod
    def open(cls, source: str | PathLike[str], options: Options, trust: bool) -> Self:
        thing = read_source(source, trust)
        return cls(sb3_model_in(thing) or thing, replace(options, name=fspath(source)))

    @property
    def game(self) -> Game | None:
        """The only game that it plays, if it knows."""
        return self.thing.game if isinstance(self.thing, GamePolicy) else None

    @property
    def is_ours(self) -> bool:
        """Whether it is a built-in policy or a saved run, which need no layout."""
        return isinstance(self.thing, str | GamePolicy)

    def with_options(self, **changes: Any) -> Self:
        return replace(self, options=replace(self.options, **changes))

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
    wrapper: WrapperChoice = None,
    per_game: bool = False,
    last: bool = False,
) -> GamePolicy:
    """A policy from a file or a name.

    :param source: a run folder, an SB3 `.zip`, `file.py:callable`, `module:callable` or a built-in policy's name
    :param game: a run knows its own and refuses any other; for the rest it is "normal" by default
    :param deterministic: as in `ttt_envs.as_policy`
    :param mask: as in `ttt_envs.as_policy`
    :param batched: as in `ttt_envs.as_policy`
    :param trust: whether a `.zip` with custom code may be unpickled, which can run anything
    :param layout: as in `ttt_envs.as_policy`, or `file.py:function`
    :param normalize: for an SB3 model that was trained behind `VecNormalize`, that wrapper or the file that it saved
    :param search: for an AlphaZero run, the simulations for each move; with 0 its bare network plays
    :param wrapper: as in `ttt_envs.as_policy`, or `file.py:function`
    :param per_game: as in `ttt_envs.as_policy`
    :param last: for a run, whether to take the policy at the end of training in place of the best
    """
    options = Options(deterministic, mask, batched, read_layout(layout))
    found = open_source(source, options, trust, normalize, search, wrapper, per_game, last)
    if game is None:
        warn_of_assumed_game(found.thing, found.game or Game())
    return found.policy(as_game(game or found.game or "normal"))


def open_source(
    source: str | PathLike[str],
    options: Options,
    trust: bool,
    normalize: Any,
    search: int,
    wrapper: WrapperChoice,
    per_game: bool,
    last: bool = False,
) -> PolicySource:
    sources = with_search(with_last_policies([PolicySource.open(source, options, trust)], last), search)
    sources = with_statistics(sources, [] if normalize is None else [normalize])
    sources = with_wrappers(sources, [] if wrapper is None else [wrapper])
    return with_new_players(sources, per_game)[0]


def shared_out(flag: str, values: Sequence[Any], takers: Sequence[bool], whom: str) -> list[Any]:
    """Each agent's value of a flag, which is given once for all who take it, or once for each. Others get None."""
    if len(values) > 1 and len(values) != sum(takers):
        raise InputError(f"Give {flag} once, or once for each of the {sum(takers)} {whom}, in order.")
    in_turn = itertools.cycle(values or [None])
    return [next(in_turn) if takes else None for takes in takers]


def with_statistics(sources: list[PolicySource], normalizers: Sequence[Any]) -> list[PolicySource]:
    """The same, but that the SB3 models that were trained behind `VecNormalize` have its statistics."""
    if not normalizers:
        return sources
    from ttt_agents.loading.sb3_zip.vec_normalize import read_normalizer

    models = _sb3_models(sources, "--normalize (normalize=)")
    takers = [bool(model and model.needs_statistics) for model in models]
    if not any(takers):  # a model that has observed nothing cannot show its need
        takers = [bool(model and model.may_take_statistics) for model in models]
    if not any(takers):
        space = next(filter(None, models)).network.observation_space
        scalings = [read_normalizer(each, space) for each in normalizers]
        if any(scalings):
            cause = "no model here was trained behind VecNormalize and lacks its statistics"
            warnings.warn(f"--normalize (normalize=) is not applied, as {cause}.", stacklevel=1)
        return sources
    shares = shared_out("--normalize", normalizers, takers, "models that were trained behind VecNormalize")
    if len(normalizers) < sum(takers):
        warnings.warn(f"{sum(takers)} models share one --normalize. Repeat it to give each its own.", stacklevel=1)

    def normalising(source: PolicySource, normalizer: Any) -> PolicySource:
        model = source.thing
        scaling = read_normalizer(normalizer, model.network.observation_space)
        # With no scaling, its VecNormalize touched only rewards, and what it saw is all the evidence that counts.
        return replace(source, thing=replace(model, normalize=scaling) if scaling else replace(model, raw=None))

    return [each if share is None else normalising(each, share) for each, share in zip(sources, shares, strict=True)]


def with_wrappers(sources: list[PolicySource], wrappers: Sequence[WrapperChoice]) -> list[PolicySource]:
    if not wrappers:
        return sources
    takers = [model is not None for model in _sb3_models(sources, "--wrapper (wrapper=)")]
    shares = shared_out("--wrapper", [_read_wrapper(each) for each in wrappers], takers, "SB3 models")
    return [source.with_options(wrapper=share) for source, share in zip(sources, shares, strict=True)]


def with_new_players(sources: list[PolicySource], per_game: bool) -> list[PolicySource]:
    """The same, but that each function or class among them makes a player for each game."""
    if not per_game:
        return sources
    takers = [not source.is_ours and as_model(source.thing) is None for source in sources]
    if not any(takers):
        raise InputError("--per-game (per_game=) needs a function that makes a player, as in agent.py:new_player.")
    return [source.with_options(per_game=takes) for source, takes in zip(sources, takers, strict=True)]


def _sb3_models(sources: list[PolicySource], flag: str) -> list[SB3Model | None]:
    models = [sb3_model_in(source.thing) for source in sources]
    if not any(models):
        raise InputError(f"{flag} needs a Stable-Baselines3 model. Any other agent prepares its own input.")
    return models


def _read_wrapper(wrapper: WrapperChoice) -> UsersWrapper | None:
    if not isinstance(wrapper, str):
        return UsersWrapper.of(wrapper)
    if wrapper == "none":
        return None
    if (reference := code_reference(wrapper)) is None:
        raise InputError(f"A wrapper is named as file.py:function, or is none. {wrapper!r} is neither.")
    return UsersWrapper.of(import_callable(*reference))


def with_last_policies(sources: list[PolicySource], last: bool) -> list[PolicySource]:
    """The same, but that each run among them plays the policy with which its training ended."""
    if not last:
        return sources
    if not any(isinstance(source.thing, SavedPolicy) for source in sources):
        raise InputError("--last (last=True) is for a run folder, and none was given.")

    def at_the_end(source: PolicySource) -> PolicySource:
        name = source.thing.name
        return replace(source, thing=read_last_policy(Path(name)).policy(f"{name} (last)"))

    return [at_the_end(source) if isinstance(source.thing, SavedPolicy) else source for source in sources]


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


def read_source(source: str | PathLike[str], trust: bool = False) -> Any:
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
    from ttt_agents.loading.sb3_zip.reader import read_sb3_zip

    return read_sb3_zip(path, trust)
