"""Settings before validation. Each value is kept with its origin, so that an error can name the line or the flag."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import getitem
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from ttt_agents.settings.fields import Section, UnknownKeyError
from ttt_agents.settings.yaml_text import KeyPath, Unquoted, parse_yaml, read_yaml, typed
from ttt_agents.storage.files import FORMAT, check_format
from ttt_envs.errors import InputError

Model = TypeVar("Model", bound=Section)
Source = str | PathLike[str] | Mapping[str, Any] | None

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the shipped configs inside the package. A checkout has them at the top of the repository.
_SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"


def shipped_configs() -> dict[str, Path]:
    """The config files that come with the package, by names such as `misere` and `ladder/3x4-normal`."""
    return {path.relative_to(_SHIPPED).with_suffix("").as_posix(): path for path in sorted(_SHIPPED.rglob("*.yaml"))}


def config_file(path: Path) -> Path:
    """The user's own file if `path` exists, and otherwise the shipped config of that name (`configs/` is optional)."""
    name = path.as_posix().removeprefix("configs/").removesuffix(".yaml")
    return path if path.exists() else shipped_configs().get(name, path)


class CommandLine(str):
    """The origin of a setting that was typed on the command line, such as `--algo`.

    Such a setting may name code without `--trust`, because the user chose that code, and no file's author did.
    """

    @property
    def path(self) -> KeyPath:
        """The parts of the dotted key that was typed in `--key` or `--set key=value`."""
        return tuple(self.removeprefix("--set ").removeprefix("--").partition("=")[0].strip().split("."))


@dataclass
class RawConfig:
    """Nested settings in `data`, and in `origins` where each was given, such as "run.yaml, line 3"."""

    data: dict[str, Any] = field(default_factory=dict)
    origins: dict[KeyPath, str] = field(default_factory=lambda: {(): "The config"})
    folder: Path = Path()  # the folder from which relative paths in the settings start
    aliases: Mapping[str, str] = field(default_factory=dict)  # maps an alias to the real dotted key

    @classmethod
    def of(cls, source: Source) -> Self:
        if source is None or isinstance(source, Mapping):
            raw = cls(_copy(dict(source or {})))
        elif isinstance(source, str | PathLike):
            path = config_file(Path(source))
            data, lines = read_yaml(path)
            if not isinstance(data, dict):
                raise InputError(f"{path} holds no settings. Write lines such as 'variant: misere', with the space.")
            origins = {(): str(path)} | {key: f"{path}, line {line}" for key, line in lines.items()}
            raw = cls(_copy(data), origins, path.parent)
        else:
            raise InputError(f"A config is a YAML file's path or a dict, not {source!r:.60}.")
        check_format(raw.origins[()], raw.data.get("format", FORMAT))
        return raw

    def part(self, key: str) -> Self:
        """A copy of one section, as a config of its own."""
        origins = {path[1:]: origin for path, origin in self.origins.items() if path[:1] == (key,)}
        return type(self)(_copy(self.data.get(key) or {}), {(): self.origins[()]} | origins, self.folder)

    def origin(self, path: KeyPath) -> str:
        """Where the setting at `path` was given or, if that is not recorded, the nearest section around the setting."""
        return next(self.origins[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self.origins)

    def heading(self, path: KeyPath, *inner: str) -> str:
        """The start of an error message about the setting at `path`, such as "run.yaml, line 3: ppo.epochs".

        With `inner`, the origin is that of a key inside the setting. The setting's name is left out where the origin is
        a flag that already shows the name.
        """
        origin = self.origin((*path, *inner))
        shown = origin.path if isinstance(origin, CommandLine) else ()
        return origin if shown[: len(path)] == path else f"{origin}: {'.'.join(path)}"

    def is_from_command_line(self, path: KeyPath) -> bool:
        return isinstance(self.origin(path), CommandLine)

    def use_aliases(self, aliases: Mapping[str, str]) -> None:
        """Replace each alias, such as SB3's name for a setting, by the real key: now, and in later calls of `set`."""
        self.aliases = aliases
        for alias in sorted(aliases, key=len, reverse=True):
            path, own_path = tuple(alias.split(".")), tuple(aliases[alias].split("."))
            if self._has(path):
                origin, value = self.origin(path), self._pop(path)
                if self._has(own_path):
                    raise InputError(f"{origin}: {alias} is another name for {aliases[alias]}. Give only one of them.")
                self.set(alias, value, origin)

    def _has(self, path: KeyPath) -> bool:
        holder: Any = self.data
        for part in path:
            if not isinstance(holder, dict) or part not in holder:
                return False
            holder = holder[part]
        return True

    def _pop(self, path: KeyPath) -> Any:
        """Remove and return the value at `path`. A section that becomes empty is removed too."""
        holder = reduce(getitem, path[:-1], self.data)
        value = holder.pop(path[-1])
        if not holder and len(path) > 1:
            self._pop(path[:-1])
        return value

    def set(self, key: str, value: Any, origin: str) -> None:
        """Set a dotted key such as `ppo.entropy` or `opponents.0.noise`. A section is merged, not replaced."""
        if isinstance(value, dict) and any(alias.startswith(f"{key}.") for alias in self.aliases):
            for inner, inner_value in value.items():
                self.set(f"{key}.{inner}", inner_value, origin)
            return
        key = self.aliases.get(key.strip(), key.strip())
        path = tuple(key.split("."))
        holder: Any = self.data
        for depth, part in enumerate(path, 1):
            subscript: Any = part
            if isinstance(holder, list):
                if not part.isdecimal() or int(part) >= len(holder):
                    raise InputError(
                        f"{origin}: {'.'.join(path[: depth - 1])} has the entries 0 to {len(holder) - 1}, not {part!r}."
                    )
                subscript = int(part)
            elif not isinstance(holder, dict):
                raise InputError(f"{origin}: {'.'.join(path[: depth - 1])} has no settings inside it.")
            elif holder.get(part) is None:
                holder[part] = {}
                self.origins[path[:depth]] = origin
            if depth < len(path):
                holder = holder[subscript]
        if isinstance(value, dict) and isinstance(holder[subscript], dict):
            for inner, inner_value in value.items():
                self.set(f"{key}.{inner}", inner_value, origin)
            return
        holder[subscript] = _copy(value)
        self.origins = {key: was for key, was in self.origins.items() if key[: len(path)] != path}
        self.origins[path] = origin

    def validate(self, model: type[Model]) -> Model:
        """Convert the settings to `model`, or raise an InputError that names the first fault and its origin."""
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            fault = error.errors()[0]
            path, cause = tuple(map(str, fault["loc"])), fault.get("ctx", {}).get("error")
            where = self.heading(path, cause.key) if isinstance(cause, UnknownKeyError) else self.heading(path)
            message = str(cause) if cause else f"{fault['msg']}, not {fault['input']!r:.40}"
            message = message.replace("Input should", "The value should", 1)
            if fault["type"] in ("model_type", "missing"):
                message = "This setting is required" if fault["type"] == "missing" else "Write key: value pairs here"
            if fault["input"] is None:
                message = "The value is missing. Give one, or delete the key to get the default"
            raise InputError(f"{where}: {message.rstrip('.')}.") from None

    def validate_as_typed(self, model: type[Model]) -> Model:
        """Like `validate`, for a user's own model, whose types may be too loose to convert text, as `dict` is.

        A setting gets YAML's numbers and booleans, unless its type refuses them, as `str` does. A default that was
        stored becomes the default itself again, because a file cannot tell a tuple from a list.
        """
        data = dict(self.data)
        for key in data.keys() & model.model_fields.keys():
            declared = model.model_fields[key]
            default, value = declared.get_default(call_default_factory=True), typed(data[key])
            if not declared.is_required() and repr(value) == repr(to_jsonable_python(default, fallback=str)):
                data[key] = default
            elif _accepts(model, key, value):
                data[key] = value
        return replace(self, data=data).validate(model)


def _accepts(model: type[Section], key: str, value: Any) -> bool:
    try:
        model.model_validate({key: value})
    except ValidationError as error:
        return all(fault["loc"][:1] != (key,) for fault in error.errors())
    return True


Override = tuple[str, Any, str]  # the key, the value, and where the user gave it


def parse_overrides(assignments: Iterable[str]) -> list[Override]:
    overrides: list[Override] = []
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set takes key=value, such as --set ppo.entropy=0.1, not {assignment!r}.")
        origin = CommandLine(f"--set {assignment}")
        # YAML would take a `#` for the start of a comment, so an unquoted value that holds one stays plain text.
        would_lose_a_comment = "#" in text and not text.lstrip().startswith(tuple("[{'\""))
        overrides.append((key.strip(), text if would_lose_a_comment else parse_yaml(text, origin)[0], origin))
    return overrides


def _copy(data: Any) -> Any:
    """A deep copy that holds only what JSON can, with paths as text.

    Sections which share a YAML anchor become separate objects. Otherwise setting a key in one of them would change the
    others too.
    """
    if isinstance(data, dict):
        return {str(key): _copy(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_copy(value) for value in data]
    if isinstance(data, Unquoted):
        return data
    return json.loads(json.dumps(data, default=lambda each: fspath(each) if isinstance(each, PathLike) else str(each)))
