"""`ttt train`, `ttt sweep` and `ttt report`, the commands that write or read run folders."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ttt_agents.cli import options, output

Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override any setting, such as ppo.entropy=0.1.")
]


@options.with_flag_groups
def train(
    config: Annotated[
        Path | None,
        Argument(help="A variant, a YAML file, a shipped config's name or a run folder; by default the normal game."),
    ] = None,
    variant: options.Variant = None,
    algo: Annotated[str | None, Option(help="ppo, dqn, tabular, alphazero, or your own as file.py:Class.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same run.")] = None,
    steps: Annotated[str | None, Option(metavar="N", help="The budget, in the learner's moves, such as 1e6.")] = None,
    out: Annotated[Path | None, Option(help="The run folder; by default a new one under runs/.")] = None,
    init: Annotated[Path | None, Option(help="An earlier run whose weights to start from.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the run folder's last checkpoint.")] = False,
    settings: Settings = None,
    trust: options.Trust = False,
    *,
    size: options.BoardSize,
) -> None:
    """Train an agent until it is proved unbeatable."""
    from ttt_agents.reports.scorecard import scorecard
    from ttt_agents.settings.raw import CommandLine, parse_overrides
    from ttt_agents.training.run import make_plan, run_training

    if config is not None and variant is None and options.is_a_variant(config):
        config, variant = None, str(config)
    flags = {"variant": variant, "steps": steps, "algo": algo, "seed": seed, "init": init} | asdict(size)
    overrides = [(key, value, CommandLine(f"--{key}")) for key, value in flags.items() if value is not None]
    plan, folder = make_plan(config, out, resume, [*overrides, *parse_overrides(settings or ())], trust)
    output.say(scorecard([run_training(plan, folder, resume, progress=True)]))


def sweep(
    config: Annotated[Path, Argument(help="A YAML file with base, grid and seeds.")],
    out: Annotated[
        Path | None, Option(help="The sweep's folder; by default under runs/, named after the config.")
    ] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address, such as tcp://host:8786.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Local processes; by default one per core.")] = None,
    settings: Settings = None,
    trust: options.Trust = False,
) -> None:
    """Train a grid of settings by seeds, here or on a cluster."""
    from ttt_agents.settings.raw import parse_overrides
    from ttt_agents.sweeps.sweep import run_sweep

    if run_sweep(config, out or Path("runs", config.stem), scheduler, workers, parse_overrides(settings or ()), trust):
        raise Exit(1)


def report(
    folders: Annotated[list[Path], Argument(metavar="FOLDER...", help="Run or sweep folders.")],
    out: Annotated[Path | None, Option(help="The page; by default report.html in the first folder.")] = None,
    plot: Annotated[
        Path | None, Option(help="Also write the curves as a .pdf, .svg or .png, and the results beside it.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option("--metric", metavar="NAME", help="A column of progress.csv to plot. Repeat it for more panels."),
    ] = None,
) -> None:
    """Turn runs into one HTML page, with a CSV beside it."""
    from ttt_agents.reports.page import write_report

    output.say(write_report(folders, out or folders[0] / "report.html", plot, metrics or ()))
