"""From what a user wrote to a `Config`: overrides, defaults, paths, and whether the code it names may run."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ttt_agents.learners.base import Learner
from ttt_agents.learners.registry import LEARNERS, as_learner, find_learner, reference_to, section_of
from ttt_agents.loading.user_code import code_reference, file_or_module_of, is_python_file, relocated
from ttt_agents.settings.raw import Override, RawConfig
from ttt_agents.settings.yaml_text import KeyPath
from ttt_agents.training.config import (
    ALIASES,
    MOVING_OPPONENTS,
    USERS_SECTION,
    Config,
    FullConfig,
    OpponentSettings,
    Subject,
)
from ttt_envs.errors import InputError, choices_for
from ttt_envs.game.game import Game
from ttt_envs.policies.named import NAMES, default_opponent

WITHIN_OPPONENTS = "opponents."


def default_opponents(game: Game) -> list[dict[str, Any]]:
    return [
        {"name": "adversary", "weight": 8},
        {"name": "self", "weight": 1, "noise": 0.2},
        {"name": default_opponent(game), "weight": 1},
    ]


def read_config(
    raw: RawConfig, overrides: Iterable[Override] = (), trust: bool = False, learner: type[Learner] | None = None
) -> Config:
    """Validate `raw` with `overrides` applied. The paths of the files that the config names are made absolute.

    `learner`, if given, replaces the config's `algo`. Any other code that the config names is allowed only with
    `trust`, or if the user named that code on the command line.
    """
    raw.use_aliases(ALIASES)
    # Keys such as opponents.0.noise are applied last, because they may refer to the default list of opponents.
    dotted = [key for key in raw.data if key.startswith(WITHIN_OPPONENTS)]
    within_opponents = [(key, raw.data.pop(key), raw.origin((key,))) for key in dotted]
    for override in overrides:
        if override[0].startswith(WITHIN_OPPONENTS):
            within_opponents.append(override)
        else:
            raw.set(*override)
    if learner is not None:
        raw.set("algo", reference_to(as_learner(learner)), "The argument learner")
    elif (algo := _subject(raw).algo) not in LEARNERS:
        raw.data["algo"] = _trusted_code(raw, ("algo",), algo, trust)
        learner = find_learner(raw.data["algo"])
    config = validated(raw, learner, within_opponents)
    opponents = [_located(raw, index, opponent, trust) for index, opponent in enumerate(config.opponents)]
    init = config.init and _existing(raw, ("init",), config.init, "Give a folder that ttt train saved.")
    return config.model_copy(update={"opponents": opponents, "init": init})


def validated(raw: RawConfig, users_learner: type[Learner] | None, within_opponents: Iterable[Override] = ()) -> Config:
    """The config as written, with defaults filled in. Unlike `read_config`, this runs no code and looks for no file."""
    subject = _subject(raw)
    built_in = LEARNERS.get(subject.algo)
    both_seats = built_in.both_seats if built_in else bool(users_learner and users_learner.both_seats)
    raw.data.setdefault("opponents", [] if both_seats else default_opponents(subject.game))
    if both_seats:
        raw.data.setdefault("exploring_starts", 0)
    _spell_out_opponents(raw)
    within_opponents = list(within_opponents)
    if both_seats and (raw.data["opponents"] or within_opponents):
        where = within_opponents[0][2] if within_opponents else raw.origin(("opponents",))
        raise InputError(
            f"{where}: {subject.algo} learns by playing both seats itself, so it takes no opponents. "
            "Leave them out, or choose another algo."
        )
    for override in within_opponents:
        raw.set(*override)
        _spell_out_opponents(raw)
    if not both_seats and not raw.data["opponents"]:
        raise InputError(f"{raw.heading(('opponents',))}: {subject.algo} needs at least one opponent.")
    _convert_exploration_fraction(raw)
    config = raw.validate(FullConfig)
    if built_in or users_learner is None:
        return config
    settings = raw.part(USERS_SECTION).validate_as_typed(section_of(users_learner))
    return config.with_users_learner(users_learner, dict(settings))


def _subject(raw: RawConfig) -> Subject:
    given = {key: raw.data[key] for key in Subject.model_fields if key in raw.data}
    # A board that cannot exist is a fault of these settings together, so its error names wherever they were given.
    board_origins = dict.fromkeys(raw.origin((key,)) for key in ("rows", "cols", "line") if key in given)
    origins = {(key,): raw.origin((key,)) for key in given} | {(): " and ".join(board_origins) or raw.origin(())}
    return RawConfig(given, raw.origins | origins).validate(Subject)


def _spell_out_opponents(raw: RawConfig) -> None:
    """Expand the short forms of `opponents`: a bare name becomes `{name: ...}`, and one opponent becomes a list."""
    given = raw.data["opponents"]
    listed = given if isinstance(given, list) else [given]
    raw.data["opponents"] = [{"name": each} if isinstance(each, str) else each for each in listed]


def _convert_exploration_fraction(raw: RawConfig) -> None:
    """Convert SB3's `exploration_fraction`, a share of the budget, to `dqn.exploration_steps`.

    A number of steps is stored so that the schedule stays the same when a run is resumed with a larger budget.
    """
    section = raw.data.get("dqn")
    if isinstance(section, dict) and "exploration_fraction" in section:
        origin = raw.origin(("dqn", "exploration_fraction"))
        fraction = section.pop("exploration_fraction")
        steps = raw.data.get("steps", Config.model_fields["steps"].default)
        with suppress(TypeError, ValueError, OverflowError):
            if 0 < float(fraction) <= 1:
                raw.set("dqn.exploration_steps", max(1, round(float(fraction) * float(steps))), origin)
                return
        raise InputError(f"{origin}: dqn.exploration_fraction is a share of steps, above 0 and up to 1.")


def _located(raw: RawConfig, index: int, opponent: OpponentSettings, trust: bool) -> OpponentSettings:
    """The opponent's settings with every path made absolute. Missing files and untrusted code are refused."""
    path_of_opponent, update = ("opponents", str(index)), {}
    if not opponent.is_named and file_or_module_of(opponent.name):
        update["name"] = _trusted_code(raw, (*path_of_opponent, "name"), opponent.name, trust)
    elif not opponent.is_named:
        advice = choices_for(opponent.name, (*NAMES, *MOVING_OPPONENTS))
        update["name"] = _existing(
            raw, (*path_of_opponent, "name"), opponent.name, f"{advice} Or give a run folder, a .zip or a .py file."
        )
    for key, value in (("layout", opponent.layout), ("wrapper", opponent.wrapper)):
        if value and code_reference(value):
            update[key] = _trusted_code(raw, (*path_of_opponent, key), value, trust)
    if opponent.normalize:
        update["normalize"] = _existing(raw, (*path_of_opponent, "normalize"), opponent.normalize, "Check the path.")
    return opponent.model_copy(update=update)


def _trusted_code(raw: RawConfig, key: KeyPath, reference: str, trust: bool) -> str:
    """The reference with its file's path made absolute, provided that the user has allowed the code to run."""
    if not trust and not raw.is_from_command_line(key):
        raise InputError(
            f"{raw.origin(key)}: {reference} is code, which a config may run only if you trust its author. "
            "If you do, add --trust (trust=True in Python)."
        )
    file_or_module = file_or_module_of(reference) or ""
    if not is_python_file(file_or_module) or relocated(Path(file_or_module)) != Path(file_or_module):
        return reference
    file = _existing(raw, key, file_or_module, "Check the file's name and its folder.")
    return file + reference.removeprefix(file_or_module)


def _existing(raw: RawConfig, key: KeyPath, name: str, advice: str) -> str:
    """The absolute path of the file or folder `name`, which may leave out `.zip`.

    A name from a config file is sought beside that file first, and a name from the command line in the current
    folder first. The other of the two folders is tried next.
    """
    folders = (Path(), raw.folder) if raw.is_from_command_line(key) else (raw.folder, Path())
    for path in (folder / each for each in (name, f"{name}.zip") for folder in folders):
        with suppress(OSError, ValueError):  # raised for a name that no file could have, such as a very long one
            if name and path.exists():
                return str(path.resolve())
    raise InputError(f"{raw.origin(key)}: there is no {name!r:.200}. {advice}")
