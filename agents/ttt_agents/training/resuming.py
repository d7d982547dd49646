"""Writing a plan into a run's folder. If the folder already holds a run, only a few settings may differ."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ttt_agents.learners.registry import LEARNERS
from ttt_agents.loading.load import MOVE
from ttt_agents.loading.user_code import is_python_file
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs import migrate
from ttt_agents.runs.facts import Facts
from ttt_agents.runs.folder import RunFolder
from ttt_agents.settings.raw import RawConfig
from ttt_agents.storage.files import DamagedFileError, set_aside
from ttt_agents.training.config import USERS_SECTION, Config
from ttt_agents.training.config_reader import validated
from ttt_agents.training.generators import isolated
from ttt_agents.training.plan import Plan, class_name
from ttt_agents.training.trainer import Trainer
from ttt_envs.errors import InputError

_MAY_CHANGE = ("steps", "goal", "checkpoint_seconds")


def store_plan(folder: RunFolder, plan: Plan) -> Plan:
    """Begin a run in `folder`, or prepare the run there to be resumed, and return the plan to train with.

    The caller must hold the folder's lock, from `sole_writer`.
    """
    plan = _with_text_as_trained(folder, plan)
    earlier = folder.checkpoints_settings() or folder.settings()
    asked = plan.config.resolved()
    is_asked_anew = earlier is not None and _has_changed(folder, earlier, plan)
    if earlier is not None and is_asked_anew:
        plan = _with_reproducible_budget(folder, _as_stored(earlier, plan.config), plan)
    has_new_work = earlier is not None and _has_changed(folder, earlier, plan)
    if has_new_work and folder.is_finished:
        _try_restoring(folder, plan)
    folder.reopen(has_new_work, Snapshot.read)
    folder.write_copies(plan.files)
    if not _is_stored(folder, plan):
        folder.write_config(plan.config.to_yaml())
    _store_facts(folder, plan, asked, is_asked_anew)
    return plan


def begin_again(folder: RunFolder, plan: Plan) -> None:
    """Set aside the files of a run that cannot be resumed, and begin anew. A run with other settings is refused."""
    if folder.has_our_config:
        _has_changed(folder, RawConfig.of(folder.config), plan)  # raises if the folder holds a different run
    folder.clear()
    store_plan(folder, plan)


def with_kept_symmetries(configs: Mapping[Path, Config]) -> dict[Path, Config]:
    """The configs, by their runs' folders, with the stored `symmetries` in place of a user's learner's default.

    Stored runs may have begun under another default. A sweep's new runs follow its stored ones, to stay comparable.
    """
    undecided = [
        folder
        for folder, config in configs.items()
        if config.algo not in LEARNERS and "symmetries" not in config.model_fields_set
    ]
    if not any(migrate.began_with_symmetries(RunFolder(folder)) for folder in undecided):
        return dict(configs)
    return {**configs, **{folder: configs[folder].model_copy(update={"symmetries": True}) for folder in undecided}}


def _with_text_as_trained(folder: RunFolder, plan: Plan) -> Plan:
    """The plan with the learner's settings of the folder's checkpoint, if those are the plan's own, but as text.

    The text 'false' is true, so the run goes on exactly only if its learner is given that text again.
    """
    config = plan.config
    stored = None if config.algo in LEARNERS else folder.checkpoints_settings()
    if stored is None or class_name(stored.data["algo"]) != class_name(config.algo):
        return plan
    trained = validated(stored, config.learner_class)
    was, wanted = trained.resolved()[USERS_SECTION], config.resolved()[USERS_SECTION]
    if was == wanted or not migrate.is_same_but_for_text(was, wanted):
        return plan
    warnings.warn(
        f"{folder.path} was begun with text for some of its learner's values, and keeps it: {was}. To train with "
        f"{wanted}, choose another --out.",
        stacklevel=1,
    )
    return replace(plan, config=config.with_users_learner(config.learner_class, trained.learner or {}))


def _try_restoring(folder: RunFolder, plan: Plan) -> None:
    """Raise if a user's learner cannot be restored, while the finished run still has its score and last policy."""
    config = plan.config
    if config.algo not in LEARNERS and folder.checkpoint.exists():
        learner = config.learner_class
        with isolated(config.seed, config.threads):
            Trainer(plan, learner, folder)


def _store_facts(folder: RunFolder, plan: Plan, asked: dict[str, Any], is_asked_anew: bool) -> None:
    """Write `run.json` with the `asked` settings. A finished run's is kept, unless other settings are asked for."""
    try:
        stored = Facts.read(folder.facts) if folder.facts.exists() else None
    except DamagedFileError:
        set_aside(folder.facts)
        stored = None
    if stored and folder.is_finished and not is_asked_anew:
        return
    if folder.checkpoint.exists():
        code = folder.read_checkpoint()[1]["code"]
    else:
        code = folder.read_facts().code if folder.is_finished else plan.code_after([])
    folder.write_facts(Facts.of(asked, folder.digests_of_copies(), code))


def _with_reproducible_budget(folder: RunFolder, stored: dict[str, Any], plan: Plan) -> Plan:
    """The plan with a budget under which the stored config still reproduces the run.

    A budget below the steps already taken is refused. A run that has reached its goal keeps its old budget.
    """
    config = plan.config
    taken = folder.read_checkpoint()[1]["steps"] if folder.checkpoint.exists() else 0
    if config.steps < min(taken, stored["steps"]):
        raise InputError(
            f"{folder.path} has already taken {taken:,} steps, so it cannot go on with a budget of {config.steps:,}.",
            "Give at least as many --steps, or train into another --out.",
        )
    if config.goal == stored["goal"] and folder.has_reached_its_goal:
        # The goal may have been met at the extra check that is made when a budget runs out. A run with the new budget
        # would not make that check, and so could end with another policy.
        unchanged = {key: stored[key] for key in _MAY_CHANGE}
        return replace(plan, config=config.model_copy(update=unchanged))
    return plan


def _is_stored(folder: RunFolder, plan: Plan) -> bool:
    """Whether the folder's config file already holds the plan's settings. An unreadable file is set aside."""
    try:
        return folder.has_our_config and _as_stored(RawConfig.of(folder.config), plan.config) == plan.config.resolved()
    except InputError:
        set_aside(folder.config)
        return False


def _has_changed(folder: RunFolder, earlier: RawConfig, plan: Plan) -> bool:
    """Whether the plan differs from the `earlier` settings. A difference outside `_MAY_CHANGE` raises an error."""
    stored, wanted = _without_code_paths(_as_stored(earlier, plan.config)), _without_code_paths(plan.config.resolved())
    changes = list(_differences(stored, wanted))
    changes += [(name, "another file", "this one") for name in folder.differing_copies(plan.files)]
    for key, was, now in changes:
        if key not in _MAY_CHANGE:
            raise InputError(
                f"{folder.path} was begun with {key} = {was}, not {now}.",
                f"A resumed run may change only these settings: {', '.join(_MAY_CHANGE)}. To change {key}, begin a new "
                f"run with another --out.{folder.advice_on_config}",
            )
    return bool(changes)


def _as_stored(raw: RawConfig, current: Config) -> dict[str, Any]:
    """Stored settings, with today's defaults for any setting that an earlier release did not have."""
    algo = str(raw.data.get("algo", "ppo"))
    if class_name(algo) != class_name(current.algo):
        return {"algo": algo}
    return validated(raw, None if algo in LEARNERS else current.learner_class).resolved()


def _without_code_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with each `file.py:name` cut to `name`, so that moving a file of code is no change of config."""
    opponents = [
        each | {key: _without_code_path(each[key]) for key in ("name", "layout", "wrapper") if key in each}
        for each in settings.get("opponents", ())
    ]
    return settings | {"algo": class_name(settings["algo"]), "opponents": opponents}


def _without_code_path(reference: str) -> str:
    return MOVE if is_python_file(reference) else class_name(reference)


def _differences(old: dict[str, Any], new: dict[str, Any], section: str = "") -> Iterator[tuple[str, Any, Any]]:
    for key, was in old.items():
        now = new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _differences(was, now, f"{key}.")
        elif was != now:
            yield section + key, was, now
