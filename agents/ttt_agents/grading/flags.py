"""Flagging a submission whose own code asks this package's solver or strong built-in policies, as it loads or moves.

The package announces each use, and the call stack shows who is behind it. When an environment or a score is the caller,
the policy is only an opponent, and the solver only a judge.
"""

import inspect
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from pettingzoo import AECEnv, ParallelEnv

from ttt_envs.game.listeners import Use, listeners
from ttt_envs.policies.named import RulePolicy
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.scoring.best_response import BestResponsePolicy

_PACKAGES = ("ttt_envs.", "ttt_agents.")
_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
# The worker runs as `__main__`, so it is known by its file and not by its name.
_WORKER = str(Path(__file__).with_name("worker.py"))
# The modules that hand an answer on to their caller. Any other module of ours uses the answer for its own purpose.
_MESSENGERS = (
    *("ttt_envs.game.listeners", "ttt_envs.game.solver", "ttt_envs.game.solution", "ttt_envs.game.game"),
    *("ttt_envs.policies.", "ttt_envs.scoring.best_response", "ttt_envs.adapters.pairs", "ttt_envs.api"),
)
_MAKERS = (*_MESSENGERS, "ttt_envs.adapters.as_policy", "ttt_agents.loading.")
_POLICY = "a built-in policy"


class Flags:
    """Notes the first line with each kind of use.

    :param folder: holds the student's code
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lines: dict[str, str] = {}  # the line of code that uses each flagged thing
        self._last_made_at = ""  # the line that last made a strong built-in policy
        self._is_loading = True

    def __str__(self) -> str:
        """Such as "calls the solver at agent.py, line 7", or "" if there is nothing to flag."""
        return "; ".join(f"calls {what} at {line}" if line else f"plays {what}" for what, line in self._lines.items())

    @contextmanager
    def listening(self) -> Iterator[None]:
        listeners.append(self._hear)
        try:
            yield
        finally:
            listeners.remove(self._hear)

    def note_agent(self, policy: GamePolicy) -> None:
        """Call this once the agent is loaded. It may itself be one of our policies, and then runs no student's code."""
        self._is_loading = False
        for seated in map(policy.in_seat, (0, 1)):
            if isinstance(seated, BestResponsePolicy) or (isinstance(seated, RulePolicy) and seated.is_strong):
                self._lines.setdefault(_POLICY, self._last_made_at)

    def _hear(self, use: Use) -> None:
        here = inspect.currentframe()
        caller = self._caller(here and here.f_back, _MAKERS if use == "makes a policy" else _MESSENGERS)
        if caller is None:
            return
        if not _is_students(caller, self._folder):
            # An adapter asks only agents. So this agent is made of our own functions, as `partial(act, policy)` is.
            is_agent = _module_of(caller).startswith("ttt_envs.adapters.") and not self._is_loading
            if use == "asks a policy" and is_agent:
                self._lines.setdefault(_POLICY, self._last_made_at)
        elif use == "makes a policy":
            self._last_made_at = line_of(caller)
        elif line_of(caller) not in self._lines.values() and not self._is_training(caller):
            self._lines.setdefault("the solver" if use == "solves" else _POLICY, line_of(caller))

    def _caller(self, innermost: FrameType | None, passed_over: tuple[str, ...]) -> FrameType | None:
        """The nearest frame of the student's code or of ours, apart from the modules that are `passed_over`."""
        for frame in _stack(innermost):
            module = _module_of(frame)
            if _is_students(frame, self._folder) or (
                module.startswith(_PACKAGES) and not module.startswith(passed_over)
            ):
                return frame
        return None

    def _is_training(self, caller: FrameType) -> bool:
        """In an environment for two players, the student's own training loop has to ask the opponent for its moves."""
        return self._is_loading and any(map(_steps_two_players, students_frames(caller, self._folder)))


def students_frames(innermost: FrameType, folder: Path) -> list[FrameType]:
    """The frames of a call stack whose code lies in `folder`, from the innermost to the outermost."""
    return [frame for frame in _stack(innermost) if _is_students(frame, folder)]


def line_of(frame: FrameType) -> str:
    return f"{Path(frame.f_code.co_filename).name}, line {frame.f_lineno}"


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_students(frame: FrameType, folder: Path) -> bool:
    """A student's folder may also hold a virtual environment, or a checkout of this package."""
    file = frame.f_code.co_filename
    is_library = file.startswith(_LIBRARIES) or _module_of(frame).startswith(_PACKAGES) or file == _WORKER
    return file.startswith(str(folder)) and not is_library


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _steps_two_players(frame: FrameType) -> bool:
    names = frame.f_code.co_names
    variables = [*frame.f_locals.values(), *map(frame.f_globals.get, names)]
    return "step" in names and any(isinstance(each, AECEnv | ParallelEnv) for each in variables)
