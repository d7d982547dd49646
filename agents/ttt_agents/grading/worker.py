"""The program that grades one submission, in a process of its own. `processes.py` starts it.

Its arguments are the submission, a file for the grade, the `Terms` as JSON, and the id of the grader's process. The
grade goes into a file so that nothing which a student prints can mix with it.
"""

import json
import math
import os
import re
import shutil
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from html import escape
from pathlib import Path
from threading import Thread
from typing import NoReturn

import psutil

from ttt_agents.grading.archives import private_copy
from ttt_agents.grading.finding import HAND_IN_ONE_ZIP, locate
from ttt_agents.grading.flags import Flags
from ttt_agents.grading.grades import Grade, Terms
from ttt_agents.grading.marking import mark, time_limit_message
from ttt_agents.grading.processes import GRACE_SECONDS
from ttt_agents.grading.timer import Timer
from ttt_agents.grading.usage import POLL_SECONDS, Usage
from ttt_envs.errors import InputError, describe

_ADVICE: dict[type[BaseException], str] = {
    FileNotFoundError: HAND_IN_ONE_ZIP,
    ModuleNotFoundError: f"The module is neither installed nor beside the script. {HAND_IN_ONE_ZIP}",
}


def grade_here(submission: Path, scratch: Path, terms: Terms) -> Grade:
    """Grade a submission in this process, whose current folder becomes the agent's. Copies are made in `scratch`."""
    copied, unpacked = scratch / "copied", scratch / "unpacked"
    home = submission.parent if terms.in_place else scratch
    timer, flags = Timer(terms.seconds, home), Flags(home)
    try:
        agent = locate(submission if terms.in_place else private_copy(submission, copied), unpacked)
        os.chdir(agent.path.parent)  # so that the script finds its data files
        sys.argv = [agent.path.name]
        with timer.running(), flags.listening():
            grade = mark(agent, terms, timer, flags)
    except KeyboardInterrupt:
        grade = Grade(problem=time_limit_message(terms, timer))
    except (Exception, SystemExit) as error:
        grade = _failure(error)
    libraries = map(Path, [sys.prefix, sys.base_prefix, *sys.path])
    private = [submission.parent, copied, unpacked, scratch, Path.home(), *libraries]
    return replace(
        grade,
        flag=str(flags),
        problem=without_folders(grade.problem, private),
        doubts=[without_folders(doubt, private) for doubt in grade.doubts],
        text=without_folders(grade.text, private),
        html=without_folders(grade.html, private),
    )


def _failure(error: BaseException) -> Grade:
    words = str(error) if isinstance(error, InputError) else f"{describe(error)}."
    origin = error
    while origin.__cause__:
        origin = origin.__cause__
    # A teacher can install a module or free the disk, and then expects another try.
    is_final = isinstance(origin, FileNotFoundError) or not isinstance(origin, ImportError | OSError | MemoryError)
    return Grade(problem=f"{words} {_ADVICE.get(type(origin), '')}".strip(), is_final=is_final)


def without_folders(text: str, folders: Iterable[Path]) -> str:
    """`text` with each of these folders cut from the front of any path, so that a student sees none of them."""
    for folder in sorted((str(each) for each in folders if each.name), key=len, reverse=True):
        for spelling in (folder, escape(folder), repr(folder)[1:-1]):
            text = re.sub(rf"{re.escape(spelling)}(?:[\\/]+|(?!\w))", "", text)
    return text


def main() -> None:
    submission, grade_file, terms = Path(sys.argv[1]), Path(sys.argv[2]), Terms(**json.loads(sys.argv[3]))
    Thread(target=_end_with_grader, args=(int(sys.argv[4]), grade_file.parent), daemon=True).start()
    if sys.platform != "win32":
        import resource

        # An endless call into C would block the watching thread, so the system must also limit the CPU time.
        with suppress(ValueError):  # a lower limit holds already
            resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(terms.seconds) + 3 * GRACE_SECONDS,) * 2)
    # The timer interrupts by SIGINT, which a background job would otherwise ignore.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    grade = grade_here(submission, grade_file.parent, terms)
    grade_file.write_text(json.dumps(asdict(grade)), encoding="utf-8")
    _end()


def _end_with_grader(pid: int, scratch: Path) -> None:
    """Wait for the grader to end, and then tidy up and exit. A grader that is killed cannot do that for us."""
    with suppress(psutil.NoSuchProcess):
        grader = psutil.Process(pid)
        while grader.is_running() and grader.status() != psutil.STATUS_ZOMBIE:
            time.sleep(POLL_SECONDS)
    shutil.rmtree(scratch, ignore_errors=True)
    _end()


def _end() -> NoReturn:
    Usage(os.getpid()).end_descendants()
    os._exit(0)  # without waiting for any thread that the submission has started


if __name__ == "__main__":
    main()
