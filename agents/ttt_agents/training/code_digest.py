"""A digest of the user's code that a config names, so that a report keeps apart the runs of different versions."""

import ast
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ttt_agents.loading.user_code import file_or_module_of, is_python_file, relocated
from ttt_agents.storage.files import checksum_of_record, read_bytes
from ttt_agents.training.config import Config


def code_digest(config: Config) -> str | None:
    """The digest of the named files, and of the user's modules that they import. None if the config names no code.

    The code must have been loaded. Where the files lie makes no difference.
    """
    sources: dict[Path, str] = {}
    methods: list[str] = []
    for file_or_module in filter(None, map(file_or_module_of, config.code)):
        if is_python_file(file_or_module):
            file = relocated(Path(file_or_module)).resolve()
            _collect(file, file.parent, sources)
        elif module_file := getattr(sys.modules.get(file_or_module), "__file__", None):
            file = Path(module_file).resolve()
            _collect(file, file.parent if file_or_module == "__main__" else Path.cwd(), sources)
        else:  # a notebook has no file, but keeps the source of each function
            for _, method in inspect.getmembers(config.learner_class, inspect.isfunction):
                with suppress(OSError):
                    methods += [inspect.getsource(method)] if method.__module__ == file_or_module else []
    return checksum_of_record(sorted([*sources.values(), *methods])) if config.code else None


def _collect(file: Path, home: Path, sources: dict[Path, str]) -> None:
    """Add a file's code to `sources`, and that of each module under `home` that it imports.

    The imports are read from the text, because the modules that a process has loaded depend on what else it has run.
    """
    if file in sources or not file.is_file():
        return
    with suppress(SyntaxError, ValueError):  # a module that cannot be compiled is no part of a working learner
        tree = ast.parse(read_bytes(file))
        sources[file] = ast.unparse(tree)  # without comments and layout, which do not change an experiment
        for module in _imported(tree, file, home):
            _collect(module.parent / f"{module.name}.py", home, sources)
            _collect(module / "__init__.py", home, sources)


def _imported(tree: ast.AST, file: Path, home: Path) -> Iterator[Path]:
    """Where each module and package that `file` imports would lie if it were the user's, without a suffix."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                path = file.parents[min(level, len(file.parents)) - 1] if level else home
                for part in filter(None, f"{package}.{alias.name}".split(".")):
                    path /= part
                    yield path
