"""Finding the one agent in a submission, without running any of its code."""

import ast
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from symtable import Symbol, symtable

from ttt_agents.grading.archives import is_archive, unpack
from ttt_agents.loading.importing import compile_source
from ttt_envs.errors import InputError

FOLLOW_THE_TEMPLATE = "Follow the template, which `ttt grade --template` prints: set LAYOUT, and define move."
HAND_IN_ONE_ZIP = "Hand in agent.py and the files that it loads as one zip."

_MOST_NAMED = 3  # the most candidates that an error names
_TEMPLATES_FILE = "agent.py"
_DOCUMENTS = (".ipynb", ".pdf", ".docx")
_USUAL_NAMES = {"policy", "move", "play", "agent", "get_move", "best_move", "choose_move", "make_move", "next_move"}
_USUAL_NAMES |= {"get_action", "network", "minimax"}
# A function with such a parameter, as in `make_move(board, cell)`, carries out a move and does not choose one.
_NAMES_OF_A_MOVE = {"cell", "move", "action", "pos", "position", "row"}


@dataclass(frozen=True)
class Agent:
    """Where a submission's agent is."""

    path: Path  # a script, or a model's file
    name: str = ""  # the agent's name in the script; empty for a model's file
    passed_over: tuple[str, ...] = ()  # the other scripts that the student may have meant

    @property
    def label(self) -> str:
        return f"{self.path.name}:{self.name}" if self.name else self.path.name


def locate(submission: Path, scratch: Path) -> Agent:
    """The agent in a file, a folder or a zip. A zip is unpacked into `scratch`."""
    if is_archive(submission):
        found = candidates(unpack(submission, scratch))
    else:
        found = candidates(submission)
        if len(found) == 1 and not found[0].name and is_archive(found[0].path):  # Moodle puts a zip into a folder
            found = candidates(unpack(found[0].path, scratch))
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(f"{agent.path}:{agent.name}".rstrip(":") for agent in found[:_MOST_NAMED])
        more = f", or {len(found) - _MOST_NAMED} more" if len(found) > _MOST_NAMED else ""
        raise InputError(f"The agent may be {choices}{more}.", f"Hand in only one. {FOLLOW_THE_TEMPLATE}")
    if submission.suffix.lower() in _DOCUMENTS:
        raise InputError("A notebook or a report cannot be graded.", f"Hand in a .py file. {FOLLOW_THE_TEMPLATE}")
    if submission.is_file() and submission.suffix.lower() not in (".py", ".zip"):
        raise InputError("This file is no agent by itself, and may belong to another submission.", HAND_IN_ONE_ZIP)
    raise InputError("No agent was found.", FOLLOW_THE_TEMPLATE)


def candidates(root: Path) -> list[Agent]:
    """What may be the agent in a file or a folder: something in a script, or else a run, or else a zip."""
    inside = [path for path in root.rglob("*") if not _is_hidden(path.relative_to(root))]
    files = sorted(path for path in [root, *inside] if path.is_file())
    scripts = [path for path in files if path.suffix.lower() == ".py"]
    return (
        _in_scripts(scripts)
        or [Agent(path) for path in files if path.name == "policy.safetensors"]
        or [Agent(path) for path in files if path.suffix.lower() == ".zip"]
    )


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _in_scripts(scripts: list[Path]) -> list[Agent]:
    """The agents in the scripts that mention LAYOUT, or in all the scripts if none does."""
    preferred = [path for path in scripts if b"LAYOUT" in path.read_bytes()] or scripts
    preferred = [path for path in preferred if not _only_borrows(path)] or preferred
    found = _in_the_templates_file(preferred) or [Agent(path, name) for path in preferred for name in _agents_in(path)]
    if any(agent.path.name.lower() == _TEMPLATES_FILE for agent in found):
        return found
    # An agent.py that lacks LAYOUT may be the real work, beside an untouched template, so the teacher is told of it.
    passed_over = tuple(path.name for path in scripts if path.name.lower() == _TEMPLATES_FILE)
    return [replace(agent, passed_over=passed_over[:1]) for agent in found]


def _only_borrows(script: Path) -> bool:
    """Whether a script other than agent.py imports both `move` and `LAYOUT`, as a test of the agent does."""
    with suppress(SyntaxError, ValueError):  # a broken script is reported later, if it matters
        imported = {
            symbol.get_name() for symbol in _global_symbols(_parse(script), script.name) if symbol.is_imported()
        }
        return {"LAYOUT", "move"} <= imported and script.name.lower() != _TEMPLATES_FILE
    return False


def _in_the_templates_file(scripts: list[Path]) -> list[Agent]:
    """The agents in agent.py, if there is one such file and every other script lies in or under its folder."""
    named = [path for path in scripts if path.name.lower() == _TEMPLATES_FILE]
    if len(named) != 1 or not all(path.is_relative_to(named[0].parent) for path in scripts):
        return []
    found, others = [Agent(named[0], name) for name in _agents_in(named[0])], []
    for path in scripts:
        with suppress(SyntaxError, ValueError):  # a broken draft does no harm to agent.py
            if path != named[0] and _agents_in(path):
                others.append(path.relative_to(named[0].parent).as_posix())
    return [replace(agent, passed_over=tuple(others)) for agent in found]


def _agents_in(script: Path) -> list[str]:
    """The names in a script that may be its agent.

    A script that follows the template has one agent, `move`. In any other script, each function, model or import with
    a usual name may be the agent, unless it is a helper, as `minimax` is when `best_move` calls it.
    """
    module = _parse(script)
    symbols = _global_symbols(module, script.name)
    imported = {symbol.get_name() for symbol in symbols if symbol.is_imported()}
    defined = {symbol.get_name() for symbol in symbols if symbol.is_assigned()}
    if {"LAYOUT", "move"} <= imported | defined:
        return ["move"]
    variables = {ast.unparse(each.targets[0]) for each in module.body if isinstance(each, ast.Assign)}
    # A function with no parameters cannot be given a board. It is no agent, and may well be a `main` that calls one.
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef) and node.args.args]
    choosers = {function.name for function in functions if function in module.body and not _takes_a_move(function)}
    helpers = {name for function in functions for name in _other_names_in(function)}
    return sorted(((imported | variables | choosers) & _USUAL_NAMES) - helpers)


def _parse(script: Path) -> ast.Module:
    module: ast.Module = compile_source(script.read_bytes(), script.name, ast.PyCF_ONLY_AST)
    return module


def _global_symbols(module: ast.Module, filename: str) -> list[Symbol]:
    """The script's global names as Python's compiler sees them, which includes those set inside `if` or `try`."""
    try:
        return symtable(ast.unparse(module), filename, "exec").get_symbols()
    except SyntaxError:
        compile(module, filename, "exec")  # raises the same error, with the line that it has in the student's file
        raise


def _takes_a_move(function: ast.FunctionDef) -> bool:
    """Whether a parameter after the board is a move."""
    return any(parameter.arg in _NAMES_OF_A_MOVE for parameter in function.args.args[1:])


def _other_names_in(function: ast.FunctionDef) -> set[str]:
    """The names that a function uses, apart from its own: recursion does not make a function a helper."""
    return {node.id for node in ast.walk(function) if isinstance(node, ast.Name)} - {function.name}
