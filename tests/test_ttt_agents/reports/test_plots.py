import shutil

import pytest

from ttt_agents.reports.figures import plots


@pytest.mark.parametrize("seat", ["second", "both"])
def test_the_noise_curves_legend_holds_long_names(ttt, misere_run, monkeypatch, seat):
    figures = []
    monkeypatch.setattr(plots, "as_bytes", lambda figure, suffix: figures.append(figure) or b"")
    runs = [
        shutil.copytree(misere_run.folder, f"runs/study/variant=misere,opponents.0.noise=0.1,symmetries=false/seed-{n}")
        for n in range(3)
    ]
    ttt("evaluate", *runs, *(["--seat", seat] if seat != "both" else []), "--plot", "noise.png")
    (figure,) = figures
    figure.draw_without_rendering()
    (legend,) = figure.legends
    assert len(legend.get_texts()) == 5
    assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())
