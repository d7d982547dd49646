"""`ttt train`, `ttt sweep` and `ttt report`, the commands that write or read run folders."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ttt_agents.cli import options, output

Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change any setting, such as ppo.entropy=0.1 or opponents.0.noise=0.2."),
]


@options.with_flag_groups
def train(
    config: Annotated[
        Path | None,
        Argument(
            help="The variant to learn: normal, misere or notakto; by default normal. Or give a YAML file of settings, "
            "the name of one that comes with the package, or the folder of an earlier run."
        ),
    ] = None,
    variant: options.Variant = None,
    algo: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The learner: tabular, which keeps a table as the tutorial does; ppo, dqn or alphazero, which train a "
            "neural network; or your own, as file.py:Class. The default is ppo.",
        ),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Any whole number. The same seed trains the same agent.")
    ] = None,
    steps: Annotated[
        str | None, Option(metavar="N", help="The most moves that the learner may make, such as 100000 or 1e6.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="The folder in which to save this training run; by default a new one under runs/."),
    ] = None,
    init: Annotated[Path | None, Option(metavar="RUN", help="Begin with what the run in this folder learned.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run that is saved in the --out folder.")] = False,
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
    if config is not None:
        _refuse_other_than_settings(config)
    flags = {"variant": variant, "steps": steps, "algo": algo, "seed": seed, "init": init} | asdict(size)
    overrides = [(key, value, CommandLine(f"--{key}")) for key, value in flags.items() if value is not None]
    with output.stdout_to_stderr():
        plan, folder = make_plan(config, out, resume, [*overrides, *parse_overrides(settings or ())], trust)
        run = run_training(plan, folder, resume, progress=True)
    output.say(scorecard([run]))


def _refuse_other_than_settings(config: Path) -> None:
    """Explain two likely slips in the argument of `ttt train`: a mistyped variant, and an agent's own file."""
    from ttt_agents.settings.raw import config_file, shipped_configs
    from ttt_envs.errors import InputError, choices_for
    from ttt_envs.game.variants import VARIANTS

    if config.suffix.lower() == ".py":
        raise InputError(
            f"{config} is Python code, but ttt train takes a variant or a YAML file of settings.",
            "To score your own agent, use ttt evaluate.",
        )
    if not config.suffix and not config_file(config).exists():
        choices = choices_for(config.as_posix(), VARIANTS, {name: name for name in shipped_configs()})
        raise InputError(f"No variant or file is named {str(config)!r}.", f"{choices} Or give a YAML file of settings.")


def sweep(
    config: Annotated[
        Path,
        Argument(help="A YAML file with the shared settings under base, the settings to vary under grid, and seeds."),
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="The sweep's folder; by default under runs/, named after the config. Finished runs in the folder are "
            "skipped, interrupted runs resume, and damaged runs are repaired or trained again.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="A Dask scheduler's address, such as tcp://host:8786. Code that the config names is sent to the "
            "workers, with the modules that it imports from its own folder. Its data files are not sent.",
        ),
    ] = None,
    workers: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="How many runs to train at once; by default one for each core. A run whose process dies is tried up "
            "to three times. If a run fails, the others go on, and the exit status is 1.",
        ),
    ] = None,
    settings: Settings = None,
    trust: options.Trust = False,
) -> None:
    """Train many agents, one for each combination of settings and seed."""
    from ttt_agents.settings.raw import parse_overrides
    from ttt_agents.sweeps.sweep import run_sweep

    if run_sweep(config, out or Path("runs", config.stem), scheduler, workers, parse_overrides(settings or ()), trust):
        raise Exit(1)


def report(
    folders: Annotated[list[Path], Argument(metavar="FOLDER", help="Folders that ttt train or ttt sweep saved.")],
    out: Annotated[
        Path | None, Option(metavar="PATH", help="The page to write; by default report.html in the first folder.")
    ] = None,
    plot: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Also save the learning curves as a .pdf, .svg or .png, and the results as NAME-results beside them. "
            "A figure is 7 inches wide, or 3.4 with a single panel, and has 8-point letters.",
        ),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option(
            "--metric",
            metavar="NAME",
            help="A column of the runs' progress.csv to plot. Repeat the flag for more. For a column of SB3's log, "
            "leave out the prefix exact/.",
        ),
    ] = None,
    x: Annotated[
        str | None,
        Option(
            "--x",
            metavar="NAME",
            help="What measures training in the figures: steps (the learner's moves), moves (both players') or "
            "seconds. The default is moves, or steps if some log counts no moves.",
        ),
    ] = None,
) -> None:
    """Compare training runs on one web page, with a spreadsheet beside it."""
    from ttt_agents.reports.page import write_report

    output.say(write_report(folders, out or folders[0] / "report.html", plot, metrics or (), x))
