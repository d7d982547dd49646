"""Running a user's file as `python agent.py` would, but inside this process and beside other users' files.

A *neighbour* is a module that comes from a user's folder. The user's file is one too.
"""

import importlib.util
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.machinery import (
    BYTECODE_SUFFIXES,
    EXTENSION_SUFFIXES,
    SOURCE_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    FrozenImporter,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
    SourcelessFileLoader,
)
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ttt_envs.errors import InputError

_neighbours: dict[Path, "_Neighbour"] = {}  # by file
_scripts: dict[Path, ModuleType] = {}  # what `run_file` has run, by file
_appended: set[str] = set()  # the users' folders that `importing_from` has added to the end of `sys.path`


class EncodingError(InputError):
    """A script is saved in an encoding that Python cannot read."""


def compile_source(source: bytes, filename: str, flags: int = 0) -> Any:
    """Python's `compile`, whose own error for a wrong encoding would speak of codecs or null bytes."""
    try:
        return compile(source, filename, "exec", flags)
    except (SyntaxError, ValueError):
        if b"\0" in source or source.decode(errors="ignore").encode() != source:
            name = Path(filename).name
            raise EncodingError(f"{name} is not saved as UTF-8.", "Save it again in that encoding.") from None
        raise


def run_file(file: Path) -> ModuleType:
    """Run all of a file but its block under `if __name__ == "__main__":`, and return it as a module."""
    loader = _Neighbour(file.parent, _module_name(file), str(file))
    spec = importlib.util.spec_from_file_location(loader.name, file, loader=loader)
    assert spec is not None
    main = sys.modules["__main__"]
    with importing_from(file.parent), _standard_modules_aside(file):
        module = importlib.util.module_from_spec(spec)
        # A pickle names its classes' module. That is `__main__` if `python agent.py` saved the pickle, and the long
        # name if an earlier release ran the file.
        sys.modules.update(dict.fromkeys([loader.name, _long_name(file), "__main__"], module))
        try:
            loader.exec_module(module)
        except BaseException:
            sys.modules.pop(loader.name, None)  # or a later `import` would get the half that ran
            raise
        finally:
            sys.modules["__main__"] = main
    _scripts[file] = module
    vars(main).setdefault("__getattr__", _defined_in_a_script)  # for a pickle that the agent opens as it plays
    return module


def last_run_of(file: Path) -> ModuleType:
    """The module that `run_file` last made of a file."""
    return _scripts[file.resolve()]


@contextmanager
def _standard_modules_aside(file: Path) -> Iterator[None]:
    """Let a file import its own statistics.py, say, although this process has loaded Python's module of that name."""
    names = {path.stem for path in file.parent.glob("*.py") if path != file} & sys.stdlib_module_names
    # Python finds its built-in and frozen modules before it looks into any folder.
    hidden = {name for name in names - set(sys.builtin_module_names) if not FrozenImporter.find_spec(name)}
    standard = {name: sys.modules.pop(name) for name in hidden if name in sys.modules}
    try:
        yield
    finally:
        for name in hidden:
            if isinstance(getattr(sys.modules.get(name), "__loader__", None), _Neighbour):
                del sys.modules[name]  # or a library that is imported later would get the user's module
        sys.modules.update(standard)


def _module_name(file: Path) -> str:
    """The name by which the processes of `multiprocessing` can import the file, unless a library has that name."""
    name = file.stem
    if not name.isidentifier() or name == "__main__":
        return _long_name(file)
    found = importlib.util.find_spec(name)
    is_free = found is None or isinstance(found.loader, _Neighbour)
    is_this_file = found is not None and found.origin == str(file) and name not in sys.modules
    return name if is_free or is_this_file else _long_name(file)


def _long_name(file: Path) -> str:
    return "ttt_policy_" + re.sub(r"\W", "_", str(file))


def _defined_in_a_script(name: str) -> Any:
    """What `__main__` lacks, if exactly one of the users' files defines it. Another file's class may play otherwise."""
    owners = [script for script in _scripts.values() if name in vars(script)]
    if len(owners) != 1 or name.startswith("__"):
        raise AttributeError(f"module '__main__' has no attribute {name!r}")
    return vars(owners[0])[name]


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Let a user's code import modules from `folder` and, where no library has the same name, from the current folder.

    Both folders stay on `sys.path` afterwards, since the code may import more when it is called. They go at the end,
    so that a user's random.py, say, cannot shadow a library.
    """
    folders = list(dict.fromkeys([folder, Path.cwd()]))
    sys.path_importer_cache.update({str(each): _NeighbourFinder(each, str(each)) for each in folders})
    importlib.invalidate_caches()
    _forget_outdated_neighbours(folders)
    libraries = [entry for entry in sys.path if entry not in _appended]
    earlier_folders = [entry for entry in sys.path if entry in _appended]
    added = [str(each) for each in folders if str(each) not in libraries]
    _appended.update(added)
    sys.path[:] = [str(folder), *libraries, *dict.fromkeys([*added, *earlier_folders])]
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def files_imported_from(folder: Path) -> list[Path]:
    """The neighbours that have been imported from this folder and its packages."""
    return [file for file, neighbour in _neighbours.items() if neighbour.home == folder and file.is_file()]


class _Neighbour(SourceFileLoader):
    """Loads a module of the user's folder `home` from its source, and never from cached bytecode.

    Python judges its cache by a file's size and the second of its last change, and so can miss a quick rewrite.
    """

    def __init__(self, home: Path, name: str, path: str) -> None:
        super().__init__(name, path)
        self.home, self.package, self.source = home, name.partition(".")[0], b""

    def get_code(self, fullname: str) -> CodeType:
        self.source = self.get_data(self.path)
        _neighbours[Path(self.path)] = self
        code: CodeType = compile_source(self.source, self.path)
        return code

    def exec_module(self, module: ModuleType) -> None:
        # Under the name of one of Python's modules, scoring would take this one for a library, and not copy its state.
        if self.name in sys.stdlib_module_names and not self.is_package(self.name):
            module.__name__ = _long_name(Path(self.path))
            sys.modules[module.__name__] = module
        exec(self.get_code(self.name), vars(module))

    def is_loaded(self) -> bool:
        return getattr(sys.modules.get(self.name), "__loader__", None) is self

    def was_rewritten(self) -> bool:
        return not Path(self.path).is_file() or self.get_data(self.path) != self.source


class _NeighbourFinder(FileFinder):
    """Python's finder of the modules in a folder, with `_Neighbour` as the loader of source files."""

    def __init__(self, home: Path, folder: str) -> None:
        source_loader: Any = partial(_Neighbour, home)
        super().__init__(
            folder,
            (ExtensionFileLoader, EXTENSION_SUFFIXES),
            (source_loader, SOURCE_SUFFIXES),
            (SourcelessFileLoader, BYTECODE_SUFFIXES),
        )
        self.home = home

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = super().find_spec(fullname, target)
        if spec and spec.submodule_search_locations:  # a package, whose modules are neighbours too
            for folder in spec.submodule_search_locations:
                sys.path_importer_cache[folder] = _NeighbourFinder(self.home, folder)
        return spec


def _forget_outdated_neighbours(folders: list[Path]) -> None:
    """Unload the neighbours that Python's cache of modules would wrongly give to code in `folders`.

    Two students may each have a helper.py, and the second must not get the first's. Once a neighbour is rewritten,
    all those in `folders` are unloaded, because any of them may hold something that it imported from that one.
    """
    loaded = [neighbour for neighbour in _neighbours.values() if neighbour.is_loaded()]
    outdated = {each.package for each in loaded if _home(each.package, folders) not in (None, each.home)}
    here = [each for each in loaded if each.home in folders]
    if any(each.was_rewritten() for each in here):
        outdated |= {each.package for each in here}
    for name in [name for name in sys.modules if name.partition(".")[0] in outdated]:
        del sys.modules[name]


def _home(package: str, folders: list[Path]) -> Path | None:
    """The first of the folders that holds a top-level module of this name."""
    return next((folder for folder in folders if PathFinder.find_spec(package, [str(folder)])), None)
