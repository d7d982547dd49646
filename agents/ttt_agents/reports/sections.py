"""A report's runs, grouped into a section for each game and, within a section, into settings.

A setting is named by its "traits": the config values in which it differs from the section's other settings.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ttt_agents.reports.records import RunRecord, clock_of, one_for_each_seed
from ttt_agents.settings.yaml_text import KeyPath
from ttt_envs.game.game import Game
from ttt_envs.game.seats import SEATS
from ttt_envs.game.variants import VARIANTS

_NAME = ""  # the key for a trait that is only a name, such as a run's label, and is shown without "key="
_LONG_NUMBER = re.compile(r"(?<![\w.])\d+\.\d{7,}(?:e[+-]?\d+)?(?![\w.])")


@dataclass(frozen=True)
class Setting:
    """Runs that differ only in their seed, with one run for each seed."""

    traits: dict[str, str]  # the config values, by dotted key, that set this setting apart from the others
    runs: list[RunRecord]

    @property
    def name(self) -> str:
        return traits_text(self.traits)

    @property
    def nothing_to_prove(self) -> bool:
        return any(run.nothing_to_prove for run in self.runs)


@dataclass(frozen=True)
class Section:
    """The settings of one game."""

    game: Game | None
    settings: list[Setting]

    @property
    def runs(self) -> list[RunRecord]:
        return [run for setting in self.settings for run in setting.runs]

    @property
    def title(self) -> str:
        seats = {run.subject.seat for run in self.runs}
        title = str(self.game or "game not known")
        return f"{title}, {seats.pop()} seat" if len(seats) == 1 and seats <= set(SEATS) else title

    @property
    def nothing_to_prove(self) -> bool:
        return all(setting.nothing_to_prove for setting in self.settings)

    @property
    def clock(self) -> str:
        return clock_of(self.runs)

    @property
    def safety_column(self) -> str:
        """The column that measures how beatable a policy is.

        Losing positions are preferred, because they tell more policies apart. Exploitability serves if some run did not
        log them.
        """
        checked = [run for run in self.runs if run.checks and not run.nothing_to_prove]
        return "losing_positions" if all("losing_positions" in run.last for run in checked) else "exploitability"


def sections_of(groups: Mapping[str, list[RunRecord]]) -> list[Section]:
    """A section for each game. A user's own log names no game, so it joins the other runs if they share one game."""
    games = {runs[0].game for runs in groups.values()} - {None}
    only_game = games.pop() if len(games) == 1 else None
    by_game: dict[Game | None, dict[str, list[RunRecord]]] = {}
    for name, runs in groups.items():
        by_game.setdefault(runs[0].game or only_game, {})[name] = runs
    return [Section(game, _settings(by_game[game])) for game in sorted(by_game, key=_in_order_of_games)]


def _in_order_of_games(game: Game | None) -> tuple[float, ...]:
    return (math.inf,) if game is None else (game.rows, game.cols, game.line, list(VARIANTS).index(game.variant))


def traits_text(traits: Mapping[str, str]) -> str:
    return ", ".join(value if key == _NAME else f"{key}={value}" for key, value in traits.items())


def _settings(groups: Mapping[str, list[RunRecord]]) -> list[Setting]:
    firsts = [runs[0] for runs in groups.values()]
    traits = _differences([run.axes or ({} if _own_name(run) else _flat(run.settings)) for run in firsts])
    traits = [each or {_NAME: _own_name(run) or run.learner} for each, run in zip(traits, firsts, strict=True)]
    # Settings may still look alike, as when two sweeps have the same grid or two runs the same label. Tell them apart
    # by their other config values, by the digests of their files or, failing that, by their folders.
    for tie_breaks in (
        [_flat(run.settings) for run in firsts],
        [run.digests for run in firsts],
        [{"folder": str(run.folder)} for run in firsts],
    ):
        tied = [index for index, each in enumerate(traits) if traits.count(each) > 1]
        for index, more in zip(tied, _differences([tie_breaks[index] for index in tied]), strict=True):
            traits[index] = traits[index] | more
    settings = [
        Setting(each, one_for_each_seed(runs)) for each, runs in zip(_rounded(traits), groups.values(), strict=True)
    ]
    return sorted(settings, key=lambda setting: [_in_natural_order(value) for value in setting.traits.values()])


def _rounded(traits: list[dict[str, str]]) -> list[dict[str, str]]:
    """Round the long numbers in `traits` to four digits, or to as many more as keep different values apart."""
    values = {value for each in traits for value in each.values()}
    for digits in range(4, 17):
        short = {value: _with_digits(value, digits) for value in values}
        if len(set(short.values())) == len(values):
            return [{key: value if key == "folder" else short[value] for key, value in each.items()} for each in traits]
    return traits


def _with_digits(text: str, digits: int) -> str:
    return _LONG_NUMBER.sub(lambda number: f"{float(number[0]):.{digits}g}", text)


def _own_name(run: RunRecord) -> str | None:
    """The name that the user gave a run, by a label or by its folder. A run on a sweep's grid has none."""
    return run.name if not run.axes and (not run.settings or run.settings.get("label")) else None


def _differences(traits: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    """Reduce each set of traits to the keys for which some other set has a different value."""
    return [
        {key: value for key, value in each.items() if any(other.get(key, value) != value for other in traits)}
        for each in traits
    ]


def _flat(settings: Mapping[str, Any]) -> dict[str, str]:
    """Nested settings as text, under the dotted keys that `--set` takes. A list of opponents shows as their names."""
    flat: dict[str, str] = {}
    for path, value in settings_by_path(settings):
        if is_list_of_mappings(value):
            flat[".".join(path)] = "+".join(str(item.get("name")) for item in value)
        elif path[-1] not in ("seed", "label", "name", "format"):
            flat[".".join(path)] = re.sub("['\"]", "", str(value))
    return flat


def settings_by_path(settings: Mapping[str, Any], parent: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each value in nested settings, with its path. A list of mappings comes whole, and then the values inside it."""
    for key, value in settings.items():
        path = (*parent, str(key))
        if isinstance(value, Mapping):
            yield from settings_by_path(value, path)
        else:
            yield path, value
        if is_list_of_mappings(value):
            yield from settings_by_path({str(index): item for index, item in enumerate(value)}, path)


def is_list_of_mappings(value: Any) -> bool:
    """Whether a setting is a list such as `opponents`, with one or more items that have settings of their own."""
    return isinstance(value, list) and bool(value) and all(isinstance(item, Mapping) for item in value)


def as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _in_natural_order(value: str) -> tuple[float, str]:
    number = as_number(value)
    return math.inf if number is None else number, value


def values_of(settings: Sequence[Setting], key: str) -> list[str]:
    """The distinct values of the trait `key`, with numbers in numerical order."""
    return sorted({setting.traits[key] for setting in settings}, key=_in_natural_order)
