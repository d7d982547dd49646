"""The flags that several commands share. Each is declared here, once.

A single flag is a type, as in `seed: options.Seed`. Flags that always go together reach a command as one record:
see `with_flag_groups`.
"""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ttt_agents.loading.options import LoadOptions

if TYPE_CHECKING:
    from ttt_agents.loading.load import PolicySource
    from ttt_envs.game.game import Game

POLICY_HELP = (
    "Give your own file, as agent.py or agent.py:function; a built-in player, such as paper, perfect or random; "
    "a folder that ttt train saved; a .zip from Stable Baselines3 (SB3); or module:function."
)

Variant = Annotated[str | None, Option(metavar="NAME", help="The rules: normal, misere or notakto.")]
Seed = Annotated[int | None, Option(metavar="N", min=0, help="Any whole number. The same seed gives the same games.")]
Fullscreen = Annotated[bool, Option("--fullscreen", help="Fill the screen, as for a projector.")]
Full = Annotated[bool, Option("--full", help="Show every detail.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Moves = Annotated[str | None, Option(metavar="CELLS", help="The cells in the order played, such as 4,0,8.")]
Trust = Annotated[bool, Option("--trust", help="Let a file of settings or an SB3 .zip run the code that it names.")]


@dataclass(frozen=True)
class BoardSize:
    """The flags that choose a board. A field is None if its flag was not given."""

    rows: Annotated[
        int | None, Option(metavar="N", help="The board's rows; by default 3. A board has at most 16 cells.")
    ] = None
    cols: Annotated[int | None, Option(metavar="N", help="The board's columns; by default 3.")] = None
    line: Annotated[int | None, Option(metavar="N", help="How many marks make a line; by default 3.")] = None


def _load_options(
    layout: Annotated[
        list[str] | None,
        Option(
            metavar="LAYOUT",
            help="The form in which your agent reads a board; by default its file's LAYOUT. Give file.py:function, "
            "auto to try every layout, or a name: xo, xo-grid, xo-string, position, moves, pettingzoo, planes, "
            "channels, one-hot, signed or digits. The last five may end in -fixed, and the last two also in -grid or "
            "-fixed-grid. Repeat the flag to give each agent its own.",
        ),
    ] = None,
    last: Annotated[
        bool, Option("--last", help="Use the policy with which a training run ended, and not its best.")
    ] = False,
    search: Annotated[
        int, Option(metavar="N", min=0, help="Let an AlphaZero agent search, with N simulations a move.")
    ] = 0,
    normalize: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="The statistics that VecNormalize saved, for SB3 models that need them. "
            "Repeat the flag to give each model its own.",
        ),
    ] = None,
    wrapper: Annotated[
        list[str] | None,
        Option(
            metavar="CODE",
            help="The wrappers that an SB3 model was trained behind, as file.py:function of an environment. "
            "Repeat the flag to give each model its own, or none.",
        ),
    ] = None,
    per_game: Annotated[
        bool, Option("--per-game", help="Call your function before each game, to make a new player.")
    ] = False,
    sample: Annotated[
        bool, Option("--sample", help="Let a model draw each move by its probabilities, and not take the likeliest.")
    ] = False,
    mask: Annotated[
        bool | None,
        Option(
            "--mask/--no-mask",
            help="Keep a model from choosing a taken cell. By default only MaskablePPO and torch modules are masked.",
        ),
    ] = None,
    unbatched: Annotated[
        bool, Option("--unbatched", help="Give your function one observation at a time, and not a batch.")
    ] = False,
    trust: Trust = False,
) -> LoadOptions:
    """The flags that say how to load agents, and the record that they fill in."""
    return LoadOptions(
        deterministic=not sample,
        mask=mask,
        batched=False if unbatched else None,
        trust=trust,
        layouts=layout or (),
        normalizers=normalize or (),
        wrappers=wrapper or (),
        search=search,
        per_game=per_game,
        last=last,
        shows_notes=True,
    )


# For each kind of record, the callable that builds one. The parameters of that callable are the record's flags.
_FLAG_GROUPS: dict[type, Callable[..., object]] = {LoadOptions: _load_options, BoardSize: BoardSize}


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a `LoadOptions` or a `BoardSize` as one keyword-only parameter.

    Typer makes one flag from each parameter of a function. So the function returned here lists every flag of the
    record as a parameter of its own, and gathers their values into the record before it calls `command`.
    """
    parameters: list[inspect.Parameter] = []
    builders: dict[str, Callable[..., object]] = {}
    for parameter in inspect.signature(command, eval_str=True).parameters.values():
        if isinstance(parameter.annotation, type) and parameter.annotation in _FLAG_GROUPS:
            builders[parameter.name] = _FLAG_GROUPS[parameter.annotation]
            flags = inspect.signature(builders[parameter.name]).parameters.values()
            parameters += [flag.replace(kind=parameter.kind) for flag in flags]
        else:
            parameters.append(parameter)

    @wraps(command)
    def with_separate_flags(**values: Any) -> None:
        for name, build in builders.items():
            values[name] = build(**{flag: values.pop(flag) for flag in inspect.signature(build).parameters})
        command(**values)

    with_separate_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_separate_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_separate_flags


def choose_game(variant: str | None, size: BoardSize, policies: Iterable["PolicySource"] = ()) -> "Game":
    """The game that the flags name. What they leave out comes from a policy's own game, or else the normal game."""
    from ttt_envs.adapters.as_policy import game_for, recorded_game
    from ttt_envs.game.game import Game, as_game

    agents = [policy.thing for policy in policies]
    known = next(filter(None, map(recorded_game, agents)), Game()) if variant else game_for(agents, None)
    return as_game(Game(variant or known.variant, known.rows, known.cols, known.line), size.rows, size.cols, size.line)


def one_variant(*places: str | None) -> str | None:
    """The variant that was named, either by `--variant` or as an argument. Naming it twice is an error."""
    from ttt_envs.errors import InputError

    named = [variant for variant in places if variant is not None]
    if len(named) > 1:
        raise InputError("Name the variant once: with --variant, or without it.")
    return named[0] if named else None


def is_a_variant(word: str | Path) -> bool:
    """Whether an argument names a variant, as in `ttt train misere`. A file or a run of that name takes priority."""
    from ttt_agents.runs.folder import RunFolder
    from ttt_envs.errors import InputError
    from ttt_envs.game.variants import variant_name

    try:
        return bool(variant_name(word)) and not (Path(word).is_file() or RunFolder(Path(word)).has_our_config)
    except InputError:
        return False


def parse_moves(text: str) -> list[int]:
    from ttt_envs.errors import InputError

    words = re.findall(r"[^\s,\[\]]+", text)
    if not all(re.fullmatch(r"-?[0-9]{1,9}", word) for word in words):
        raise InputError(f"--moves takes cells separated by commas, such as 4,0,8, not {text!r}.")
    return [int(word) for word in words]
