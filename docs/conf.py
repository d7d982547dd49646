"""Sphinx's settings. The source is the repository's root, so that links work both there and on the site."""

import re
import shutil
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

project = "ttt-envs"
release = installed_version(project)
root_doc = "README"
include_patterns = ["README.md", "docs/*.md", "examples/tutorial.ipynb"]
exclude_patterns = [".*", "build", "runs"]

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx_copybutton"]
myst_heading_anchors = 3
myst_enable_extensions = ["html_image"]  # the one way to size a picture that a repository's view obeys too
nb_execution_mode = "off"  # the tutorial ships with its outputs
default_role = "code"  # docstrings mark code as Markdown does
smartquotes_action = "D"  # only dashes: quoted words are values to type
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # most arguments take many types, which their descriptions give in words
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_static_path = html_css_files = ["site.css"]
html_show_copyright = html_show_sourcelink = False


def _add_navigation(app: Sphinx, page: str, source: list[str]) -> None:
    """Each table under the README's "Manual" becomes a part of the sidebar, so the pages are listed only once."""
    if page != root_doc:
        return
    manual = source[0].partition("\n## Manual\n")[2]
    for caption, rows in re.findall(r"^\| (\w[^|]*) \|.*\n((?:\|.*\n)+)", manual, re.MULTILINE):
        entries = [f"{title} <{path}>" for title, path in re.findall(r"^\| \[(.*?)\]\((.*?)\)", rows, re.MULTILINE)]
        source[0] += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```\n"])


def _hide_mistyped(app: Sphinx, *details: Any) -> tuple[str | None, str | None]:
    """The environments take `**mistyped` only in order to refuse it with advice."""
    *_, signature, returned = details
    return signature and signature.replace(", **mistyped", ""), returned


def _add_index_page(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copyfile(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", _add_navigation)
    app.connect("autodoc-process-signature", _hide_mistyped)
    app.connect("build-finished", _add_index_page)
