"""The `ttt` command. Begin with `main` below, which runs a command and turns its errors into messages.

The commands are in `evaluating.py`, `playing.py`, `solving.py`, `experiments.py` and `grading.py`. `options.py`
declares the flags that they share, and `output.py` prints for them.
Each command imports what it needs only when it runs, so that `--help` is instant.
"""

import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NoReturn

import typer

from ttt_agents.cli import evaluating, experiments, grading, output, playing, solving

app = typer.Typer(
    help="Train tic-tac-toe agents, score them exactly, and watch or play games.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_EXAMPLES: dict[Callable[..., None], list[str]] = {
    experiments.train: ["misere", "--variant notakto --algo tabular --steps 1e5 --out runs/mine"],
    evaluating.evaluate: ["runs/misere", "agent.py", "model.zip paper --full"],
    playing.play: ["--variant misere", "--opponent runs/misere --seat first", "human"],
    playing.watch: ["paper random", "misere paper random", "lookahead --refutation --out strip.png"],
    solving.solve: ["misere", "--variant notakto --moves 4,1"],
    solving.paper: ["--full"],
    experiments.sweep: ["grid.yaml --out runs/grid"],
    experiments.report: ["runs/grid --plot curves.pdf"],
    grading.grade: ["--template > agent.py", "agent.py", "submissions grades.csv --variant misere"],
}


def _examples(lines: list[str]) -> str:
    """The closing section of a help page. The leading `\\b` tells Typer not to rewrap the lines."""
    return "\b\nExamples:\n" + "\n".join(f"  ttt {line}" for line in lines)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # imported late, because the import would slow every command's start

        print(f"ttt-envs {version('ttt-envs')}")
        raise typer.Exit


@app.callback(epilog=_examples(["train misere", "evaluate runs/misere", "play runs/misere"]))
def _common_options(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


for _command, _lines in _EXAMPLES.items():
    _epilog = _examples([f"{_command.__name__} {line}" for line in _lines])
    # Typer cuts off a long docstring in the list of commands, but wraps the same text if it is given as `short_help`.
    app.command(short_help=_command.__doc__, epilog=_epilog)(_command)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run `ttt` with `arguments`, by default those of the process, and exit with the command's status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # escape the characters that a console cannot encode
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        sys.exit(_run(list(sys.argv[1:] if arguments is None else arguments) or ["--help"]))


def _run(arguments: list[str]) -> int:
    """Run one command and return its exit status.

    Typer's own runner is not used: it would drop the advice on resuming after Ctrl-C and wrap errors in usage text.
    """
    command = typer.main.get_command(app)
    try:
        with command.make_context("ttt", arguments) as context:
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as request:
        return request.exit_code
    except KeyboardInterrupt as interruption:
        output.say(f"\n{str(interruption) or 'Stopped.'}", file=sys.stderr)
        return 128 + int(getattr(interruption, "signal_number", signal.SIGINT))
    except BrokenPipeError:  # the reader has gone, as with `| head`, so discard the output that is still buffered
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        from ttt_envs.errors import InputError

        if hasattr(error, "format_message"):  # a usage error, whose class differs between releases of typer
            path = getattr(getattr(error, "ctx", None), "command_path", "ttt")
            output.say(f"Error: {' '.join(error.format_message().split())}\nSee: {path} --help", file=sys.stderr)
        elif isinstance(error, InputError | OSError):
            output.say(f"Error: {error}", file=sys.stderr)
        else:
            raise
        return 2
    return 0


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    output.say(f"Warning: {message}", file=sys.stderr)
