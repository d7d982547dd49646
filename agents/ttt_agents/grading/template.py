"""The file that students fill in, which is examples/agent.py."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the template inside the package. A checkout has it at the top of the repository.
_EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1] / "examples"


def template_text(variant: str) -> str:
    """The template, with `variant` in the command that it tells students to run."""
    text = (_EXAMPLES / "agent.py").read_text(encoding="utf-8")
    return text.replace("--variant normal", f"--variant {variant}")
