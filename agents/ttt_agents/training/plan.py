"""A config with everything that it names read and checked, before any folder is made."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ttt_agents.learners.registry import LEARNERS
from ttt_agents.loading.options import LoadOptions
from ttt_agents.loading.sources import open_source
from ttt_agents.loading.user_code import code_reference
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs.folder import RunFolder, policy_file
from ttt_agents.storage.files import read_bytes
from ttt_agents.storage.tensors import Tensors, under_prefix, with_prefix
from ttt_agents.training.config import MOVING_OPPONENTS, Config, OpponentSettings
from ttt_envs.adapters.agents import warn_of_assumptions
from ttt_envs.errors import InputError
from ttt_envs.policies.protocol import GamePolicy

_INIT = "init.safetensors"
_LEFT_BEHIND = ("optimiser/", "replay/", "hard_replay/")  # of our learners' state, by a run that starts from it


@dataclass(frozen=True)
class Plan:
    """`config` is as the run stores it: it names the copies in `files`, so that the run needs no other folder."""

    config: Config
    files: dict[str, bytes]
    opponents: dict[int, GamePolicy]  # by place in the config; all but those that follow the learner
    start: Snapshot | None  # with the earlier learner's state among its tensors, under "learner/"
    trust: bool

    @classmethod
    def of(cls, config: Config, trust: bool = False) -> Self:
        files: dict[str, bytes] = {}
        opponents = {
            index: _opponent(config, settings, trust)
            for index, settings in enumerate(config.opponents)
            if settings.name not in MOVING_OPPONENTS
        }
        stored = [_with_copies(settings, f"opponent-{index}", files) for index, settings in enumerate(config.opponents)]
        start = None if config.init is None else _start(config, Path(config.init))
        if start is not None:
            files[_INIT] = start.to_bytes()
        config = config.model_copy(update={"opponents": stored, "init": start and _INIT})
        return cls(config, files, opponents, start, trust or bool(config.code))

    def with_seed(self, seed: int) -> Self:
        return replace(self, config=self.config.model_copy(update={"seed": seed}))


def class_name(algo: str) -> str:
    """A learner's name without the place of its code, which may move."""
    return algo.rpartition(":")[2]


def _opponent(config: Config, settings: OpponentSettings, trust: bool) -> GamePolicy:
    options = LoadOptions(
        deterministic=not settings.sample,
        mask=settings.mask,
        batched=settings.batched,
        trust=trust,
        layouts=[settings.layout],
        normalizers=[Path(settings.normalize)] if settings.normalize else [],
        wrappers=[] if settings.wrapper is None else [settings.wrapper],
        search=settings.search or 0,
        per_game=bool(settings.per_game),
        shows_notes=True,
    )
    source = open_source(settings.name, options)
    if source.game not in (None, config.game):
        raise InputError(f"The opponent {settings.name} plays {source.game}, not {config.game}. Choose another.")
    return warn_of_assumptions(source.policy(config.game))


def _with_copies(settings: OpponentSettings, stem: str, files: dict[str, bytes]) -> OpponentSettings:
    """Code stays where it is, beside whatever it imports or reads."""
    update: dict[str, Any] = {}
    if not settings.is_named and not code_reference(settings.name):
        path = policy_file(Path(settings.name))
        update["name"] = stem + (".safetensors" if path.suffix.lower() == ".safetensors" else ".zip")
        files[update["name"]] = read_bytes(path)
    if settings.normalize:
        update["normalize"] = f"{stem}.pkl"
        files[update["normalize"]] = read_bytes(Path(settings.normalize))
    return settings.model_copy(update=update)


def _start(config: Config, path: Path) -> Snapshot:
    policy = Snapshot.read(policy_file(path))
    if (policy.game.rows, policy.game.cols) != (config.rows, config.cols):
        raise InputError(f"init: {path} plays {policy.game}, whose board is not that of {config.game}.")
    start = Snapshot(policy.game, policy.architecture, policy.tensors | with_prefix("learner", _state(config, path)))
    needed = {"symmetries": config.symmetries}
    if config.algo in LEARNERS:
        needed |= config.learner_settings.architecture()
    elif not under_prefix("learner", start.tensors):
        raise InputError(f"init: {path} is no run of {class_name(config.algo)} with a checkpoint, so it has no state.")
    for key, value in needed.items():
        if (found := policy.architecture.get(key)) != value:
            setting = key if key == "symmetries" else f"{config.algo}.{key}"
            advice = "Choose the algo that made it" if key == "kind" else f"Set {setting} to {found}"
            raise InputError(f"init: the policy in {path} has {key} = {found}, not {value}. {advice}.")
    return start


def _state(config: Config, path: Path) -> Tensors:
    """The earlier learner's state, if it was the same learner."""
    if not RunFolder(path).checkpoint.is_file():
        return {}
    tensors, metadata = RunFolder(path).read_checkpoint()
    if class_name(metadata["config"]["algo"]) != class_name(config.algo):
        return {}
    left_behind = _LEFT_BEHIND if config.algo in LEARNERS else ()
    return {name: each for name, each in under_prefix("learner", tensors).items() if not name.startswith(left_behind)}
