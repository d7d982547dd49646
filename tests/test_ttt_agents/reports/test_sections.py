import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from helpers import report_rows

import ttt_agents
from ttt_agents.reports.figures.curves import curves_figure
from ttt_agents.reports.figures.panels import View
from ttt_agents.reports.figures.results import results_figure
from ttt_agents.reports.markup import page_text
from ttt_agents.reports.records import RunRecord, group
from ttt_agents.reports.sb3_log import Subject
from ttt_agents.reports.sections import sections_of
from ttt_agents.reports.tables import summary_rows, terminal_lines
from ttt_envs.game.game import Game


def run_of(losing, seed=0, axes=None, every=100, **settings):
    """A run whose checks had these counts of losing positions."""
    settings = {"variant": "normal", "rows": 3, "cols": 3, "line": 3, "algo": "ppo", "seed": seed} | settings
    settings["label"] = ", ".join(f"{key}={value}" for key, value in (axes or {}).items())
    points = [
        {"moves": every * n, "seconds": every / 7, "losing_positions": count, "exploitability": min(count, 1)}
        for n, count in enumerate(losing, 1)
    ]
    subject = Subject(Game(settings["variant"]), settings.get("seat", "both"))
    return RunRecord(Path(repr(settings)), settings, points, "finished", axes=axes or {}, subject=subject)


def sections(*runs):
    return sections_of(group(runs))


def test_each_game_has_a_section_whose_names_hold_only_what_differs():
    normal, misere = sections(
        *(
            run_of([5], axes={"variant": variant, "games": games}, variant=variant)
            for variant in ("misere", "normal")
            for games in ("128", "16")
        )
    )
    assert (normal.title, misere.title) == ("normal", "misere")
    assert [setting.name for setting in normal.settings] == ["games=16", "games=128"]


def test_runs_outside_a_sweep_are_named_by_their_settings():
    (section,) = sections(*(run_of([5], ppo={"entropy": entropy, "epochs": 3}) for entropy in (0.1, 0.2)))
    assert [setting.name for setting in section.settings] == ["ppo.entropy=0.1", "ppo.entropy=0.2"]


def test_the_results_show_every_seeds_last_policy_and_the_median():
    figure = results_figure(sections(*(run_of([1, last], seed) for seed, last in enumerate([4, 9, 5]))))
    dots, median = figure.axes[0].collections
    assert list(dots.get_offsets()[:, 1]) == [4, 9, 5]
    assert set(median.get_segments()[0][:, 1]) == {5}


def test_curves_hold_only_values_that_a_run_had():
    figure = curves_figure(sections(*(run_of([40, 20, 10], seed, every=100 + seed) for seed in range(3))))
    (line,) = figure.axes[0].lines
    assert line.get_drawstyle() == "steps-post"
    assert set(line.get_ydata()) == {40, 20, 10}


@pytest.mark.parametrize(("ratio", "scale"), [(2, "linear"), (100, "log")])
def test_a_short_run_keeps_room_beside_a_long_one(ratio, scale):
    figure = curves_figure(sections(run_of([9, 3, 0]), run_of([9, 3, 0], every=100 * ratio, algo="dqn")))
    assert figure.axes[0].get_xscale() == scale


def test_the_terminal_ranks_settings_without_a_certificate_in_80_columns():
    long = "a name that is much too long to stand on one line beside all of the figures " * 2
    runs = [run_of([50, last], axes={"name": f"{last} {long}"}) for last in (20, 3, 1_234_567)]
    for more in ([], [run_of([1, 0, 9], axes={"name": "slow"}, every=61_728_394)]):
        (section,) = sections(*runs, *more)
        lines = terminal_lines(section, with_track=True)
        assert max(map(len, lines)) <= 80
        assert re.findall(r"^name=(\d+)", "\n".join(lines), re.MULTILINE) == ["3", "20", "1234567"]
    assert "123,456,788" in "".join(lines)


@pytest.mark.parametrize(
    ("numbers", "shown"),
    [
        ([0.12345678901234567, 0.5], ["0.1235", "0.5"]),
        ([0.1234511111, 0.1234522222], ["0.123451", "0.123452"]),
        ([1.2345678901e-05, 12345678], ["1.235e-05", "12345678"]),
    ],
)
def test_long_numbers_are_rounded_but_stay_apart(numbers, shown):
    (section,) = sections(*(run_of([5], rate=number) for number in numbers))
    assert [setting.traits["rate"] for setting in section.settings] == shown


def test_the_median_is_that_of_the_seeds_same_checks():
    # After only the first seed's second check, the seeds would stand at 9, 9 and 1, a median that no round has.
    runs = [run_of(losing, seed, every=100 + seed) for seed, losing in enumerate([[1, 9], [9, 1], [1, 1]])]
    (line,) = curves_figure(sections(*runs)).axes[0].lines
    assert line.get_xydata().tolist() == [[101, 1], [202, 1]]


def test_seeds_with_other_schedules_are_matched_by_time():
    runs = [run_of([9, 8, 7, 6], 0), run_of([5, 3, 1], 1, every=205)]
    (line,) = curves_figure(sections(*runs)).axes[0].lines
    assert line.get_xydata().tolist() == [[202.5, 6.5], [300, 6], [405, 4.5], [615, 3.5]]


@pytest.mark.parametrize("draw", [results_figure, curves_figure])
def test_games_share_panels_that_fit_their_own_data_and_stay_apart(draw):
    runs = [
        run_of([last + 1, last, seed], seed, variant=variant, every=every + seed)
        for variant, last, every in [("normal", 142, 130), ("misere", 3, 70)]
        for seed in range(3)
    ]
    for point in (point for run in runs for point in run.points):
        point |= {"expected_return": 0, "return_against_perfect": -point["losing_positions"] / 200}
    figure = draw(sections(*runs))
    labels = [axes.get_ylabel().replace("\n", " ") for axes in figure.axes]
    assert labels[: len(labels) // 2] == labels[len(labels) // 2 :]
    assert labels[:2] == ["losing positions", "return against perfect"]
    assert "return against paper" not in labels  # it is constant
    assert len(figure.legends) == 1
    for axes, label in zip(figure.axes, labels, strict=True):
        low, high = axes.get_ylim()
        assert low <= axes.dataLim.y0 <= axes.dataLim.y1 <= high
        if label == "return against perfect":
            assert axes.dataLim.height > 0.8 * (high - low)
    figure.draw_without_rendering()
    boxes = [axes.get_tightbbox().padded(2) for axes in figure.axes]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_long_names_stay_whole_and_do_not_overlap():
    names = [f"{'a long name, ' * 6}{ending}" for ending in "abcde"]
    figure = results_figure(sections(*(run_of([5], axes={"name": name}) for name in names)))
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    legend = " ".join(text.get_text().replace("\n", " ") for text in figure.legends[0].get_texts())
    assert all(name in legend for name in names)


def test_a_game_that_one_seat_wins_shows_each_seats_return():
    run = run_of([1], variant="notakto")
    run.points[0] |= {"return_first": 0.75, "return_second": -1, "exploitability_second": 0, "expected_return": -0.125}
    run.points[0]["return_against_perfect"] = (0.5 - 1) / 2
    (row,) = summary_rows(*sections(run), with_track=False)
    assert (row["return against perfect"], row["return"]) == ("+0.500 / -1.000", "+0.750 / -1.000")
    (axes,) = results_figure(sections(run), View(["return_against_perfect"])).axes
    assert axes.collections[0].get_offsets()[0, 1] == 0.5
    assert axes.get_ylabel().replace("\n", " ").endswith("in the first seat")


def test_the_best_row_has_most_certificates_and_then_the_best_return_against_perfect():
    runs = []
    for name, losing, against_perfect in [("one blunder", 1, -0.755), ("rare slips", 30, -0.011), ("proved", 0, -0.5)]:
        runs.append(run_of([losing], axes={"name": name}))
        runs[-1].points[0]["return_against_perfect"] = against_perfect
    rows = summary_rows(*sections(*runs), with_track=False)
    assert [row["setting"] for row in rows] == ["name=proved", "name=rare slips", "name=one blunder"]


def test_the_page_states_what_the_runs_share_and_the_aids_first():
    shared = {"steps": 500, "exploring_starts": 0.5, "symmetries": True, "init": None, "note": "<b>"}
    (section,) = sections(*(run_of([5], opponents=[{"name": "paper", "noise": noise}], **shared) for noise in (0, 1)))
    assert terminal_lines(section, False)[-1].endswith(": exploring_starts=0.5, symmetries=true.")
    stated = re.findall(r"[\w.]+=[\w&;.]*[\w;]", page_text([section], View(), False).split("</h2>")[1].split("</p>")[0])
    assert stated[:2] == ["exploring_starts=0.5", "symmetries=true"]
    assert stated[2:] == ["algo=ppo", "opponents.0.name=paper", "steps=500", "note=&lt;b&gt;"]


def test_empty_columns_go():
    (row,) = summary_rows(*sections(run_of([5])), with_track=False)
    assert not {"track", "moves", "return", "afterwards", "incomplete"} & set(row)


def test_a_lost_seat_has_nothing_to_prove_and_is_ranked_by_survival(ttt):
    for steps in (1, 20_000):
        config = {"algo": "tabular", "variant": "notakto", "seat": "second", "goal": "budget", "steps": steps}
        ttt_agents.train(config | {"opponents": "paper"}, f"all/{steps}")
    text = ttt("report", "all").out
    rows = re.findall(r"steps=(\d+) +nothing to prove +-1.000 +(\S+)", text)
    assert [steps for steps, _ in rows] == ["20000", "1"]
    assert np.diff([float(n) for _, n in rows]) <= 0
    page = Path("all/report.html").read_text(encoding="utf-8")
    assert "not reached" not in page
    assert "exploitability" not in page
    assert "assisted" not in page + text
    assert [row["nothing_to_prove"] for row in report_rows("all")] == ["1", "1"]


@pytest.mark.parametrize("suffix", ["pdf", "svg", "png"])
def test_the_results_figure_replaces_only_an_earlier_one(ttt, suffix):
    Path("all").mkdir()
    Path("all/progress.csv").write_text("moves,exploitability\n0,1\n")
    for _ in range(2):
        ttt("report", "all", "--plot", f"curves.{suffix}")
    Path(f"curves-results.{suffix}").write_text("mine")
    ttt("report", "all", "--plot", f"curves.{suffix}", status=2)
    assert Path(f"curves-results.{suffix}").read_text() == "mine"
