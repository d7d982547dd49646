"""`layout="auto"` on functions that never answer in a wrong layout."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from agents_as_written import best_cells, board_of_letters

from ttt_envs import as_policy

LOCK = threading.Lock()


def catches_exceptions():
    while True:
        try:
            while True:
                pass
        except Exception:
            pass


def gives_up():
    try:
        catches_exceptions()
    except BaseException:
        return 0


def raises_its_own_error():
    try:
        catches_exceptions()
    except BaseException as error:
        raise ValueError("no move") from error


def holds_a_lock():
    with LOCK:
        catches_exceptions()


@pytest.mark.parametrize("hang", [catches_exceptions, gives_up, raises_its_own_error, holds_a_lock])
def test_a_layout_in_which_it_hangs_is_passed_over(hang, monkeypatch):
    monkeypatch.setattr("ttt_envs.adapters.layout_choice.PATIENCE", 0.3)
    best_cells(".........")  # the reference solves the game on its first call

    def move(board):
        if isinstance(board, list) and isinstance(board[0], list):
            Path("hung").touch()  # copies are asked, so a variable could not tell
            return hang()
        return best_cells(board_of_letters(board))[0]

    stdout, tracer = sys.stdout, sys.gettrace()
    with pytest.warns(UserWarning, match="layout xo,"):
        assert as_policy(move, layout="auto").layout == "xo"
    assert Path("hung").exists()
    assert not LOCK.locked()
    assert sys.stdout is stdout
    assert sys.gettrace() is tracer


def test_it_ends_in_any_thread(monkeypatch):
    monkeypatch.setattr("ttt_envs.adapters.layout_choice.PATIENCE", 0.01)
    with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="gave no answer"):
        pool.submit(as_policy, lambda board: catches_exceptions(), layout="auto").result()
