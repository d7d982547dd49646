"""The policy with which a run's training ended."""

import math
import re
from pathlib import Path

from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.runs.folder import RunFolder
from ttt_agents.storage.tensors import Tensors, under_prefix
from ttt_envs.errors import InputError

# For each built-in learner, the names in its checkpoint of the layers that lead from a board to the scores.
_LAYERS = {
    "ppo": r"network/(mlp_extractor\.policy_net\.\d+|action_net)",
    "dqn": r"network/q_net\.q_net\.\d+",
    "alphazero": r"network/\d+",
}


def read_last_policy(path: Path) -> Snapshot:
    """A run that is unfinished, or from an earlier release, has no file for this policy, so its checkpoint is read."""
    if not path.is_dir():
        raise InputError(
            f"{path} is not a run folder, so it has no last policy.", "Give the run's folder, or leave out --last."
        )
    folder = RunFolder(path)
    if folder.last_policy.exists():
        return Snapshot.read(folder.last_policy)
    best = Snapshot.read(folder.require_policy())
    if not folder.checkpoint.exists():
        raise InputError(
            f"{path} has neither {folder.last_policy.name} nor a checkpoint.",
            "Leave out --last to use the run's best policy.",
        )
    tensors, metadata = folder.read_checkpoint()
    algo, state = metadata["config"]["algo"], under_prefix("learner", tensors)
    if algo == "tabular":
        return Snapshot(best.game, best.architecture, state)
    if algo in _LAYERS:
        # A learner that keeps a running average of its network plays with the averaged weights.
        weights = _numbered(r"average/\d+", state) or _numbered(_LAYERS[algo], state)
        return Snapshot(best.game, best.architecture, weights)
    first = f"Delete its {folder.score.name}, and then run" if folder.is_finished else "To finish the run"
    raise InputError(
        f"Only the code of {algo} can give the last policy of {path}.", f"{first}: {folder.resume_command} --trust"
    )


def _numbered(pattern: str, state: Tensors) -> Tensors:
    """The layers whose names match `pattern`, renumbered from 0. A layer with no number in its name comes last."""
    layers = [match[1] for name in state if (match := re.fullmatch(rf"({pattern})\.weight", name))]
    layers.sort(key=lambda name: int(number[0]) if (number := re.search(r"\d+$", name)) else math.inf)
    return {
        f"{number}.{part}": state[f"{name}.{part}"] for number, name in enumerate(layers) for part in ("weight", "bias")
    }
