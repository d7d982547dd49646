"""Grading a class: several submissions at once, and then the sheet and the pages."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event

import psutil

from ttt_agents.grading.archives import is_archive
from ttt_agents.grading.feedback import page_text
from ttt_agents.grading.grades import Grade, Row, Terms
from ttt_agents.grading.processes import grade_in_process
from ttt_agents.grading.records import Records, fingerprint, page_in
from ttt_agents.grading.roster import students_in
from ttt_agents.grading.sheet import sheet_text
from ttt_agents.storage.files import writing
from ttt_envs.game.console import error_console

_MOST_WORKERS = 8  # unless the teacher asks for more


def grade_class(folder: Path, sheet: Path, terms: Terms, workers: int | None = None) -> list[Row]:
    """Grade each submission in `folder` that is new or has changed, and write the sheet and the pages."""
    pages, records = pages_folder(sheet), Records(sheet)
    students = students_in(folder, ours={sheet.resolve(), pages.resolve()})
    for file in (sheet, *(page_in(pages, submission.name) for submission in students)):
        records.check_replaceable(file)
    for directory in (sheet.parent, pages, records.folder):
        with writing(directory):
            directory.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=directory).close()
    _grade_all(list(students), terms, records, workers or _usual_workers(terms))
    rows = []
    for submission, student in students.items():
        grade = records.grade(submission.name)
        records.write(page_in(pages, submission.name), page_text(student, grade))
        # The long texts stay on the disk, so that a large class needs no more memory than a small one.
        rows.append(Row(student, submission.name, replace(grade, text="", html="", printed="")))
    records.write(sheet, sheet_text(rows, terms.variant))
    records.forget_all_but({row.submission for row in rows}, pages)
    return rows


def grade_alone(submission: Path, terms: Terms) -> Grade:
    """A student's own check. A single file runs where it lies, because the files that it loads are beside it."""
    in_place = submission.is_file() and not is_archive(submission)
    with _progress_bar("Grading", 1):
        return grade_in_process(submission, replace(terms, in_place=in_place), Event())


def pages_folder(sheet: Path) -> Path:
    return sheet.parent / f"{sheet.stem}-feedback"


def _usual_workers(terms: Terms) -> int:
    """One for each core, as far as the machine's memory lets them all reach their limit."""
    fitting = psutil.virtual_memory().total // (terms.megabytes * 10**6)
    return max(1, min(os.cpu_count() or 1, fitting, _MOST_WORKERS))


def _grade_all(submissions: Sequence[Path], terms: Terms, records: Records, workers: int) -> None:
    """Give each submission a grade in the records. Each thread only waits for one submission's process."""
    stop, threads = Event(), ThreadPoolExecutor(workers)

    def grade(submission: Path) -> None:
        current = fingerprint(submission, terms)
        if not records.has_grade(submission.name, current):
            records.keep_grade(submission.name, current, grade_in_process(submission, terms, stop))

    try:
        with _progress_bar("Grading", len(submissions)) as advance:
            for job in as_completed([threads.submit(grade, submission) for submission in submissions]):
                job.result()
                advance()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        stop.set()
        threads.shutdown()


@contextmanager
def _progress_bar(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function that counts one more submission. The bar shows only in a terminal."""
    console = error_console()
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn(title), BarColumn(24), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)
