"""From what a user types to a policy: a name, a run folder, an SB3 `.zip` or a reference to code."""

import itertools
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from ttt_agents.loading.foreign_files import refuse_foreign
from ttt_agents.loading.options import LoadOptions, WrapperChoice
from ttt_agents.loading.user_code import (
    code_reference,
    import_callable,
    import_code,
    is_python_file,
    names_defined_in,
    relocated,
)
from ttt_agents.policies.last_policy import read_last_policy
from ttt_agents.policies.saved_policy import SavedPolicy, policy_of, searching_policy_of
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs.folder import policy_file
from ttt_agents.storage.files import missing_file
from ttt_envs.adapters.as_policy import as_policy, game_for, is_model, recorded_layout, sb3_model_in
from ttt_envs.adapters.options import Options
from ttt_envs.errors import InputError, choices_for, whole_number
from ttt_envs.game.game import Game
from ttt_envs.game.layouts import LIST_OF_LAYOUTS, LayoutChoice
from ttt_envs.game.variants import VARIANTS
from ttt_envs.policies.named import NAMES
from ttt_envs.policies.protocol import GamePolicy

MOVE = "move"  # the agent in a file that follows the template


@dataclass(frozen=True)
class PolicySource:
    """An agent that has been read, with its options, before the game that it will play is chosen.

    The game is chosen afterwards because it may come from another agent, as in `ttt watch runs/misere random`.
    """

    thing: Any  # a built-in policy's name, a saved policy, an SB3 model, or a user's own object
    options: Options
    files_layout: Any = None  # the `LAYOUT` beside a file's `move`, not yet checked

    @classmethod
    def open(cls, source: str | PathLike[str], options: LoadOptions) -> Self:
        """Read `source` with the options that apply to every agent. `open_sources` applies the others."""
        name, layout = fspath(source), None
        if file_or_module := _file_with_move(source):
            name, (thing, layout) = f"{file_or_module}:{MOVE}", _read_move(file_or_module)
        else:
            thing = read_source(source, options.trust)
        common = Options(options.deterministic, options.mask, name=name, shows_notes=options.shows_notes)
        found = cls(sb3_model_in(thing) or thing, common, layout)
        return found.with_options(batched=options.batched) if found.takes_layout else found

    @property
    def takes_layout(self) -> bool:
        """False for built-in policies, runs and a user's finished policy, whose way of reading a board is settled."""
        return not isinstance(self.thing, str | GamePolicy)

    @property
    def own_layout(self) -> str | None:
        """The name of the layout that the agent's file or the agent itself records, if any."""
        return recorded_layout(self.thing) if self.files_layout is None else str(self.files_layout)

    def with_options(self, **changes: Any) -> Self:
        return replace(self, options=replace(self.options, **changes))

    def policy(self, game: Game) -> GamePolicy:
        """A layout that was given for this agent alone takes priority over its file's."""
        options = self.options
        if self.takes_layout and self.files_layout is not None and (options.layout is None or options.is_shared):
            try:
                options = replace(options, layout=self.files_layout, is_shared=False)
            except InputError:
                raise InputError(
                    f"The file of {options.name} sets LAYOUT = {self.files_layout!r:.60}, which is not a layout.",
                    f"Set LAYOUT to the form in which {MOVE} reads a board.\n{LIST_OF_LAYOUTS}",
                ) from None
        return as_policy(self.thing, game, options)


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
    """Make a policy from a file, a folder or a name. See docs/policies.md#files-and-trust.

    >>> import ttt_envs, ttt_agents, pathlib
    >>> _ = pathlib.Path("agent.py").write_text("LAYOUT = 'xo'; move = lambda board: board.index(' ')")
    >>> ttt_envs.refute(ttt_agents.load("agent.py", "normal"), "normal", seat="second")
    [3, 0, 4, 1, 5]

    :param source: a run folder, an SB3 ``.zip`` from version 1.0 on, ``file.py:callable``, ``module:callable`` or a
        built-in policy's name. ``file.py`` alone stands for the file's ``move``
    :param game: the game to play; by default the one that the agent learned, or else "normal". A run refuses any other
    :param deterministic: as in `ttt_envs.as_policy`
    :param mask: as in `ttt_envs.as_policy`
    :param batched: as in `ttt_envs.as_policy`
    :param trust: whether a ``.zip`` with custom code may be unpickled, which can run anything
    :param layout: as in `ttt_envs.as_policy`, or ``file.py:function``. A file's ``move`` gets the file's ``LAYOUT`` by
        default
    :param normalize: for an SB3 model that was trained behind ``VecNormalize``, that object or its saved file
    :param search: for an AlphaZero run, the simulations for each move; with 0 the network plays unaided
    :param wrapper: as in `ttt_envs.as_policy`, or ``file.py:function``
    :param per_game: as in `ttt_envs.as_policy`
    :param last: for a run, whether to take the policy at the end of training in place of the best
    :return: a policy, as `ttt_envs.as_policy` gives

    Loaded code can import modules from its own folder and the current one. If several agents have modules of the same
    name, import those at the top of each file. A ``.zip`` is refused if its network has over 65,536 inputs, or if it
    unpacks to over 1 GiB or, beyond 8 MiB, to over 20 times its size.
    """
    options = LoadOptions(
        deterministic=deterministic,
        mask=mask,
        batched=batched,
        trust=trust,
        layouts=[layout],
        normalizers=[] if normalize is None else [normalize],
        wrappers=[] if wrapper is None else [wrapper],
        search=search,
        per_game=per_game,
        last=last,
    )
    found = open_source(source, options)
    return found.policy(game_for([found.thing], game))


def open_source(source: str | PathLike[str], options: LoadOptions) -> PolicySource:
    """Read a single agent."""
    [found] = open_sources([source], options)
    return found


def open_sources(names: Sequence[str | PathLike[str]], options: LoadOptions) -> list[PolicySource]:
    """Read the named agents, and apply each option to the agents that can use it, which are called its takers."""
    sources = [PolicySource.open(name, options) for name in names]
    if options.last:
        refusal = "--last (last=True) needs a folder that ttt train saved. Leave the option out for any other agent."
        for index in _takers(sources, _is_run, refusal):
            name = sources[index].thing.name
            sources[index] = replace(sources[index], thing=policy_of(read_last_policy(Path(name)), f"{name} (last)"))
    if whole_number("search", options.search, 0):
        refusal = "--search (search=) needs a run of ttt train --algo alphazero, whose network also values positions."
        for index in _takers(sources, _can_search, refusal):
            run = sources[index].thing
            sources[index] = replace(sources[index], thing=searching_policy_of(run.snapshot, run.name, options.search))
    if options.normalizers:
        for index, model in _normalised_models(sources, options.normalizers).items():
            sources[index] = replace(sources[index], thing=model)
    if options.wrappers:
        takers = _sb3_models(sources, "--wrapper (wrapper=)")
        wrappers = [_read_wrapper(wrapper) for wrapper in options.wrappers]
        for index, wrapper in _shared_out("--wrapper", wrappers, takers, "SB3 models"):
            sources[index] = sources[index].with_options(wrapper=wrapper)
    if options.per_game:
        refusal = "--per-game (per_game=) needs a function that makes a player, as in agent.py:new_player."
        for index in _takers(sources, _can_make_players, refusal):
            sources[index] = sources[index].with_options(per_game=True)
    if options.layouts:
        takers = [index for index, source in enumerate(sources) if source.takes_layout]
        layouts = [_read_layout(layout) for layout in options.layouts]
        own_layouts = [sources[index].own_layout for index in takers]
        for index, layout in _shared_out("--layout", layouts, takers, "agents of your own"):
            given = replace(sources[index].options, layout=layout)
            sources[index] = replace(
                sources[index], options=given if len(layouts) > 1 else given.shared_by(own_layouts)
            )
    return sources


def _takers(sources: list[PolicySource], can_take: Callable[[PolicySource], bool], refusal: str) -> list[int]:
    """The indices of the agents that can use an option. If none can, the option is a mistake, and is refused."""
    takers = [index for index, source in enumerate(sources) if can_take(source)]
    if not takers:
        raise InputError(refusal)
    return takers


def _shared_out(flag: str, values: Sequence[Any], takers: list[int], whom: str) -> Iterator[tuple[int, Any]]:
    """Pair each taker's index with its value. A flag is given once for all its takers, or once for each in order."""
    if len(values) > 1 and len(values) != len(takers):
        for_each = f", or once for each of the {len(takers)} {whom}, in order" if len(takers) > 1 else ""
        raise InputError(f"{flag} is given {len(values)} times.", f"Give the flag once{for_each}.")
    return zip(takers, itertools.cycle(values))


def _is_run(source: PolicySource) -> bool:
    return isinstance(source.thing, SavedPolicy)


def _can_search(source: PolicySource) -> bool:
    return isinstance(source.thing, SavedPolicy) and source.thing.snapshot.has_value


def _can_make_players(source: PolicySource) -> bool:
    """Whether the agent is a user's function or class, and so could be called to make a player for each game."""
    return source.takes_layout and not is_model(source.thing)


def _sb3_models(sources: list[PolicySource], flag: str) -> list[int]:
    refusal = f"{flag} needs a Stable-Baselines3 model. Any other agent prepares its own input."
    return _takers(sources, lambda source: sb3_model_in(source.thing) is not None, refusal)


def _normalised_models(sources: list[PolicySource], normalizers: Sequence[Any]) -> dict[int, Any]:
    """The SB3 models that were trained behind `VecNormalize`, by index, each now holding its statistics."""
    from ttt_agents.loading.vec_normalize import read_normalizer

    models = {index: sources[index].thing for index in _sb3_models(sources, "--normalize (normalize=)")}
    takers = [index for index, model in models.items() if model.needs_statistics]
    if not takers:
        # The last observations that a model saved show whether it needs statistics. If it saved none, it may need them.
        takers = [index for index, model in models.items() if model.may_take_statistics]
    if not takers:
        space = next(iter(models.values())).network.observation_space
        scalings = [read_normalizer(normalizer, space) for normalizer in normalizers]
        if any(scalings):
            cause = "no model here was trained behind VecNormalize and lacks its statistics"
            warnings.warn(f"--normalize (normalize=) is not applied, as {cause}.", stacklevel=1)
        return {}
    shares = _shared_out("--normalize", normalizers, takers, "models that were trained behind VecNormalize")
    if len(normalizers) < len(takers):
        raise InputError(f"{len(takers)} models need statistics.", "Repeat --normalize to give each its own, in order.")
    normalised = {}
    for index, normalizer in shares:
        model = models[index]
        if scaling := read_normalizer(normalizer, model.network.observation_space):
            normalised[index] = replace(model, normalize=scaling)
        else:
            # This VecNormalize scaled only rewards. Drop the raw observations that it recorded, so that they are
            # not taken as a sign that the model needs statistics.
            normalised[index] = replace(model, raw=None)
    return normalised


def _read_wrapper(wrapper: WrapperChoice) -> Any:
    if not isinstance(wrapper, str):
        return wrapper
    if wrapper == "none":
        return None
    if (reference := code_reference(wrapper)) is None:
        raise InputError(f"{wrapper!r} does not name a wrapper.", "Write file.py:function, or none.")
    return import_callable(*reference)


def _read_layout(layout: LayoutChoice) -> LayoutChoice:
    """Import a layout that is given as `file.py:function`. Any other layout is checked, and returned as it is."""
    reference = code_reference(layout) if isinstance(layout, str) else None
    if reference is None:
        return Options(layout=layout).layout  # Options refuses a mistyped layout, even if no agent would have used it
    function: LayoutChoice = import_callable(*reference)
    if not callable(function):
        raise InputError(f"The layout {layout} must be a function of a Position, not {function!r:.40}.")
    return function


def _file_with_move(source: str | PathLike[str]) -> str | None:
    """The file or the module, if `source` names its `move`: as agent.py, or as agent.py:move."""
    name = fspath(source)
    if is_python_file(name) and relocated(Path(name)).is_file():
        return name
    file_or_module, attribute = code_reference(name) or (None, None)
    return file_or_module if attribute == MOVE and not Path(name).exists() else None


def _read_move(file_or_module: str) -> tuple[Any, Any]:
    """Run a file that follows the template, and return its `move` and its `LAYOUT`, or None if it sets none."""
    module = import_code(file_or_module, MOVE)
    if hasattr(module, MOVE):
        return getattr(module, MOVE), getattr(module, "LAYOUT", None)
    cause = f"{file_or_module} has no function named {MOVE}."
    if defined := names_defined_in(module):
        raise InputError(
            f"{cause} The file defines {', '.join(defined)}.",
            f"Rename the function that chooses a cell to {MOVE}, or give its name after a colon, as in "
            f"{file_or_module}:{defined[-1]}.",
        )
    raise InputError(cause, f"Add {MOVE}(board, player), which returns the number of the cell to take.")


def read_source(source: str | PathLike[str], trust: bool = False) -> Any:
    """What `source` stands for: a built-in name, an object in a user's code, a saved policy or an SB3 model."""
    name = fspath(source)
    if isinstance(source, str) and name in NAMES:
        return name
    path = Path(name)
    if not path.exists() and (reference := code_reference(name)):
        return import_callable(*reference)
    if not path.exists() and Path(f"{path}.zip").is_file():  # SB3's own `load` also lets users leave out .zip
        path = Path(f"{path}.zip")
    if not name or not path.exists():
        raise _not_found(name)
    if not path.is_dir():
        refuse_foreign(path)
    if path.is_dir() or path.suffix.lower() == ".safetensors":
        return policy_of(Snapshot.read(policy_file(path)), name)
    from ttt_agents.loading.sb3_zip import read_sb3_zip

    return read_sb3_zip(path, trust)


def _not_found(name: str) -> InputError:
    if name in VARIANTS:
        return InputError(f"{name} is a variant, and not an agent.", f"Write --variant {name} (game= in Python).")
    if not re.fullmatch(r"[\w-]*", name):
        return missing_file(name)
    agents = [*NAMES, f"{name}.py"] if Path(f"{name}.py").is_file() else NAMES
    return InputError(
        f"No built-in player or file is named {name!r}.",
        f"{choices_for(name, agents)}\nOr give your own file, such as agent.py, or a folder that ttt train saved.",
    )
