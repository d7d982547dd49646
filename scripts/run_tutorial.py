"""Run the tutorial in a fresh kernel, and store its outputs in it."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.font_manager  # noqa: F401 (a kernel that had to build the font cache would say so in an output)
import nbformat
from nbclient import NotebookClient

TUTORIAL = Path(__file__).parents[1] / "examples" / "tutorial.ipynb"


def executed(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """The notebook after "Run all", with nothing in it that tells one machine from another."""
    client = NotebookClient(
        notebook, timeout=300, record_timing=False, coalesce_streams=True, extra_arguments=["--ip=127.0.0.1"]
    )
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # for the files that the tutorial writes
        client.execute(cwd=folder, env=os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"})
    del notebook.metadata.language_info["version"]
    return notebook


if __name__ == "__main__":
    nbformat.write(executed(nbformat.read(TUTORIAL, as_version=4)), TUTORIAL)  # type: ignore[no-untyped-call]
