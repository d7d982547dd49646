"""Two limits of Windows, imitated: an open file cannot be moved or replaced, and one wait takes at most 63 pipes."""

import errno
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from ttt_agents.storage import files
from ttt_agents.sweeps import local


@pytest.fixture
def hold_open(monkeypatch):
    """Refuses every move until the writer has waited for so many seconds."""

    def hold(seconds):
        waits, replace = [], Path.replace

        def replace_unless_open(source, target):
            if sum(waits) < seconds:
                raise PermissionError(errno.EACCES, "Access is denied")
            return replace(source, target)

        monkeypatch.setattr(files, "time", SimpleNamespace(sleep=waits.append))
        monkeypatch.setattr(Path, "replace", replace_unless_open)

    Path("checkpoint").write_text("old")
    return hold


def folder():
    return {path.name: path.read_text() for path in Path().iterdir()}


def test_a_write_outlasts_a_brief_reader(hold_open):
    hold_open(0.5)
    files.write_atomically(Path("checkpoint"), "new")
    assert folder() == {"checkpoint": "new"}


def test_so_does_setting_a_file_aside(hold_open):
    hold_open(0.5)
    files.set_aside(Path("checkpoint"))
    assert folder() == {"checkpoint.damaged": "old"}


def test_a_file_that_stays_open_is_named_and_unharmed(hold_open):
    hold_open(5)
    with pytest.raises(PermissionError, match=r"(?s)checkpoint.*Close any program"):
        files.write_atomically(Path("checkpoint"), "new")
    assert folder() == {"checkpoint": "old"}


@pytest.mark.parametrize(
    ("platform", "asked", "used"), [("win32", None, 61), ("win32", 64, 61), ("win32", 8, 8), ("linux", None, 96)]
)
def test_a_sweep_on_windows_waits_for_no_more_workers_than_it_can(monkeypatch, platform, asked, used):
    class Worker:
        def __init__(self):
            self.pipe, self.stop = SimpleNamespace(send=id, recv=lambda: None), lambda: None

    wait = Mock(side_effect=list)
    monkeypatch.setattr(local, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(local, "_cores", lambda: 96)
    monkeypatch.setattr(local, "_Worker", Worker)
    monkeypatch.setattr(local, "wait", wait)
    jobs = [SimpleNamespace(folder=number) for number in range(100)]
    with pytest.warns(UserWarning, match="61 workers, not 64") if asked == 64 else nullcontext():
        assert dict(local.run_locally(jobs, asked)) == dict.fromkeys(range(100))
    assert max(len(call.args[0]) for call in wait.call_args_list) == used
