"""Finding a user's policy or learner by `module:callable` or `file.py:callable`."""

import importlib
import importlib.util
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from ttt_agents.storage.files import read_bytes, write_atomically
from ttt_envs.adapters.agent_policy import describe
from ttt_envs.errors import InputError, unknown
from ttt_envs.policies.global_state import prints_to_stderr

_FILE_SUFFIXES = (".zip", ".safetensors")
# The modules that policies have imported from beside themselves, and from which folder.
_neighbours: dict[str, Path] = {}
# The folders that we have left at the end of the import path.
_appended: set[str] = set()
# On a cluster's worker: for a file on the machine that began the sweep, the copy that came with the job.
_copies: dict[Path, Path] = {}


def code_reference(text: str) -> tuple[str, str] | None:
    r"""The two halves of `module:callable` or `file.py:callable`. `C:\model.zip` is neither."""
    match = re.fullmatch(r"(.+\.py|[^\W\d][\w.]*):([^\W\d][\w.]*)", text)
    return (match[1], match[2]) if match and not text.lower().endswith(_FILE_SUFFIXES) else None


def import_callable(place: str, attribute: str) -> Any:
    file = relocated(Path(place)).resolve() if place.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"{place} does not exist. Check the path before the colon.")
    try:
        with importing_from(file.parent if file else Path.cwd()):
            module = _run_file(file) if file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
            raise InputError(f"There is no module {place!r}. For a file, write file.py:{attribute}.") from error
        advice = " It asks for input as it loads: put its game under `if __name__ == '__main__':`."
        raise InputError(f"Loading {place} raised {describe(error)}.{advice * isinstance(error, EOFError)}") from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        names = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
        raise InputError(f"{place}: {unknown('callable', attribute, names)}") from None


def code_files(references: Iterable[str]) -> dict[str, bytes]:
    """The files that the references name, and those that loading them imported from beside them, by path."""
    named = {Path(place) for reference in references if (place := reference.rpartition(":")[0]).endswith(".py")}
    folders = {path.parent for path in named}
    modules = [
        module for name, module in list(sys.modules.items()) if _neighbours.get(name.partition(".")[0]) in folders
    ]
    imported = {Path(file) for module in modules if (file := getattr(module, "__file__", None))}
    inside = {path for path in imported if any(path.is_relative_to(folder) for folder in folders)}
    return {str(path): read_bytes(path) for path in named | inside}


@contextmanager
def using_copies(files: Mapping[str, bytes], scratch: Path) -> Iterator[None]:
    """Lets references to `files` work here. If the very same files are here too, they serve, with their data."""
    if not all(Path(path).is_file() and read_bytes(Path(path)) == content for path, content in files.items()):
        for path, content in files.items():
            _copies[Path(path)] = scratch.joinpath(*re.findall(r"[^\\/:]+", path))
            write_atomically(_copies[Path(path)], content)
    try:
        yield
    finally:
        _copies.clear()


def relocated(path: Path) -> Path:
    return _copies.get(path, path)


def _run_file(file: Path) -> ModuleType:
    # Named after its whole path, so that two students' policy.py never collide.
    name = "ttt_policy_" + re.sub(r"\W", "_", str(file))
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Lets a user's code import what lies in `folder` and, where no library has that name, in the current folder.

    Afterwards both are last in the import path, where they can shadow no library.
    """
    folders = list(dict.fromkeys([folder, Path.cwd()]))
    _forget_other_neighbours(folders)
    libraries = [entry for entry in sys.path if entry not in _appended]
    earlier_folders = [entry for entry in sys.path if entry in _appended]
    ours = [str(each) for each in folders if str(each) not in libraries]
    _appended.update(ours)
    sys.path[:] = [str(folder), *libraries, *dict.fromkeys([*ours, *earlier_folders])]
    importlib.invalidate_caches()
    earlier = set(sys.modules)
    try:
        with prints_to_stderr():
            yield
    finally:
        sys.path.remove(str(folder))
        for name in set(sys.modules) - earlier:
            if (home := _home(name, folders)) and _came_from(name, home):
                _neighbours[name] = home


def _forget_other_neighbours(folders: list[Path]) -> None:
    """Two students may each have a helper.py, and neither must get the other's."""
    strangers = {name for name, home in _neighbours.items() if _home(name, folders) not in (None, home)}
    for name in [name for name in sys.modules if name.partition(".")[0] in strangers]:
        del sys.modules[name]


def _home(module: str, folders: list[Path]) -> Path | None:
    """The first of the folders that holds a top-level module of this name."""
    if "." in module:
        return None
    return next((folder for folder in folders if PathFinder.find_spec(module, [str(folder)])), None)


def _came_from(module: str, folder: Path) -> bool:
    """It may be a library of the same name."""
    spec = PathFinder.find_spec(module, [str(folder)])
    return spec is not None and spec.origin == getattr(sys.modules[module], "__file__", None)
