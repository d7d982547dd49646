import math
import re
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, ending_of, make, report_rows
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import configure

import ttt_agents
from ttt_agents.reports import markup
from ttt_agents.reports.statistics import spread
from ttt_agents.sb3.callback import ExactScoreCallback
from ttt_envs.game.console import error_console


def own_run(folder, text, encoding="utf-8"):
    Path(folder).mkdir(parents=True)
    Path(folder, "progress.csv").write_text(text, encoding=encoding)


def test_a_users_own_learner_joins_and_no_failure_drops_out(ttt, misere_run):
    for seed, moves in enumerate([100, 300, 200, 400]):
        own_run(f"all/mine/seed-{seed}", f"moves,exploitability,certified\n0,1,0\n{moves},0,1\n")
    own_run("all/mine/seed-4", "Moves;Exploitability\n0;1\n900;0,5\n", "utf-16")
    shutil.copytree(misere_run, "all/finished")
    ttt_agents.train({"variant": "misere", "algo": "tabular", "steps": 1}, "all/stopped")
    Path("all/stopped/score.json").unlink()
    own_run("all/broken", "moves,exploitability\n1,x\n")
    assert "line 2: exploitability must be a number" in ttt("report", "all").out
    rows = {Path(row["folder"]).name: row for row in report_rows("all")}
    assert [rows[name]["status"] for name in ("finished", "stopped", "broken")] == [
        "finished",
        "unfinished",
        "unreadable",
    ]
    assert int(rows["finished"]["steps_to_certificate"]) == misere_run.steps
    assert (rows["seed-4"]["certified"], rows["seed-4"]["exploitability"]) == ("0", "0.5")
    page = Path("all/report.html").read_text(encoding="utf-8")
    for words in ("4 of 5", "300 <small>(100 to not reached)", "seed-4 <small>(not reached)", "1 unfinished"):
        assert words in page
    assert {link[:22] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image/png;base64,"}


def test_users_text_stays_text(ttt):
    label = '=1+1 <script>alert("$x_{$")</script>'
    ttt_agents.train({"algo": "tabular", "steps": 1, "label": label}, "all")
    ttt("report", "all")
    assert "<script>" not in Path("all/report.html").read_text(encoding="utf-8")
    assert report_rows("all")[0]["setting"] == f"'{label}"


def test_the_interval_of_a_median():
    # A resampled median of five is the least value with chance 0.058, so the interval spans them all.
    assert vars(spread([5, 1, 3, 2, 4])) == {"median": 3, "low": 1, "high": 5}
    assert spread([1, math.inf, math.inf]).median == math.inf
    wide = spread(range(101))
    assert (wide.low, wide.high) == pytest.approx((40, 60), abs=1.5)


def test_the_required_columns_are_enough_and_a_foreign_config_is_no_run(ttt):
    own_run("all/seed-0", "moves,exploitability\n0,1\n50,0")
    Path("all/seed-0/.hydra").mkdir()
    Path("all/seed-0/.hydra/config.yaml").write_text("algo: mine")
    ttt("report", "all")
    assert [row["moves_to_certificate"] for row in report_rows("all")] == ["50"]


@pytest.mark.parametrize("cut", [lambda text: text[:-40], lambda text: "".join(text.splitlines(True)[:-1])])
def test_a_cut_off_log_is_refused(ttt, misere_run, cut):
    log = Path(shutil.copytree(misere_run, "all"), "progress.csv")
    log.write_text(cut(log.read_text()))
    assert "progress.csv is cut off" in ttt("report", "all", status=2).err


def test_only_an_earlier_report_is_replaced(ttt, misere_run):
    Path("results.csv").write_text("mine")
    assert "not a report" in ttt("report", misere_run.folder, "--out", "results.html", status=2).err
    assert Path("results.csv").read_text() == "mine"
    for _ in range(2):
        ttt("report", misere_run.folder, "--out", "other.html")


@pytest.mark.slow
def test_a_sweeps_report_compares(ttt):
    grid = "symmetries: [true, false]\n  against: {'self, alone': {opponents: self, exploring_starts: 0}, usual: }"
    Path("grid.yaml").write_text(f"base: {{algo: tabular, variant: notakto}}\ngrid:\n  {grid}\nseeds: 2")
    ttt("sweep", "grid.yaml", "--out", "all", "--workers", 1)
    text = ttt("report", "all", "--plot", "curves.pdf").out
    assert re.search(r"certified +moves +seconds", text)
    assert "(self-play)" in text
    assert {(row["symmetries"], row["against"], row["track"]) for row in report_rows("all")} == {
        (symmetries, *choice)
        for symmetries in ("true", "false")
        for choice in (("self, alone", "self-play"), ("usual", "assisted"))
    }
    assert Path("all/report.html").read_text(encoding="utf-8").count("<img") == 2
    assert Path("curves.pdf").read_bytes().startswith(b"%PDF")


def test_a_certificate_that_was_lost_again_is_reported(ttt):
    own_run("all/seed-0", "moves,exploitability\n0,1\n10,0\n20,0\n30,0.5\n40,0\n50,0.5\n")
    assert re.search(r"certified +at end.*\nall +1 of 1 +0 ", ttt("report", "all").out)
    assert "50.0% of checks <small>(0 of 1 at the end)" in Path("all/report.html").read_text(encoding="utf-8")
    (row,) = report_rows("all")
    assert (row["certified"], row["certified_at_end"], row["later_checks_certified"]) == ("1", "0", "0.5")
    said = ttt(
        *["train", "--algo", "tabular", "--variant", "notakto", "--set", "goal=budget", "--set", "steps=2e4"]
    ).out
    assert re.search(r"After the first proof, \S+% of the policies", said)
    assert "assisted" not in said


def test_a_summary_names_the_self_play_track(ttt):
    settings = ["--set", "opponents=self", "--set", "exploring_starts=0"]
    assert "learned by self-play" in ttt("train", "--algo", "tabular", "--steps", 1, *settings).out


def test_a_users_own_page_is_kept(ttt):
    own_run("all", "moves,exploitability\n0,1\n")
    Path("all/report.html").write_text("mine")
    ttt("report", "all", *ttt("report", "all", status=2).err.replace("such as", "--out").rstrip(".\n").split()[-2:])
    assert Path("all/report.html").read_text() == "mine"
    assert Path("runs.html").exists()


def test_a_run_whose_log_invents_a_certificate_is_refused(ttt):
    log = ttt_agents.train({"algo": "tabular", "steps": 1}, "all").folder / "progress.csv"
    log.write_text("moves,exploitability\n" + log.read_text().splitlines()[-1].split(",")[1] + ",0\n")
    assert "disagree about a certificate" in ttt("report", "all", status=2).err


def test_users_text_stays_text_in_the_terminal(ttt, monkeypatch):
    monkeypatch.setattr(type(error_console()), "is_terminal", True)
    label = "red\x1b[31m\x9b\a"
    ttt_agents.train({"algo": "tabular", "steps": 1, "label": label}, "all")
    assert "red\\x1b[31m\\x9b\\x07" in ttt("report", "all").out
    assert "\x1b[31m" not in ttt("evaluate", f"{label}.zip", status=2).err
    Path("a[/b]").mkdir(parents=True)
    Path("a[/b]/p.py").write_text("play = lambda board: board.index(' ')")
    assert "a[/b]/p.py:play can be beaten" in ttt("evaluate", "a[/b]/p.py:play", "--layout", "xo").out


@pytest.mark.parametrize("run", sorted((ROOT / "tests/stored").glob("format-*/runs/*")), ids=lambda run: run.name)
def test_the_best_check_is_that_of_the_saved_policy(ttt, run):
    ttt("report", run, "--out", "report.html")
    (row,), ending = report_rows("."), ending_of(run)
    assert (int(row["best_steps"]), int(row["last_steps"])) == (ending["policy_steps"], ending["steps"])


def test_an_unfinished_runs_best_check_is_the_one_that_it_saves(ttt):
    run = ttt_agents.train({"algo": "tabular", "steps": 5000, "goal": "budget", "check_every": 500}, "all/done")
    Path(shutil.copytree(run.folder, "all/open"), "score.json").unlink()
    ttt("report", "all")
    assert [int(row["best_steps"]) for row in report_rows("all")] == [ending_of(run.folder)["policy_steps"]] * 2


def test_the_last_check_stands_beside_the_best(ttt):
    own_run("all", "moves,steps,exploitability,losing_positions\n0,0,1,45\n2,1,1,8\n4,2,1,8\n6,3,1,9\n")
    ttt("report", "all")
    (row,) = report_rows("all")
    assert (row["best_steps"], row["losing_positions"]) == ("2", "8")
    assert (row["last_steps"], row["last_losing_positions"]) == ("3", "9")


def test_runs_with_different_budgets_are_apart_even_if_both_reached_their_goal(ttt):
    for seed, steps in enumerate([200_000, 400_000]):
        ttt_agents.train({"algo": "tabular", "variant": "notakto", "seed": seed, "steps": steps}, f"all/a/seed-{seed}")
    ttt("report", "all")
    assert len({row["setting"] for row in report_rows("all")}) == 2


def test_metrics_choose_the_panels(ttt, monkeypatch):
    figures = []
    monkeypatch.setattr(markup, "as_bytes", lambda figure, suffix: figures.append(figure) or b"")
    own_run("all", "moves,exploitability,Mirror,train/loss,note\n0,1,0.25,inf,a\n10,0,0.75,-1234.5,b\n")
    ttt("report", "all", "--metric", "train/loss", "--metric", "Mirror")
    results, curves = figures
    assert [axes.get_ylabel() for axes in curves.axes] == ["train/loss", "mirror"]
    assert [list(axes.lines[0].get_ydata()) for axes in curves.axes] == [[-1234.5], [0.25, 0.75]]
    assert [axes.collections[0].get_offsets()[0, 1] for axes in results.axes] == [-1234.5, 0.75]


@pytest.mark.parametrize(("x", "end"), [("steps", 5), ("moves", 10), ("seconds", 0.25)])
def test_x_chooses_what_measures_training(ttt, monkeypatch, x, end):
    figures = []
    monkeypatch.setattr(markup, "as_bytes", lambda figure, suffix: figures.append(figure) or b"")
    own_run("all", "moves,steps,seconds,exploitability\n0,0,0,1\n10,5,0.25,0\n")
    ttt("report", "all", "--x", x)
    assert list(figures[1].axes[0].lines[0].get_xdata()) == [0, end]
    own_run("all/untimed", "moves,exploitability\n0,1\n")
    assert "seconds" in ttt("report", "all/untimed", "--x", "seconds", status=2).err


def test_an_unknown_metric_gets_the_list_of_columns(ttt):
    own_run("all", "moves,exploitability,mirror\n0,1,0.25\n")
    assert "exploitability, mirror, moves" in ttt("report", "all", "--metric", "miror", status=2).err


def test_a_run_that_on_check_ended_is_stopped(ttt):
    checks = []
    ttt_agents.train(
        {"algo": "tabular", "variant": "notakto"}, "all", on_check=lambda check: bool(checks.append(check))
    )
    assert "(1 stopped)" in ttt("report", "all").out
    (row,) = report_rows("all")
    assert row["status"] == "stopped"
    assert float(row["last_return_against_perfect"]) == checks[-1].return_against_perfect


@pytest.mark.slow
def test_sb3s_own_log_gives_a_report_by_steps(ttt):
    model = MaskablePPO("MlpPolicy", make("normal"), n_steps=64, n_epochs=1, seed=0)
    model.set_logger(configure("all/sb3", ["csv"]))
    model.learn(128, callback := ExactScoreCallback(every=64))
    model.logger.close()
    ttt("report", "all", "--metric", "losing_positions", "--metric", "rollout/ep_rew_mean")
    (row,) = report_rows("all")
    assert (row["last_steps"], row["last_losing_positions"]) == ("128", str(callback.checks[-1].losing_positions))


def test_steps_are_never_compared_with_moves(ttt):
    own_run("all/sb3", "exact/exploitability,time/total_timesteps\n1.0,0\n,32\n0.0,64\n")
    own_run("all/mine", "moves,exploitability\n100,0\n")
    assert "column steps" in ttt("report", "all", status=2).err
    Path("all/mine/progress.csv").write_text("moves,steps,exploitability\n100,50,0\n")
    assert re.search(r"certified +steps.*\nmine +1 of 1 +50 .*\nsb3 +1 of 1 +64 ", ttt("report", "all").out)
    assert [row["moves_to_certificate"] for row in report_rows("all")] == ["100", ""]
