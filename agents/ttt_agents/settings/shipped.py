"""The configs that come with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package. In a checkout they are at the top.
_FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"


def shipped_configs() -> dict[str, Path]:
    """By names such as `misere` and `ladder/3x4-normal`."""
    return {path.relative_to(_FOLDER).with_suffix("").as_posix(): path for path in sorted(_FOLDER.rglob("*.yaml"))}


def config_file(path: Path) -> Path:
    """The user's own file if there is one, and else a shipped config of that name, with or without `configs/`."""
    name = path.as_posix().removeprefix("configs/").removesuffix(".yaml")
    return path if path.exists() else shipped_configs().get(name, path)
