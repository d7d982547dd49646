"""Importing a user's policy, learner, layout or wrapper, which is named as `module:callable` or `file.py:callable`.

This file reads such names and explains what goes wrong. `importing.py` runs the code.
"""

import importlib
import inspect
import re
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from ttt_agents.loading.importing import EncodingError, run_file
from ttt_agents.loading.importing import importing_from as importing_from
from ttt_agents.storage.files import missing_file
from ttt_envs.errors import InputError, choices_for, describe

_FILE_SUFFIXES = (".zip", ".safetensors")
# Used on a cluster's worker: maps a file's path on the machine that began the sweep to the worker's copy of the file.
relocations: dict[Path, Path] = {}


def code_reference(text: str) -> tuple[str, str] | None:
    r"""Split `module:callable` or `file.py:callable` at the colon. Other text, such as `C:\model.zip`, gives None."""
    match = re.fullmatch(r"(.+\.(?i:py)|[^\W\d][\w.]*):([^\W\d][\w.]*)", text)
    return (match[1], match[2]) if match and not text.lower().endswith(_FILE_SUFFIXES) else None


def is_python_file(name: str) -> bool:
    return name.lower().endswith(".py")


def file_or_module_of(text: str) -> str | None:
    """The file or the module that `text` names as code, with or without a colon, or None if `text` names no code."""
    if reference := code_reference(text):
        return reference[0]
    return text if is_python_file(text) else None


def import_callable(file_or_module: str, attribute: str) -> Any:
    """Run the file or import the module, and return its `attribute`, which may be a dotted name."""
    return attribute_of(import_code(file_or_module, attribute), file_or_module, attribute)


def import_code(file_or_module: str, wanted: str) -> ModuleType:
    """Run the file or import the module. `wanted` is the name after the colon, for the advice in an error."""
    file = relocated(Path(file_or_module)).resolve() if is_python_file(file_or_module) else None
    if file and not file.is_file():
        raise missing_file(file_or_module)
    try:
        if file:
            return run_file(file)
        with importing_from(Path.cwd()):
            return importlib.import_module(file_or_module)
    except EncodingError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{file_or_module}.".startswith(f"{error.name}."):
            raise InputError(f"There is no module {file_or_module!r}. For a file, write file.py:{wanted}.") from error
        message = f"Loading {file_or_module} raised {describe(error)}."
        if isinstance(error, EOFError):
            message += " The file asks for input as it loads. Move that code under `if __name__ == '__main__':`."
        raise InputError(message) from error


def attribute_of(module: ModuleType, file_or_module: str, attribute: str) -> Any:
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        names = names_defined_in(module)
        advice = choices_for(attribute, names) if names else "Check that the file is the right one, and is saved."
        raise InputError(f"{file_or_module} defines nothing named {attribute}.", advice) from None


def names_defined_in(module: ModuleType) -> list[str]:
    """The public names of the module's functions and other callables. Imported ones count only if it has no others."""
    callables = {name: value for name, value in vars(module).items() if callable(value) and not name.startswith("_")}
    imported = {name for name, value in callables.items() if _is_imported(value, module)}
    return [name for name in callables if name not in imported] or list(callables)


def _is_imported(value: Any, module: ModuleType) -> bool:
    return (inspect.isfunction(value) or inspect.isclass(value)) and value.__module__ != module.__name__


def relocated(path: Path) -> Path:
    """The path of a worker's copy of a file, or the file's own path if there is no copy."""
    return relocations.get(path, path)
