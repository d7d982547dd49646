"""Rebuild the docs' tables."""

import argparse
import csv
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from docs_tables import ROOT, RUNS, machine, markdown, publish

from ttt_agents import load, train
from ttt_agents.learners.registry import LEARNERS
from ttt_agents.reports.records import RunRecord, find_records, group
from ttt_agents.reports.statistics import cost, cost_text, median_of, spread_text
from ttt_agents.runs.folder import RunFolder
from ttt_agents.settings.raw import RawConfig
from ttt_agents.settings.yaml_text import dump_yaml
from ttt_agents.sweeps.sweep import run_sweep
from ttt_agents.training.config_reader import read_config
from ttt_envs.game.game import seat_value
from ttt_envs.game.rules import Array
from ttt_envs.game.seats import SEATS, sides_of
from ttt_envs.game.solver import solve
from ttt_envs.game.variants import VARIANTS
from ttt_envs.policies.protocol import GamePolicy
from ttt_envs.render.text.words import counts_text, percent
from ttt_envs.scoring.claims import check_claims
from ttt_envs.scoring.judge import judge_exactly
from ttt_envs.scoring.verdicts import move_list

_ASSISTED = ["ppo", "dqn", "tabular"]
_RECIPE = ROOT / "configs" / "self-play" / "any-board.yaml"
_SELF_PLAY_BOARDS = [(3, 3, 3), (3, 4, 3), (3, 5, 3), (3, 5, 4), (4, 4, 3), (4, 4, 4)]  # rows, columns and line
_ABLATED_GAME = {"variant": "misere", "rows": 4, "cols": 4, "line": 4}
_ABLATION_BUDGET = 600_000
_WITHOUT: dict[str, dict[str, Any]] = {
    "the hunt": {"hunt_every": None},
    "commitment": {"inertia": 0.9, "sharpness": 3, "logit_range": None},
    "averaging": {"averaging": None},
    "safe straying": {"safe_straying": False},
}
_PLAIN_ON_4X4 = {"rows": 4, "cols": 4, "alphazero": {"half_life": 4e5, "buffer_size": 2e5}}
# What each game of the study on search changes in the recipe. Its section `alphazero` replaces the recipe's.
_PLAIN_SELF_PLAY: dict[str, dict[str, Any]] = {
    "3x4-misere": {"variant": "misere", "cols": 4, "alphazero": {"half_life": 3e5}},
    "4x4-line3-misere": {"variant": "misere", "line": 3, **_PLAIN_ON_4X4},
    "4x4-line4-notakto": {"variant": "notakto", "line": 4, **_PLAIN_ON_4X4},
}


def claims_table() -> str:
    rows = [
        [
            claim.variant,
            claim.section,
            claim.claim,
            ("holds" if claim.holds else "**fails**")
            + (f", as in {move_list(claim.counterexample)}" if claim.counterexample else ""),
            counts_text(claim.counts),
        ]
        for claim in check_claims()
    ]
    return markdown(["variant", "section", "claim", "verdict", "counts"], rows)


def claims() -> None:
    publish("paper.md", "claims", claims_table())


def learners() -> None:
    rows: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for label, runs in finished_runs(ROOT / "configs" / "sweeps" / "learners.yaml", RUNS / "learners").items():
        choice = dict(part.split("=") for part in label.split(", "))
        rows[choice["algo"], choice["against"]][choice["variant"]] = _cell(runs)
    table = [[*row, *map(rows[row].get, VARIANTS)] for row in sorted(rows, key=lambda row: [*LEARNERS].index(row[0]))]
    publish(
        "learners.md",
        "results",
        f"{markdown(['learner, on the assisted track', 'against', *VARIANTS], table)}\n\n{machine()}",
    )


def ladder() -> None:
    rows = []
    for path in sorted((ROOT / "configs" / "ladder").glob("*.yaml")):
        groups = _on_seeds(path, {"algo": _ASSISTED}, 3)
        budget = f"{read_config(RawConfig.of(path)).steps / 1e6:g}M"
        rows.append([_link(path), budget, *(_cell(groups[f"algo={algo}"], with_rate=True) for algo in _ASSISTED)])
    publish("ladder.md", "assisted", f"{markdown(['assisted track', 'budget', *_ASSISTED], rows)}\n\n{machine()}")


def self_play() -> None:
    runs = {}
    for (rows, cols, line), variant in product(_SELF_PLAY_BOARDS, VARIANTS):
        game = {"variant": [variant], "rows": [rows], "cols": [cols], "line": [line]}
        (runs[f"{rows}x{cols}, {line}", variant],) = _on_seeds(
            _RECIPE, game, 5, f"{rows}x{cols}-{line}-{variant}"
        ).values()
    publish("ladder.md", "self-play", self_play_table(runs))


def self_play_table(runs_by_game: dict[tuple[str, str], list[RunRecord]]) -> str:
    rows = []
    for (board, variant), runs in runs_by_game.items():
        slowest = cost_text(max(cost(run, "seconds") for run in runs), "seconds")
        steps = cost_text(median(cost(run, "steps") for run in runs), "steps")
        certified = f"{sum(run.certificate is not None for run in runs)}/{len(runs)}"
        seconds = cost_text(median(cost(run, "seconds") for run in runs), "seconds")
        rows.append([board, variant, certified, seconds, slowest, steps, _hunted(runs)])
    header = ["board, line", "variant", "certified", "seconds", "slowest seed", "steps", "positions hunted"]
    return f"{markdown(header, rows)}\n\n{machine()}"


def ablation() -> None:
    """The hardest rung, with one part left out at a time."""
    (whole,) = _on_seeds(_RECIPE, {}, 3, "every-part", _ABLATED_GAME).values()
    grid = {
        "without": {name: {"alphazero": settings, "steps": _ABLATION_BUDGET} for name, settings in _WITHOUT.items()}
    }
    groups = {"with every part": sorted(whole, key=lambda run: run.folder)} | _on_seeds(
        _RECIPE, grid, 3, "ablation", _ABLATED_GAME
    )

    def result(run: RunRecord) -> str:
        if run.certificate is None:
            return f"none; {_losing(run.best['losing_positions'])}"
        return cost_text(cost(run, "steps"), "steps")

    rows = [[name.replace("=", " "), *map(result, runs)] for name, runs in groups.items()]
    publish("self-play.md", "ablation", markdown(["steps to a certificate", "seed 0", "seed 1", "seed 2"], rows))


def _hunted(runs: list[RunRecord]) -> str:
    """The median of the positions that the hunt had visited by the last check."""
    visited = []
    for run in runs:
        with RunFolder(run.folder).progress.open() as sheet:
            visited.append(float([*csv.DictReader(sheet)][-1].get("hunt/visited") or 0))
    return f"{median(visited):,.0f}"


def search() -> None:
    """What a search does to the errors of networks whose training was cut short."""
    rows = []
    for rung, plain in _PLAIN_SELF_PLAY.items():
        config = RawConfig.of(_RECIPE).data | plain
        cut_short = {"goal": "budget", "steps": 60_000, "check_every": 60_000}
        run = train(config | cut_short, RUNS / "search" / rung, resume=True)
        bare = np.concatenate(losing_positions(load(run)))
        rules, value = run.policy.game.rules, max(seat_value(run.policy.game, side) for side in (0, 1))
        for simulations in (4, 16, 64, 256):
            policy = load(run, search=simulations)
            left = np.concatenate(losing_positions(policy))
            mended = -solve(rules).values_of(rules.play(bare, policy.answer(bare))) >= value
            hidden, new = ~mended & ~np.isin(bare, left), ~np.isin(left, bare)
            counts = len(bare), simulations, mended.sum(), hidden.sum(), new.sum(), len(left)
            rows.append([rung, *(f"{count:,}" for count in counts)])
    header = [
        "game",
        "losing positions, bare",
        "simulations",
        "mended",
        "hidden",
        "new",
        "with search",
    ]
    publish("self-play.md", "search", markdown(header, rows))


def losing_positions(policy: GamePolicy) -> list[Array]:
    """Their keys, in each seat that is not lost with best play."""
    seats = [judge_exactly(policy, side, complete=False) for side in (0, 1) if seat_value(policy.game, side) >= 0]
    return [seat.exact_table.keys(seat.losing_turns) for seat in seats]


def _on_seeds(
    config: Path, grid: dict[str, Any], seeds: int, name: str | None = None, game: dict[str, Any] | None = None
) -> dict[str, list[RunRecord]]:
    with tempfile.TemporaryDirectory() as scratch:
        sweep = Path(scratch, "sweep.yaml")
        sweep.write_text(dump_yaml({"base": RawConfig.of(config).data | (game or {}), "grid": grid, "seeds": seeds}))
        return finished_runs(sweep, RUNS / config.parent.name / (name or config.stem))


def _link(config: Path) -> str:
    return f"[{config.stem}](../{config.relative_to(ROOT).as_posix()})"


def finished_runs(sweep: Path, folder: Path) -> dict[str, list[RunRecord]]:
    if run_sweep(sweep, folder):
        raise SystemExit("Some runs failed, so the docs stay as they were.")
    return group(find_records([folder]))


def _cell(runs: list[RunRecord], with_rate: bool = False) -> str:
    certified, missed = [run for run in runs if run.certificate], [run for run in runs if not run.certificate]
    count = f"{len(certified)}/{len(runs)}"
    if not missed:
        return f"{count}, {spread_text(runs, 'seconds')} s"
    parts = [f"**{count}**"]
    if certified:
        parts.append(f"{median(cost(run, 'seconds') for run in certified):.1f} s")
    best = [run.best for run in missed]
    parts.append(f"exploitability {median_of(best, 'exploitability'):g}")
    if with_rate:
        parts.append(f"optimal moves {percent(median(map(_optimal_move_rate, missed)))}")
    return ", ".join(parts)


def _losing(count: float) -> str:
    return f"{count:,g} losing position{'' if count == 1 else 's'}"


def _optimal_move_rate(run: RunRecord) -> float:
    """From the final score, because checks on a large board do not ask about every position."""
    scores, sides = RunFolder(run.folder).read_score().scores, sides_of(run.settings["seat"])
    return sum(scores[SEATS[side]].optimal_move_rate or 0 for side in sides) / len(sides)


def main() -> None:
    parts = {part.__name__: part for part in (claims, learners, ladder, self_play, ablation, search)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
