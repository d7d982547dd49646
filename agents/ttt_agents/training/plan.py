"""Loading a config's opponents and `init` before a run's folder is made, so that a bad config leaves nothing."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ttt_agents.learners.registry import LEARNERS
from ttt_agents.loading.foreign_files import refuse_foreign
from ttt_agents.loading.load import open_source
from ttt_agents.loading.options import LoadOptions
from ttt_agents.loading.user_code import file_or_module_of
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs.folder import RunFolder, policy_file
from ttt_agents.storage.files import DamagedFileError, read_bytes
from ttt_agents.storage.tensors import Tensors, under_prefix, with_prefix
from ttt_agents.training.code_digest import code_digest
from ttt_agents.training.config import MOVING_OPPONENTS, Config, OpponentSettings
from ttt_envs.adapters.as_policy import warn_of_assumptions
from ttt_envs.errors import InputError
from ttt_envs.policies.protocol import GamePolicy

_INIT = "init.safetensors"
# The parts of a built-in learner's state that a new run does not inherit through `init`.
_LEFT_BEHIND = ("optimiser/", "replay/", "hard_replay/")


@dataclass(frozen=True)
class Plan:
    """Everything that a run needs in order to begin.

    :param config: the config as the run stores it, in which file names refer to the copies in `files`
    :param files: copies of the opponents' files and of `init`, by name, so that the run depends on no other folder
    :param opponents: the fixed opponents, which are all but `self` and the adversary, by index in the config
    :param start: the policy that `init` names. The earlier learner's state is among its tensors, under "learner/"
    :param trust: whether resuming the run will need `--trust`
    :param code_digest: the digest of the user's code as it is now, or None if the config names none
    """

    config: Config
    files: dict[str, bytes]
    opponents: dict[int, GamePolicy]
    start: Snapshot | None
    trust: bool
    code_digest: str | None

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
        config = config.model_copy(update={"opponents": stored, "init": None if start is None else _INIT})
        return cls(config, files, opponents, start, trust or bool(config.code), code_digest(config))

    def code_after(self, earlier: list[str]) -> list[str]:
        """The versions of the code that have trained a run, once this plan has trained it after the `earlier` ones."""
        return earlier if self.code_digest is None or self.code_digest in earlier[-1:] else [*earlier, self.code_digest]

    def with_seed(self, seed: int) -> Self:
        return replace(self, config=self.config.model_copy(update={"seed": seed}))


def class_name(algo: str) -> str:
    """The `Name` of `file.py:Name`, or a built-in name unchanged. Runs compare only this, since files may move."""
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
    if isinstance(source.thing, GamePolicy) and source.thing.game != config.game:
        raise InputError(
            f"The opponent {settings.name} plays {source.thing.game}, not {config.game}. Choose another opponent."
        )
    return warn_of_assumptions(source.policy(config.game))


def _with_copies(settings: OpponentSettings, stem: str, files: dict[str, bytes]) -> OpponentSettings:
    """Add copies of an opponent's files to `files`, and return settings that name the copies.

    Code is not copied, because it may import modules or read data from its own folder.
    """
    update: dict[str, Any] = {}
    if not settings.is_named and not file_or_module_of(settings.name):
        path = policy_file(Path(settings.name))
        update["name"] = stem + (".safetensors" if path.suffix.lower() == ".safetensors" else ".zip")
        files[update["name"]] = read_bytes(path)
    if settings.normalize:
        update["normalize"] = f"{stem}.pkl"
        files[update["normalize"]] = read_bytes(Path(settings.normalize))
    return settings.model_copy(update=update)


def _start(config: Config, path: Path) -> Snapshot:
    """The policy that `init` names, with its learner's state. It must fit the new run's board and network."""
    policy = _earlier_policy(path)
    if (policy.game.rows, policy.game.cols) != (config.rows, config.cols):
        raise InputError(
            f"init: {path} plays {policy.game}, whose board is not that of {config.game}.",
            "Give a run on the same board.",
        )
    start = Snapshot(policy.game, policy.architecture, policy.tensors | with_prefix("learner", _state(config, path)))
    needed = {"symmetries": config.symmetries}
    if config.algo in LEARNERS:
        needed |= config.learner_settings.architecture()
    elif not under_prefix("learner", start.tensors):
        raise InputError(
            f"init: {path} holds no checkpoint of {class_name(config.algo)}, so there is no state to start from.",
            "Give the folder of a run of the same learner.",
        )
    for key, value in needed.items():
        if (found := policy.architecture.get(key)) != value:
            setting = key if key == "symmetries" else f"{config.algo}.{key}"
            advice = "Choose the algo that trained that policy" if key == "kind" else f"Set {setting} to {found}"
            raise InputError(f"init: the policy in {path} has {key} = {found}, not {value}. {advice}.")
    return start


def _earlier_policy(path: Path) -> Snapshot:
    """Read the policy that `init` names. A file of another kind may be sound, so it is never called damaged."""
    try:
        return Snapshot.read(policy_file(path))
    except DamagedFileError:
        if path.is_dir():
            raise
        if path.suffix.lower() == ".safetensors":
            refuse_foreign(path)
            raise
        raise InputError(
            f"init: {path} is not a run of ttt train, and the learners cannot start from an SB3 model or another "
            "library's weights.",
            "Give a run folder. To train an SB3 model further, use SB3's own load and learn.",
        ) from None


def _state(config: Config, path: Path) -> Tensors:
    """The learner's state from the checkpoint of the run at `path`. Empty if that run used another learner."""
    if not RunFolder(path).checkpoint.is_file():
        return {}
    tensors, metadata = RunFolder(path).read_checkpoint()
    if class_name(metadata["config"]["algo"]) != class_name(config.algo):
        return {}
    left_behind = _LEFT_BEHIND if config.algo in LEARNERS else ()
    return {name: each for name, each in under_prefix("learner", tensors).items() if not name.startswith(left_behind)}
