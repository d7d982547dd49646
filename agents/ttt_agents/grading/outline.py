"""A student's code as syntax trees. Nothing here runs that code."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ttt_agents.loading.importing import compile_source

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def parse(script: Path) -> ast.Module:
    module: ast.Module = compile_source(script.read_bytes(), script.name, ast.PyCF_ONLY_AST)
    return module


@dataclass(frozen=True)
class Statement:
    """A statement at the top level of one of a submission's files."""

    file: str  # relative to the folder of the agent's script
    node: ast.stmt


def statements_of(script: Path) -> list[Statement]:
    """What loading `script` runs: its own statements, and those of each file beside it that is imported."""
    statements, files = [], [script]
    for file in files:  # the list grows as imports are found
        with suppress(SyntaxError, ValueError):  # a file that cannot be parsed cannot have been imported either
            for node in _outside_main_block(parse(file)):
                statements.append(Statement(file.relative_to(script.parent).as_posix(), node))
                for imported in _imported_files(node, file, script.parent):
                    if imported not in files:
                        files.append(imported)
    return statements


def imported_names(node: ast.AST) -> Iterator[tuple[str, str]]:
    """For each name that an import statement binds, that name and the dotted name for which it stands."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            package = alias.name.partition(".")[0]
            yield (alias.asname, alias.name) if alias.asname else (package, package)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield alias.asname or alias.name, ".".join(filter(None, [node.module, alias.name]))


def imported_modules(node: ast.AST) -> list[str]:
    """The dotted names that an import statement asks for. The last part of each may be a module, or a name in one."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [dotted for _, dotted in imported_names(node)]


def _outside_main_block(module: ast.Module) -> Iterator[ast.stmt]:
    for node in module.body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            yield from node.orelse
        else:
            yield node


def _imported_files(statement: ast.stmt, file: Path, folder: Path) -> Iterator[Path]:
    for node in ast.walk(statement):
        for dotted in imported_modules(node):
            is_relative = isinstance(node, ast.ImportFrom) and node.level > 0
            place = file.parent if is_relative else folder
            for part in dotted.split("."):
                place /= part
                yield from (path for path in (place.with_suffix(".py"), place / "__init__.py") if path.is_file())
