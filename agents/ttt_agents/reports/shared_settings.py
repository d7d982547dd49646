"""The settings that all of a section's runs share.

A row's name holds only what differs. Yet a shared setting, and above all an aid such as exploring starts, can hide the
difference that a study looks for, so the report states these too.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ttt_agents.learners.rewards import TRUE_REWARDS
from ttt_agents.reports.sections import Section, is_list_of_mappings, settings_by_path

_AIDS = ("exploring_starts", "symmetries", "init")  # the settings that help a learner, whichever it is
_STATED_ELSEWHERE = ("format", "label", "seed", "variant", "rows", "cols", "line")


def shared_aids(section: Section) -> str:
    """A sentence on the aids that the runs share, or "" if they share none."""
    return _sentence("Aids", section, _aids(section))


def other_shared_settings(section: Section) -> str:
    """A sentence on all else that the runs share, or "" if there is nothing."""
    stated = [*_aids(section), *_STATED_ELSEWHERE]
    return _sentence("Settings", section, [key for key in _keys(section) if key not in stated])


def _aids(section: Section) -> list[str]:
    """The keys of the aids. The game's own rewards are no aid."""
    is_shaped = any(run.settings.get("rewards") not in (None, TRUE_REWARDS.model_dump()) for run in section.runs)
    return [*_AIDS, "rewards"] if is_shaped else list(_AIDS)


def _keys(section: Section) -> list[str]:
    return next((list(run.settings) for run in section.runs if run.settings), [])


def _sentence(subject: str, section: Section, keys: Sequence[str]) -> str:
    configs = [run.settings for run in section.runs if run.settings]
    if not configs:
        return ""
    shared = list(_in_common([{key: config.get(key) for key in keys} for config in configs]))
    whose = "all these runs" if len(configs) == len(section.runs) else "the runs that ttt trained"
    return f"{subject} shared by {whose}: {', '.join(shared)}." if shared else ""


def _in_common(configs: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Each setting in which all the configs agree, as `--set` would take it."""
    by_path = [dict(settings_by_path(config)) for config in configs]
    uneven_lists: list[tuple[str, ...]] = []  # their lengths differ between configs, so their items are not compared
    for path, first in by_path[0].items():
        values: list[Any] = [each.get(path) for each in by_path]
        if first in (None, []) or any(path[: len(uneven)] == uneven for uneven in uneven_lists):
            continue
        if is_list_of_mappings(first):
            if not all(is_list_of_mappings(value) and len(value) == len(first) for value in values):
                uneven_lists.append(path)
        elif all(value == first for value in values):
            yield f"{'.'.join(path)}={str(first).lower() if isinstance(first, bool) else first}"
