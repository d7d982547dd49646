"""The layout of `--help`, which names each flag's value (`--plot FILE`) where typer would print a Python type."""

from typing import Any

from typer.core import TyperCommand

# The word that stands for a flag's value. Any other flag uses its own name in capitals, as in `--seat SEAT`.
_PLACEHOLDERS = {"out": "PATH", "plot": "FILE", "init": "RUN", "normalize": "FILE", "noise": "CHANCE", "moves": "CELLS"}
_PLACEHOLDERS |= dict.fromkeys(("rows", "cols", "line", "seed", "games", "search", "workers"), "N")


class Command(TyperCommand):
    """A typer command that prints its help in this layout.

    `ctx` and `formatter` are typed Any because their classes come from click in some releases of typer, and from
    typer's own copy of click in others.
    """

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = filter(_is_argument, self.params)
        return ["[OPTIONS]", *(_label(each) if each.required else f"[{_label(each)}]" for each in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, lists_arguments in (("Arguments", True), ("Options", False)):
            parameters = [each for each in self.get_params(ctx) if _is_argument(each) == lists_arguments]
            if parameters:
                with formatter.section(title):
                    formatter.write_dl([(_label(each), _explanation(each)) for each in parameters])


def examples(lines: list[str]) -> str:
    """The closing section of a help page. The leading `\\b` tells click not to rewrap the lines."""
    return "\b\nExamples:\n" + "\n".join(f"  ttt {line}" for line in lines)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _label(parameter: Any) -> str:
    name = parameter.opts[0].lstrip("-")
    value: str = parameter.metavar or _PLACEHOLDERS.get(name, name.upper())
    if _is_argument(parameter):
        return value.removesuffix("...") + ("..." if parameter.nargs == -1 else "")
    flags = ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {value}"


def _explanation(parameter: Any) -> str:
    text = parameter.help or ""
    return f"{text} The default is {parameter.default}." if parameter.default else text
