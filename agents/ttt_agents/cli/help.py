"""The layout of `--help`, which names each flag's value (`--plot FILE`) where typer would print a Python type."""

import textwrap
from typing import Any

from typer.core import TyperCommand

# The word that stands for a flag's value. Any other flag uses its own name in capitals, as in `--seat SEAT`.
_PLACEHOLDERS = {"out": "PATH", "plot": "FILE", "init": "RUN", "normalize": "FILE", "noise": "CHANCE", "moves": "CELLS"}
_PLACEHOLDERS |= dict.fromkeys(("rows", "cols", "line", "seed", "games", "search", "workers"), "N")
_PLACEHOLDERS |= {"scheduler": "ADDRESS", "wrapper": "CODE", "opponent": "AGENT"}
_ARGUMENTS, _OPTIONS, _BOARD, _ADVANCED = _SECTIONS = ("Arguments", "Options", "Other boards", "Advanced options")
# The flags that a beginner can do without, which stand in sections of their own after the other options.
_SECTION_OF_FLAG = dict.fromkeys(("rows", "cols", "line"), _BOARD)
_SECTION_OF_FLAG |= dict.fromkeys(("init", "set", "scheduler", "trust", "json", "noise", "games"), _ADVANCED)
_SECTION_OF_FLAG |= dict.fromkeys(("last", "search", "normalize", "wrapper"), _ADVANCED)
_SECTION_OF_FLAG |= dict.fromkeys(("per-game", "sample", "mask", "unbatched"), _ADVANCED)


class Command(TyperCommand):
    """A typer command that prints its help in this layout.

    `ctx` and `formatter` are typed Any because their classes come from click in some releases of typer, and from
    typer's own copy of click in others.
    """

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = filter(_is_argument, self.params)
        return ["[OPTIONS]", *(_label(each) if each.required else f"[{_label(each)}]" for each in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title in _SECTIONS:
            parameters = [each for each in self.get_params(ctx) if _section(each) == title]
            if parameters:
                with formatter.section(title):
                    formatter.write_dl([(_label(each), _explanation(each)) for each in parameters])
            if "layout" in map(_name, parameters):
                _write_layouts(formatter)


def examples(lines: list[str]) -> str:
    """The closing section of a help page. The leading `\\b` tells click not to rewrap the lines."""
    return "\b\nExamples:\n" + "\n".join(f"  ttt {line}" for line in lines)


def _write_layouts(formatter: Any) -> None:
    """List the layouts. They are imported here, so that only a help page with `--layout` waits for numpy to load."""
    from ttt_envs.game.layouts import LAYOUTS

    text = f"{', '.join(LAYOUTS)}. The manual describes each in docs/policies.md."
    with formatter.section("Layouts"):
        for line in textwrap.wrap(text, formatter.width - formatter.current_indent, break_on_hyphens=False):
            formatter.write_text(line)


def _section(parameter: Any) -> str:
    return _ARGUMENTS if _is_argument(parameter) else _SECTION_OF_FLAG.get(_name(parameter), _OPTIONS)


def _name(parameter: Any) -> str:
    return str(parameter.opts[0].lstrip("-"))


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _label(parameter: Any) -> str:
    name = _name(parameter)
    value: str = parameter.metavar or _PLACEHOLDERS.get(name, name.upper())
    if _is_argument(parameter):
        return value.removesuffix("...") + ("..." if parameter.nargs == -1 else "")
    flags = ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {value}"


def _explanation(parameter: Any) -> str:
    text = parameter.help or ""
    return f"{text} The default is {parameter.default}." if parameter.default else text
