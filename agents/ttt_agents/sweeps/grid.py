"""A sweep's config, and its expansion into one config for each run."""

import hashlib
import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from ttt_agents.settings.fields import Section, Whole
from ttt_agents.settings.raw import Override, RawConfig
from ttt_agents.storage.files import FORMAT, begins_with
from ttt_agents.training.config import ALIASES, Config, Seed
from ttt_agents.training.config_reader import WITHIN_OPPONENTS, read_config
from ttt_envs.errors import InputError

SWEEP = "sweep.yaml"
SWEEP_HEADING = "# The settings of a ttt-envs sweep."
MAX_RUNS = 10_000
_LONGEST_NAME = 80


class SweepSettings(Section):
    format: Whole = FORMAT
    base: dict[str, Any] | None = None
    # Each key of the grid is an axis: either a setting with a list of values, or a name of the user's choice with named
    # sets of settings.
    grid: dict[str, Any] | None = None
    seeds: list[Seed] = Field([0], min_length=1, max_length=MAX_RUNS)
    # In a sweep's folder: the `base`, `grid` and `seeds` of runs that an edit has taken out of the sweep. This is a
    # record of where those runs came from, and they are not trained.
    earlier: list[dict[str, Any]] = Field([])

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_means_range(cls, seeds: Any) -> Any:
        if not str(seeds).isdecimal():
            return seeds
        if len(str(seeds)) > 9 or int(seeds) > MAX_RUNS:
            raise ValueError(f"a sweep is limited to {MAX_RUNS:,} runs")
        return list(range(int(seeds)))

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice")
        return seeds


@dataclass(frozen=True)
class _Choice:
    """One value on an axis of the grid: its label, such as `ppo.entropy=0.1`, and the settings that it changes."""

    label: str
    overrides: list[Override]


def read_sweep(path: Path, overrides: Iterable[Override] = ()) -> RawConfig:
    """The sweep's settings with the overrides applied. An override of a run's setting goes into the section `base`."""
    raw, overrides = RawConfig.of(path), list(overrides)
    raw.use_aliases({f"base.{theirs}": f"base.{ours}" for theirs, ours in ALIASES.items()})
    for key, value, origin in overrides:
        if key.split(".")[0] in SweepSettings.model_fields:
            raw.set(key, value, origin)
        elif key.startswith(WITHIN_OPPONENTS):
            # Keep the key dotted, because the list of opponents may not exist until a run's defaults are filled in.
            raw.data["base"] = {**(raw.validate(SweepSettings).base or {}), key: value}
            raw.origins["base", key] = origin
        else:
            raw.set(f"base.{key}", value, origin)
    axes = _axes(raw)
    varied = {ALIASES.get(key, key) for axis in axes for choice in axis for key, _, _ in choice.overrides}
    for key, _, origin in overrides:
        if ALIASES.get(key, key) in varied:
            raise InputError(f"{origin}: the grid varies {key}. Change the grid instead.")
    return raw


def expand(raw: RawConfig, trust: bool = False) -> dict[Path, Config]:
    """Every run's config, by the path of the run's folder relative to the sweep's folder."""
    sweep = raw.validate(SweepSettings)
    runs = {}
    for choices in itertools.product(*_axes(raw)):
        label, base = _label(choices), raw.part("base")
        config = read_config(base, [each for choice in choices for each in choice.overrides], trust)
        if "seed" in base.data:
            raise InputError(f"{base.origin(('seed',))}: in a sweep, list the seeds under 'seeds'.")
        for seed in sweep.seeds:
            update = {"seed": seed, "label": label[:500] or config.label}
            runs[_run_folder(label, seed)] = config.model_copy(update=update)
    return runs


def earlier_sweeps(folder: Path, raw: RawConfig) -> list[dict[str, Any]]:
    """The settings stored in `folder` that made a run which is still there, and which the sweep `raw` leaves out."""
    stored = RawConfig.of(folder / SWEEP)
    latest = {key: value for key, value in stored.data.items() if key not in ("format", "earlier")}
    described, needed = _run_folders(raw), []
    for settings in [latest, *stored.validate(SweepSettings).earlier]:
        runs = _run_folders(RawConfig.of(settings))
        if any((folder / run).exists() for run in runs - described):
            needed.append(settings)
            described |= runs
    return needed


def axis_names(folder: Path) -> list[list[str]]:
    """The names of the axes of each grid that was swept into `folder`. Empty if no sweep can be read there."""
    with suppress(InputError):
        if begins_with(folder / SWEEP, SWEEP_HEADING):
            sweep = RawConfig.of(folder / SWEEP).validate(SweepSettings)
            earlier = [RawConfig.of(settings).validate(SweepSettings) for settings in sweep.earlier]
            return [list(each.grid or {}) for each in (sweep, *earlier)]
    return []


def choices_in(label: str, grids: Iterable[Sequence[str]]) -> dict[str, str]:
    """The choice on each axis, from the label that `expand` gave a run. `grids` is a result of `axis_names`."""
    # The most axes come first, because a grid with fewer would take the rest of the label for part of a choice.
    for axes in sorted(grids, key=len, reverse=True):
        if found := re.fullmatch(", ".join(f"{re.escape(name)}=(.*?)" for name in axes), label, re.DOTALL):
            return dict(zip(axes, found.groups(), strict=True))
    return {}


def _run_folders(raw: RawConfig) -> set[Path]:
    seeds = raw.validate(SweepSettings).seeds
    return {_run_folder(_label(choices), seed) for choices in itertools.product(*_axes(raw)) for seed in seeds}


def _run_folder(label: str, seed: int) -> Path:
    return Path(_folder_name(label), f"seed-{seed}")


def _label(choices: Iterable[_Choice]) -> str:
    return ", ".join(choice.label for choice in choices)


def _axes(raw: RawConfig) -> list[list[_Choice]]:
    sweep = raw.validate(SweepSettings)
    axes = [_axis(raw, name, values) for name, values in (sweep.grid or {}).items()]
    if (count := math.prod(map(len, axes)) * len(sweep.seeds)) > MAX_RUNS:
        raise InputError(f"{raw.origin(())} makes {count:,} runs. A sweep is limited to {MAX_RUNS:,}.")
    return axes


def _axis(raw: RawConfig, name: str, values: Any) -> list[_Choice]:
    origin = raw.origin(("grid", name))
    if isinstance(values, dict) and all(isinstance(settings, dict | None) for settings in values.values()):
        choices = [
            _Choice(
                f"{name}={label}",
                [(key, value, raw.origin(("grid", name, label, key))) for key, value in (settings or {}).items()],
            )
            for label, settings in values.items()
        ]
    elif isinstance(values, list):
        choices = [_Choice(f"{name}={_spelling(value)}", [(name, value, origin)]) for value in values]
    else:
        choices = []
    if not choices:
        raise InputError(f"{origin}: grid.{name} needs a list of values, or named sets of settings.")
    label, times = Counter(choice.label for choice in choices).most_common(1)[0]
    if times > 1:
        raise InputError(f"{origin}: {label} is listed twice.")
    return choices


def _spelling(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False).replace('"', "")


def _folder_name(label: str) -> str:
    """A folder name for a label, valid on any file system.

    The name depends on the label alone, so values can be added to an axis without moving existing runs. If the label
    had to be altered, a hash is appended to keep the names of different labels apart.
    """
    spelled = label.replace(", ", ",") or "base"
    safe = re.sub(r"[^a-z0-9=,._-]+", "_", spelled.lower()).strip("._")[:_LONGEST_NAME]
    return safe if safe == spelled else f"{safe}-{hashlib.sha256(label.encode()).hexdigest()[:8]}"
