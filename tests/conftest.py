import os
import sys
from collections import namedtuple
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

os.environ["SDL_VIDEODRIVER"] = "dummy"
# The test workers already fill the cores.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=12, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

Output = namedtuple("Output", "status out err")


@pytest.fixture(autouse=True)
def _work_in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture(autouse=True)
def _no_waiting_between_frames(monkeypatch):
    monkeypatch.setattr(
        "ttt_envs.render.pictures.monitor.pygame.time.Clock", lambda: SimpleNamespace(tick=lambda fps: 0)
    )


@pytest.fixture(autouse=True)
def _quick_walks(monkeypatch):
    """The tests' own statement of the game counts as a library, which spares copying its caches for every agent."""
    from ttt_envs.scoring.copying.code import LIBRARIES

    monkeypatch.setattr("ttt_envs.scoring.walk.GUARD_SECONDS", 0.05)
    monkeypatch.setattr("ttt_envs.scoring.copying.code.LIBRARIES", LIBRARIES | {"reference", "agents_as_written"})


@pytest.fixture
def few_throws(monkeypatch):
    """Ends the search of an agent's dice early, for tests that are about what happens afterwards."""
    monkeypatch.setattr("ttt_envs.scoring.walk.Walk._throws_needed", lambda walk, turn: 1 if walk.obstacle else 3)


@pytest.fixture
def ttt(capfd):
    """Runs the command, checking its exit status and, for a mistake, that the message is short."""
    from ttt_agents.cli import main

    def command(*arguments, status=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([*map(str, arguments)])
        output = Output(ending.value.code, *capfd.readouterr())
        assert output.status == status, output
        if status == 2:
            message = output.err[output.err.index("Error: ") :]
            assert len(message.splitlines()) <= 2 or "agent.py" in message  # that one holds code to copy
            assert "Traceback" not in output.err
        return output

    return command


@pytest.fixture(scope="session")
def misere_run(tmp_path_factory):
    """A certified run. Copy it before changing it."""
    import ttt_agents

    return ttt_agents.train({"variant": "misere", "algo": "tabular"}, tmp_path_factory.mktemp("runs") / "misere")
