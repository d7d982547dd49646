"""Options that several commands share, and what they mean."""

from __future__ import annotations

import atexit
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from typer import Option

if TYPE_CHECKING:
    from ttt_agents.loading.sources import PolicySource
    from ttt_envs.adapters.options import Options
    from ttt_envs.game.game import Game

POLICY_HELP = "A name such as paper or perfect, a run folder, an SB3 .zip, module:callable or file.py:callable."

Variant = Annotated[str | None, Option(help="normal, misere or notakto.")]
Rows = Annotated[int | None, Option(help="Rows of the board; 3 unless given. At most 16 cells in all.")]
Cols = Annotated[int | None, Option(help="Columns of the board; 3 unless given.")]
Line = Annotated[int | None, Option(help="Marks that make a line; 3 unless given.")]
Seed = Annotated[int | None, Option(min=0, help="Makes the policies' random choices repeatable.")]
Fullscreen = Annotated[bool, Option("--fullscreen", help="Fill the screen, as for a projector.")]
Full = Annotated[bool, Option("--full", help="Show every detail.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Moves = Annotated[str | None, Option(help="Cells in the order played, such as 4,0,8.")]
Trust = Annotated[bool, Option("--trust", help="Allow a config or an SB3 .zip to run the code that it names.")]
Sample = Annotated[bool, Option("--sample", help="Play models as they sample, not by their likeliest move.")]
Mask = Annotated[
    bool | None,
    Option(
        "--mask/--no-mask", help="Take illegal moves away. By default only MaskablePPO and torch modules are masked."
    ),
]
Unbatched = Annotated[bool, Option("--unbatched", help="A callable takes one observation at a time.")]
Layouts = Annotated[
    list[str] | None,
    Option(
        "--layout",
        help="How your agent sees a board: planes, channels, signed, digits, one-hot, xo, xo-grid, position, moves, "
        "file.py:function or auto. Add -fixed or -grid as the manual says. Repeat it to give each agent its own.",
    ),
]
Last = Annotated[bool, Option("--last", help="Play a run's policy at the end of training, and not its best.")]
Search = Annotated[int, Option(min=0, help="Play an AlphaZero run with this many simulations a move.")]
Normalize = Annotated[
    list[Path] | None,
    Option(
        help="The statistics that VecNormalize saved, for SB3 models that need them. Repeat it to give each its own."
    ),
]
Wrappers = Annotated[
    list[str] | None,
    Option(
        "--wrapper",
        help="The wrappers that an SB3 model was trained behind, as file.py:function of an environment. "
        "Repeat it to give each model its own, or none.",
    ),
]
PerGame = Annotated[bool, Option("--per-game", help="A callable makes a new player for each game.")]


def agent_options(sample: bool, mask: bool | None, unbatched: bool) -> Options:
    from ttt_envs.adapters.options import Options

    return Options(deterministic=not sample, mask=mask, batched=False if unbatched else None, shows_notes=True)


def open_policies(
    names: Sequence[str | None],
    options: Options,
    trust: bool,
    layouts: list[str] | None,
    normalize: list[Path] | None,
    search: int,
    wrappers: list[str] | None,
    per_game: bool,
    last: bool,
) -> list[PolicySource]:
    """One for each name that was given."""
    from ttt_agents.loading import sources as loading

    sources = [loading.PolicySource.open(name, options, trust) for name in names if name is not None]
    sources = loading.with_search(loading.with_last_policies(sources, last), search)
    sources = loading.with_statistics(sources, normalize or ())
    sources = loading.with_wrappers(sources, wrappers or ())
    sources = loading.with_new_players(sources, per_game)
    choices = [loading.read_layout(layout) for layout in layouts or ()]
    outsiders = [not source.is_ours for source in sources]
    shares = loading.shared_out("--layout", choices, outsiders, "agents that are not runs or built in")
    return [source.with_options(layout=share) for source, share in zip(sources, shares, strict=True)]


def choose_game(
    variant: str | None, rows: int | None, cols: int | None, line: int | None, policies: Iterable[PolicySource] = ()
) -> Game:
    """What the options say, then what a policy knows about itself, then the normal game."""
    from ttt_envs.game.game import Game, as_game

    known = next((policy.game for policy in policies if policy.game), Game())
    return as_game(Game(variant or known.variant, known.rows, known.cols, known.line), rows, cols, line)


def one_variant(*places: str | None) -> str | None:
    """The variant, from the several places in a command where it may be named."""
    from ttt_envs.errors import InputError

    named = [variant for variant in places if variant is not None]
    if len(named) > 1:
        raise InputError("Name the variant once: with --variant, or without it.")
    return named[0] if named else None


def is_a_variant(word: str | Path) -> bool:
    """People type `ttt train misere`. A file or a run of that name comes first."""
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


def say(text: str, file: TextIO | None = None) -> None:
    """Print, keeping users' text from steering the terminal."""
    import ttt_envs.game.console as console  # not at the top, because that loads numpy, which --help can do without

    console.say(text, file)


def print_json(record: dict[str, Any]) -> None:
    from ttt_agents.storage.files import FORMAT

    print(json.dumps({"format": FORMAT} | record, indent=2, allow_nan=False))


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keep standard output clean while users' code runs, even if it writes from C or a subprocess."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
        atexit.register(_give_up_stdout)


def _give_up_stdout() -> None:
    """Runs before the exit handlers of users' code, and before C flushes what it has buffered."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
        os.dup2(2, 1)
