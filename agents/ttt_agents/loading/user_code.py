"""Importing a user's policy, learner, layout or wrapper, which is named as `module:callable` or `file.py:callable`."""

import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from ttt_agents.storage.files import missing_file, read_bytes, write_atomically
from ttt_envs.adapters.agent_policy import describe
from ttt_envs.errors import InputError, choices_for

_FILE_SUFFIXES = (".zip", ".safetensors")
# Each module that a user's file imported from its own folder or the current one (a neighbour), with that folder.
_neighbours: dict[str, Path] = {}
# The users' folders that `importing_from` has added to the end of `sys.path`.
_appended: set[str] = set()
# Used on a cluster's worker: maps a file's path on the machine that began the sweep to the worker's copy of the file.
_copies: dict[Path, Path] = {}


def code_reference(text: str) -> tuple[str, str] | None:
    r"""Split `module:callable` or `file.py:callable` at the colon. Other text, such as `C:\model.zip`, gives None."""
    match = re.fullmatch(r"(.+\.py|[^\W\d][\w.]*):([^\W\d][\w.]*)", text)
    return (match[1], match[2]) if match and not text.lower().endswith(_FILE_SUFFIXES) else None


def is_python_file(name: str) -> bool:
    return name.endswith(".py")


def code_place(text: str) -> str | None:
    """The file or the module that `text` names as code, with or without a colon, or None if `text` names no code."""
    if reference := code_reference(text):
        return reference[0]
    return text if is_python_file(text) else None


def import_callable(place: str, attribute: str) -> Any:
    """Run the file or import the module `place`, and return its `attribute`, which may be a dotted name."""
    return attribute_of(import_code(place, attribute), place, attribute)


def import_code(place: str, wanted: str) -> ModuleType:
    """Run the file or import the module `place`. `wanted` is the name after the colon, for the advice in an error."""
    file = relocated(Path(place)).resolve() if is_python_file(place) else None
    if file and not file.is_file():
        raise missing_file(place)
    try:
        with importing_from(file.parent if file else Path.cwd()):
            return _run_file(file) if file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
            raise InputError(f"There is no module {place!r}. For a file, write file.py:{wanted}.") from error
        message = f"Loading {place} raised {describe(error)}."
        if isinstance(error, EOFError):
            message += " The file asks for input as it loads. Move that code under `if __name__ == '__main__':`."
        raise InputError(message) from error


def attribute_of(module: ModuleType, place: str, attribute: str) -> Any:
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        names = names_defined_in(module)
        advice = choices_for(attribute, names) if names else "Check that the file is the right one, and is saved."
        raise InputError(f"{place} defines nothing named {attribute}.", advice) from None


def names_defined_in(module: ModuleType) -> list[str]:
    """The public names of the module's functions and other callables. Imported ones count only if it has no others."""
    callables = {name: value for name, value in vars(module).items() if callable(value) and not name.startswith("_")}
    imported = {name for name, value in callables.items() if _is_imported(value, module)}
    return [name for name in callables if name not in imported] or list(callables)


def _is_imported(value: Any, module: ModuleType) -> bool:
    return (inspect.isfunction(value) or inspect.isclass(value)) and value.__module__ != module.__name__


def code_files(references: Iterable[str]) -> dict[str, bytes]:
    """The code to send to a cluster's workers, by path: each referenced file, and the neighbours that it imported."""
    named = {Path(place) for reference in references if is_python_file(place := code_place(reference) or "")}
    folders = {path.parent for path in named}
    modules = [
        module for name, module in list(sys.modules.items()) if _neighbours.get(name.partition(".")[0]) in folders
    ]
    imported = {Path(file) for module in modules if (file := getattr(module, "__file__", None))}
    inside = {path for path in imported if any(path.is_relative_to(folder) for folder in folders)}
    return {str(path): read_bytes(path) for path in named | inside}


@contextmanager
def using_copies(files: Mapping[str, bytes], scratch: Path) -> Iterator[None]:
    """On a cluster's worker, make references to `files` work by writing copies of them under `scratch`.

    If this machine has identical files at the same paths, no copies are made, because the originals can also find
    any data files that lie beside them.
    """
    if not all(Path(path).is_file() and read_bytes(Path(path)) == content for path, content in files.items()):
        for path, content in files.items():
            _copies[Path(path)] = scratch.joinpath(*re.findall(r"[^\\/:]+", path))
            write_atomically(_copies[Path(path)], content)
    try:
        yield
    finally:
        _copies.clear()


def relocated(path: Path) -> Path:
    """The path of the copy that `using_copies` made of a file, or the file's own path if there is no copy."""
    return _copies.get(path, path)


def _run_file(file: Path) -> ModuleType:
    # The module is named after the file's whole path, so that two students' policy.py never collide.
    name = "ttt_policy_" + re.sub(r"\W", "_", str(file))
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Let a user's code import modules from `folder` and, where no library has the same name, from the current folder.

    Both folders stay on `sys.path` afterwards, since the code may import more when it is called. They go at the end,
    so that a user's random.py, say, cannot shadow a library.
    """
    folders = list(dict.fromkeys([folder, Path.cwd()]))
    _forget_other_neighbours(folders)
    libraries = [entry for entry in sys.path if entry not in _appended]
    earlier_folders = [entry for entry in sys.path if entry in _appended]
    added = [str(each) for each in folders if str(each) not in libraries]
    _appended.update(added)
    sys.path[:] = [str(folder), *libraries, *dict.fromkeys([*added, *earlier_folders])]
    importlib.invalidate_caches()
    earlier = set(sys.modules)
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for name in set(sys.modules) - earlier:
            if (home := _home(name, folders)) and _came_from(name, home):
                _neighbours[name] = home


def _forget_other_neighbours(folders: list[Path]) -> None:
    """Unload each neighbour of an earlier file for which `folders` hold another module of the same name.

    Two students may each have a helper.py, and Python's cache of modules would give the second student the first's.
    """
    clashing = {name for name, home in _neighbours.items() if _home(name, folders) not in (None, home)}
    for name in [name for name in sys.modules if name.partition(".")[0] in clashing]:
        del sys.modules[name]


def _home(module: str, folders: list[Path]) -> Path | None:
    """The first of the folders that holds a top-level module of this name."""
    if "." in module:
        return None
    return next((folder for folder in folders if PathFinder.find_spec(module, [str(folder)])), None)


def _came_from(module: str, folder: Path) -> bool:
    """Whether the loaded module is the file in `folder`, and not a library that has the same name."""
    spec = PathFinder.find_spec(module, [str(folder)])
    return spec is not None and spec.origin == getattr(sys.modules[module], "__file__", None)
