"""Sphinx's settings. The source is the repository's root, so that links work both there and on the site."""

import re
import shutil
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

_TUTORIAL = "examples/tutorial"

project = "ttt-envs"
release = installed_version(project)
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", f"{_TUTORIAL}.ipynb"]
exclude_patterns = [".*", "build", "runs"]

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.viewcode", "sphinx_copybutton"]
myst_heading_anchors = 3
myst_enable_extensions = ["html_image"]  # the one way to size a picture that a repository's view obeys too
nb_execution_mode = "off"  # the tutorial ships with its outputs
default_role = "py:obj"  # docstrings mark code as Markdown does, and a public name among it becomes a link
copybutton_exclude = ".gp, .go"  # an example is copied without its prompts and its output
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


def _offer_notebook(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Put a link to the notebook itself under the tutorial's title."""
    if page == _TUTORIAL:
        notebook = Path(app.outdir, f"{page}.ipynb")
        notebook.parent.mkdir(exist_ok=True)
        shutil.copyfile(Path(app.srcdir, f"{page}.ipynb"), notebook)
        link = f'<p><a href="{notebook.name}" download>Download this tutorial as a Jupyter notebook.</a></p>'
        context["body"] = context["body"].replace("</h1>", f"</h1>{link}", 1)


def _link_pages(app: Sphinx, *details: Any) -> None:
    """Turn a docstring's mention of a page, such as docs/policies.md#layouts, into a link to that page."""
    lines = details[-1]
    lines[:] = [re.sub(r"docs/([\w-]+)\.md(#[\w-]+)?", r"`docs/\1.md <\1.html\2>`__", line) for line in lines]


def _hide_mistyped(app: Sphinx, *details: Any) -> tuple[str | None, str | None]:
    """The environments take `**mistyped` only in order to refuse it with advice."""
    *_, signature, returned = details
    return signature and signature.replace(", **mistyped", ""), returned


def _add_index_page(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copyfile(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", _add_navigation)
    app.connect("html-page-context", _offer_notebook)
    app.connect("autodoc-process-docstring", _link_pages)
    app.connect("autodoc-process-signature", _hide_mistyped)
    app.connect("build-finished", _add_index_page)
