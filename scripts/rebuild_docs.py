"""Rebuild the docs' tables and picture."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np
import yaml
from docs_tables import ROOT, machine, markdown, publish

from ttt_agents.learners.registry import LEARNERS
from ttt_agents.reports.records import Record, find_records, group
from ttt_agents.reports.statistics import cost, median_of_best, spread_text
from ttt_agents.runs.folder import read_score
from ttt_agents.settings.raw import RawConfig
from ttt_agents.storage.files import write_atomically
from ttt_agents.sweeps.running import run_sweep
from ttt_agents.training.reading import read_config
from ttt_envs import Game, make_policy
from ttt_envs.game.seats import SEATS, sides_of
from ttt_envs.game.variants import VARIANTS
from ttt_envs.render.match import Match, Player
from ttt_envs.render.recording import record
from ttt_envs.render.words import counts_text, percent
from ttt_envs.scoring.claims import check_claims
from ttt_envs.scoring.verdicts import move_list

RUNS = ROOT / "runs" / "docs"


def claims_table() -> str:
    rows = [
        [
            claim.variant,
            claim.section,
            claim.claim,
            "holds" if claim.holds else f"**fails**: {move_list(claim.counterexample or ())}",
            counts_text(claim.counts),
        ]
        for claim in check_claims()
    ]
    return markdown(["variant", "section", "claim", "verdict", "counts"], rows)


def claims() -> None:
    publish("paper.md", "claims", claims_table())


def picture() -> None:
    players = [Player(name, make_policy(name)) for name in ("paper", "lookahead")]
    matches = (Match(Game(), players, np.random.default_rng(seed)) for seed in range(100))
    for match in matches:
        match.play_out()
        if match.history.winner:
            write_atomically(ROOT / "docs" / "game.gif", record(match, ".gif"))
            return


def learners() -> None:
    rows: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for label, runs in _finished(ROOT / "configs" / "sweeps" / "learners.yaml", RUNS / "learners").items():
        choice = dict(part.split("=") for part in label.split(", "))
        rows[choice["algo"], choice["against"]][choice["variant"]] = _cell(runs)
    table = [[*row, *map(rows[row].get, VARIANTS)] for row in sorted(rows, key=lambda row: [*LEARNERS].index(row[0]))]
    publish("learners.md", "results", f"{markdown(['learner', 'against', *VARIANTS], table)}\n\n{machine()}")


def ladder() -> None:
    rows = []
    for path in sorted((ROOT / "configs" / "ladder").glob("*.yaml")):
        with tempfile.TemporaryDirectory() as scratch:
            sweep = Path(scratch, "sweep.yaml")
            sweep.write_text(
                yaml.safe_dump({"base": RawConfig.of(path).data, "grid": {"algo": [*LEARNERS]}, "seeds": 3})
            )
            groups = _finished(sweep, RUNS / "ladder" / path.stem)
        runs = [run for members in groups.values() for run in members]
        rung = f"[{path.stem}](../configs/ladder/{path.name})" + " **open**" * all(not run.certificate for run in runs)
        budget = f"{read_config(RawConfig.of(path)).steps / 1e6:g}M"
        rows.append([rung, budget, *(_cell(groups[f"algo={algo}"], with_rate=True) for algo in LEARNERS)])
    publish("ladder.md", "results", f"{markdown(['rung', 'budget', *LEARNERS], rows)}\n\n{machine()}")


def _finished(sweep: Path, folder: Path) -> dict[str, list[Record]]:
    if run_sweep(sweep, folder):
        raise SystemExit("Some runs failed, so the table stays as it was.")
    return group(find_records([folder]))


def _cell(runs: list[Record], with_rate: bool = False) -> str:
    certified, missed = [run for run in runs if run.certificate], [run for run in runs if not run.certificate]
    count = f"{len(certified)}/{len(runs)}"
    if not missed:
        return f"{count}, {spread_text(runs, 'seconds')} s"
    parts = [f"**{count}**"]
    if certified:
        parts.append(f"{median(cost(run, 'seconds') for run in certified):.1f} s")
    parts.append(f"exploitability {median_of_best(missed, 'exploitability'):g}")
    if with_rate:
        parts.append(f"optimal moves {percent(median(map(_optimal_move_rate, missed)))}")
    return ", ".join(parts)


def _optimal_move_rate(run: Record) -> float:
    """From the final score, because checks on a large board do not ask about every position."""
    scores, sides = read_score(run.folder)[1], sides_of(run.settings["seat"])
    return sum(scores[SEATS[side]].optimal_move_rate for side in sides) / len(sides)


def main() -> None:
    parts = {part.__name__: part for part in (claims, picture, learners, ladder)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
