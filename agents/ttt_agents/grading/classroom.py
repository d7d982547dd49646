"""Grading a class: several submissions at once, and then the sheet and the pages."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event

from ttt_agents.grading.feedback import page_text
from ttt_agents.grading.grades import Grade, Terms
from ttt_agents.grading.processes import grade_in_process
from ttt_agents.grading.sheet import check_replaceable, sheet_text
from ttt_agents.storage.files import contents, write_atomically, writing
from ttt_envs.errors import InputError
from ttt_envs.game.console import error_console

_MOST_WORKERS = 8  # unless the teacher asks for more, since a submission that loads torch takes much memory


def grade_class(folder: Path, sheet: Path, terms: Terms, workers: int | None = None) -> dict[str, Grade]:
    """Grade each submission in `folder`, write the sheet and the pages, and return the grades by student.

    Nothing is written until every submission has its grade, so stopping early leaves an earlier sheet as it was.
    """
    pages = pages_folder(sheet)
    submissions = _submissions(folder, ours={sheet.resolve(), pages.resolve()})
    check_replaceable(sheet)
    for place in (sheet.parent, pages):
        with writing(place):
            place.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=place).close()
    grades = _grade_all(submissions, terms, workers or min(os.cpu_count() or 1, _MOST_WORKERS))
    for student, grade in grades.items():
        write_atomically(pages / f"{student}.html", page_text(student, grade))
    _write_sheet(sheet, sheet_text(grades, terms.variant))
    return grades


def grade_alone(submission: Path, terms: Terms) -> Grade:
    return _grade_at_once([submission], terms, 1, "Grading")[submission.name]


def pages_folder(sheet: Path) -> Path:
    return sheet.parent / f"{sheet.stem}-feedback"


def _submissions(folder: Path, ours: set[Path]) -> list[Path]:
    """Each file and folder in `folder`, by name, apart from hidden ones and the grader's own."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.", "Give the folder that holds the submissions, unzipped.")
    visible = [path for path in contents(folder) if not path.name.startswith((".", "__"))]
    submissions = [path for path in visible if path.resolve() not in ours]
    if not submissions:
        raise InputError(f"{folder} holds no submissions.", "Put one file or folder into it for each student.")
    return submissions


def _write_sheet(sheet: Path, text: str) -> None:
    """A teacher may open the earlier sheet while waiting, which locks it on Windows. The new grades are still saved."""
    try:
        write_atomically(sheet, text)
    except PermissionError:
        spare = sheet.with_stem(f"{sheet.stem}-{time.strftime('%Y%m%d-%H%M%S')}")
        write_atomically(spare, text)
        raise InputError(f"{sheet} is open in another program, so the new grades are in {spare}.") from None


def _grade_all(submissions: Sequence[Path], terms: Terms, workers: int) -> dict[str, Grade]:
    grades = _grade_at_once(submissions, terms, workers, "Grading")
    # Sharing the machine slows a submission down. No grade may suffer from that, so the slow ones get a turn alone.
    slow = [path for path in submissions if grades[path.name].lacked_time]
    if slow and min(workers, len(submissions)) > 1:
        grades |= _grade_at_once(slow, terms, 1, "Grading the slow ones again, alone")
    return grades


def _grade_at_once(submissions: Sequence[Path], terms: Terms, workers: int, title: str) -> dict[str, Grade]:
    """The grades, in the order of `submissions`. Each thread only waits for one submission's process."""
    stop, threads = Event(), ThreadPoolExecutor(workers)
    try:
        with _progress_bar(title, len(submissions)) as advance:
            jobs = {path.name: threads.submit(grade_in_process, path, terms, stop) for path in submissions}
            for _ in as_completed(jobs.values()):
                advance()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        stop.set()
        threads.shutdown()
    return {student: job.result() for student, job in jobs.items()}


@contextmanager
def _progress_bar(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function that counts one more submission. The bar shows only in a terminal."""
    console = error_console()
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn(title), BarColumn(24), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)
