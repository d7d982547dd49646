"""The program that grades one submission, in a process of its own. `processes.py` starts it.

Its arguments are the submission, a file for the grade, and the `Terms` as JSON. The grade goes into a file so that
nothing which a student prints can mix with it.
"""

import faulthandler
import json
import os
import re
import sys
from collections.abc import Iterable
from dataclasses import asdict, replace
from html import escape
from pathlib import Path

from ttt_agents.grading.finding import HAND_IN_ONE_ZIP, locate
from ttt_agents.grading.grades import Grade, Terms
from ttt_agents.grading.marking import mark
from ttt_envs.errors import InputError, describe

_GRACE_SECONDS = 10
_ADVICE: dict[type[BaseException], str] = {
    EOFError: 'If the script asks for input, move that part under `if __name__ == "__main__":`, which grading skips.',
    FileNotFoundError: HAND_IN_ONE_ZIP,
    ModuleNotFoundError: f"The module is neither installed nor beside the script. {HAND_IN_ONE_ZIP}",
}


def grade_here(submission: Path, scratch: Path, terms: Terms) -> Grade:
    """Grade a submission in this process, whose current folder and `sys.path` become the submission's."""
    unpacked = scratch / "unpacked"
    private = [submission.parent, unpacked, Path.home(), *map(Path, [sys.prefix, sys.base_prefix, *sys.path])]
    try:
        agent = locate(submission, unpacked)
        os.chdir(agent.path.parent)  # so that the script finds its data files and its own modules
        sys.path.insert(0, str(agent.path.parent))
        sys.argv = [agent.path.name]
        grade = mark(agent, terms)
    except InputError as error:
        grade = Grade(problem=str(error))
    except (Exception, SystemExit) as error:
        grade = Grade(problem=f"{describe(error)}. {_ADVICE.get(type(error), '')}".strip())
    return replace(
        grade,
        problem=without_folders(grade.problem, private),
        doubts=[without_folders(doubt, private) for doubt in grade.doubts],
        text=without_folders(grade.text, private),
        html=without_folders(grade.html, private),
    )


def without_folders(text: str, folders: Iterable[Path]) -> str:
    """`text` with each of these folders cut from the front of any path, so that a student sees none of them."""
    for folder in sorted((str(each) for each in folders if each.name), key=len, reverse=True):
        for spelling in (folder, escape(folder), repr(folder)[1:-1]):
            text = re.sub(rf"{re.escape(spelling)}(?:[\\/]+|(?!\w))", "", text)
    return text


def main() -> None:
    submission, grade_file, terms = Path(sys.argv[1]), Path(sys.argv[2]), Terms(**json.loads(sys.argv[3]))
    # `ttt grade` ends this process at the time limit. Should that command itself be killed, this timer does it.
    faulthandler.dump_traceback_later(terms.seconds + _GRACE_SECONDS, exit=True)
    grade = grade_here(submission, grade_file.parent, terms)
    grade_file.write_text(json.dumps(asdict(grade)), encoding="utf-8")
    os._exit(0)  # without waiting for any thread that the submission has started


if __name__ == "__main__":
    main()
