"""Sending a user's code to a cluster's workers, which need no shared disk."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ttt_agents.loading.importing import files_imported_from
from ttt_agents.loading.user_code import file_or_module_of, is_python_file, relocations
from ttt_agents.storage.files import read_bytes, write_atomically


def code_files(references: Iterable[str]) -> dict[str, bytes]:
    """The code to send, by path: each referenced file, and the modules that were imported from its folder."""
    named = {
        Path(file_or_module)
        for reference in references
        if is_python_file(file_or_module := file_or_module_of(reference) or "")
    }
    imported = {file for path in named for file in files_imported_from(path.parent)}
    return {str(path): read_bytes(path) for path in named | imported}


@contextmanager
def using_copies(files: Mapping[str, bytes], scratch: Path) -> Iterator[None]:
    """On a cluster's worker, make references to `files` work by writing copies of them under `scratch`.

    If this machine has identical files at the same paths, no copies are made, because the originals can also find
    any data files that lie beside them.
    """
    if not all(Path(path).is_file() and read_bytes(Path(path)) == content for path, content in files.items()):
        for path, content in files.items():
            relocations[Path(path)] = scratch.joinpath(*re.findall(r"[^\\/:]+", path))
            write_atomically(relocations[Path(path)], content)
    try:
        yield
    finally:
        relocations.clear()
