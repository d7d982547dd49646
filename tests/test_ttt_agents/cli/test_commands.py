import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, TTT, certified_by_seat, python, replay, run
from PIL import Image
from stable_baselines3 import PPO

import ttt_agents
import ttt_envs

LOWEST = "def play(boards, masks):\n    return masks.argmax(axis=1)\n"


@pytest.fixture(autouse=True)
def _a_policy_file(_work_in_scratch_folder):
    Path("lowest.py").write_text(LOWEST)


def keys_in(record):
    if isinstance(record, list):
        return {key for item in record for key in keys_in(item)}
    if not isinstance(record, dict):
        return set()
    return set(record) | keys_in(
        [value for key, value in record.items() if key not in ("counts", "move_values", "versions", "files")]
    )


def unwrapped(text):
    return " ".join(text.split())


def test_help_loads_nothing_heavy():
    code = "import sys\nfrom ttt_agents.cli import main\ntry: main(['--help'])\nfinally: print(*sys.modules)"
    words = set(python(code).split())
    assert {"train", "evaluate", "play", "watch", "solve", "paper", "sweep", "report"} <= words
    assert not words & {"torch", "pygame", "numpy", "gymnasium", "pydantic"}


def test_train_leads_with_the_verdict_and_evaluate_reads_the_run(ttt):
    lines = ttt("train", "--variant", "Notakto", "--algo", "tabular").out.splitlines()
    assert lines[0].startswith("The agent in runs/notakto is unbeatable as first player")
    assert lines[-3].split()[:6] == ["notakto", "0%", "0%", "100%", "-1.000", "-1.000"]
    assert certified_by_seat(ttt("evaluate", "runs/notakto", "--json").out) == {"first": True, "second": None}
    verdict = unwrapped(ttt("evaluate", "runs/notakto").out)
    assert verdict.startswith("runs/notakto is unbeatable as first player in the notakto game, where the second player")


def test_a_full_evaluate_tells_the_whole_story(ttt):
    PPO("MlpPolicy", ttt_agents.make_vec_env(n_envs=1), seed=0).save("model")
    text = ttt("evaluate", "model.zip", "--full").out
    for told in (unwrapped(text), unwrapped(ttt("evaluate", "model.zip").out)):
        assert told.startswith("model.zip can be beaten in both seats of the normal game.")
        assert "likeliest move, legal or not" in told
    rows = re.findall(r"^(first|second) +(paper|random|perfect) ", text, re.MULTILINE)
    assert len(set(rows)) == 6
    assert re.search(r"\*[OX]\*", text) and "random play" in text and "clever choice" in text
    for flag, masked_and_samples in (("--mask", (True, False)), ("--sample", (False, True))):
        (row,) = json.loads(ttt("evaluate", "model.zip", flag, "--json").out)["policies"]
        assert (row["masked"], row["samples"]) == masked_and_samples
    assert "likeliest legal move" in unwrapped(ttt("evaluate", "model.zip", "--mask").out)
    assert "sampled its move" in unwrapped(ttt("evaluate", "model.zip", "--sample").out)


def test_json_parses_alone_whatever_the_policy_prints():
    noisy = "import atexit, os\nprint('loading')\natexit.register(print, 'bye')\n" + LOWEST.replace(
        "    return", "    print('a'), os.write(1, b'b')\n    return"
    )
    Path("noisy.py").write_text(noisy)
    done = run(*TTT, "evaluate", "noisy.py:play", "--json")
    rows = json.loads(done.stdout)["scores"]
    assert "loading" in done.stderr and len(rows) == 6
    for row in rows:
        assert replay("normal", row["refutation"])[f"player_{1 + (row['seat'] == 'second')}"] == -1


def test_every_json_key_is_documented(ttt, misere_run):
    Path("dice.py").write_text("import numpy\nplay = lambda _, masks: numpy.random.poisson(masks).argmax(1)")
    outputs = [
        ttt(
            *[
                "evaluate",
                "lowest.py:play",
                "dice.py:play",
                "--variant",
                "notakto",
                "--mistakes",
                "--games",
                "9",
                "--json",
            ]
        ).out,
        ttt("solve", "--json").out,
        ttt("paper", "--json").out,
        (misere_run.folder / "score.json").read_text(),
    ]
    records = [json.loads(output) for output in outputs]
    manual = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("formats.md", "scoring.md"))
    assert all(record["format"] == 1 and all(record.values()) for record in (records[0], records[2], records[3]))
    fields = re.findall(r":param (\w+):", f"{ttt_envs.Score.__doc__}{ttt_envs.Estimate.__doc__}")
    assert keys_in(records) - set(re.findall(r"`(\w+)`", manual)) - set(fields) == set()


def test_the_cross_table_noise_and_mistakes(ttt):
    record = json.loads(ttt("evaluate", "paper", "random", "--json").out)
    table = {(row["first"], row["second"]): row for row in record["cross_table"]}
    assert table["paper", "random"]["win"] == pytest.approx(95 / 96)
    assert table["random", "random"]["draw"] == pytest.approx(8 / 63)
    assert "+0.990" in ttt("evaluate", "paper", "random").out
    noisy = ttt("evaluate", "paper", "--seat", "first", "--opponent", "perfect", "--noise", 1, "--json").out
    assert [row["win"] for row in json.loads(noisy)["scores"]] == pytest.approx([95 / 96])
    assert "right moves" in ttt("evaluate", "lowest.py:play", "--mistakes", "--plot", "noise.png").out
    assert Image.open("noise.png").width > 800


def test_survival_in_notakto(ttt):
    command = ["evaluate", "lookahead", "--variant", "notakto"]
    (row,) = json.loads(ttt(*command, "--json").out)["survival"]
    assert (row["seat"], row["longest"]) == ("second", 6)
    assert re.search(r"longest\D+6\b", ttt(*command, "--full").out)


def test_solve(ttt):
    assert "win  (+1)  cells 6,8" in ttt("solve", "--variant", "notakto", "--moves", "4,1").out
    record = json.loads(ttt("solve", "--variant", "misere", "--board", ".........", "--json").out)
    assert record["move_values"] == {str(cell): 0 if cell == 4 else -1 for cell in range(9)}
    assert json.loads(ttt("solve", "--cols", 4, "--json").out)["value"] == 1
    assert json.loads(ttt("solve", "--moves", "0,3,1,4,2", "--json").out)["result"] == 1


def test_paper(ttt):
    text = ttt("paper").out
    failures = [claim for claim in json.loads(ttt("paper", "--json").out)["claims"] if not claim["holds"]]
    assert len(failures) == text.count("FAILS") == 1 and "18 of 19 claims hold" in text
    assert all(",".join(map(str, claim["counterexample"])) in text.split() for claim in failures)


def test_watch_writes_recordings(ttt, misere_run):
    ttt("watch", "--moves", "0,3,1,4,2", "--out", "game.gif")
    assert Image.open("game.gif").n_frames == 6
    ttt("watch", "--moves", "0,3,1,4,2", "--out", "strip.png")
    assert Image.open("strip.png").size == (6 * 320, 320)
    assert "Draw" in ttt("watch", "paper", misere_run.folder, "--out", "run.gif").out
    assert "wins" in ttt("watch", "lowest.py:play", "--refutation", "--out", "lost.gif").out
    assert "no refutation" in ttt("watch", misere_run.folder, "--refutation", "--out", "none.gif").out
    for words in (["notakto"], ["notakto", "paper", "random"], ["paper", "Notakto"]):
        assert "Red wins. Blue completed a line" in ttt("watch", *words, "--out", "strip.png").out
    ttt("watch", "random", "lookahead", "--rows", 4, "--cols", 4, "--out", "large.gif")
    assert {path.stem for path in Path().glob("*.gif")} == {"game", "run", "lost", "large"}


def test_playing_in_the_terminal(ttt, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("4\n0\nnine\nu\n4\n2\n6\n"))
    text = ttt("play", "lowest.py:play", "--text", "--seat", "first").out
    assert "Cell 0 is taken" in text and "'nine' is not an option" in text
    assert "You win. You completed a line" in text and max(map(len, text.splitlines())) <= 80


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_play_offers_text():
    bare = {name: value for name, value in os.environ.items() if not re.search("DISPLAY|SDL_", name)}
    done = subprocess.run([*TTT, "play"], env=bare, capture_output=True, text=True)
    assert done.returncode == 2 and "--text" in done.stderr and not done.stdout


def test_a_console_that_is_not_utf8():
    done = run(*TTT, "solve", "--variant", "misere", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "draw" in done.stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --variant miser", "Did you mean 'misere'"),
        ("train --algo sarsa", "ppo, dqn, tabular"),
        ("train none.yaml", "none.yaml does not exist"),
        ("train --sed 1", "--seed"),
        ("evaluate paper --seat third", "first, second, both"),
        ("evaluate paper --opponent prefect", "Did you mean 'perfect'"),
        ("evaluate paper --noise 2", "from 0 to 1"),
        ("evaluate paper --cols 4", "use 'perfect'"),
        ("evaluate random --rows 5 --cols 5", "The limit is 16"),
        ("evaluate lowest.py:play --unbatched", "lowest.py, line 2, in position"),
        ("solve --moves 4,4", "taken"),
        ("solve --moves a", "such as 4,0,8"),
        ("solve --board XXX", "9"),
        ("solve --line 4", "The limit is 3"),
        ("watch --out game.mp4", ".gif"),
        ("watch --refutation", "one policy"),
        ("watch misere --variant notakto", "variant once"),
        ("watch paper paper paper", "two players"),
        ("play --seat both", "first, second"),
        ("report .", "holds no progress.csv"),
    ],
)
def test_a_mistake_gets_its_cause_and_leaves_nothing_behind(ttt, command, message):
    output = ttt(*command.split(), status=2)
    assert message in output.err and not output.out
    assert {path.name for path in Path().iterdir()} <= {"lowest.py", "__pycache__"}
