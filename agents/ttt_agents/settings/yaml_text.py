"""Reading YAML as plain data, with limits on size and depth so that no file can exhaust the memory.

Scalars stay text until a setting's type converts them, because YAML 1.1 guesses badly: it reads `3e-4` as a string,
`010` as 8 and `no` as False.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import charset_normalizer
import yaml

from ttt_agents.storage.files import read_bytes
from ttt_envs.errors import InputError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 20_000  # with every alias expanded

KeyPath = tuple[str, ...]
# Options for charset_normalizer. It is given a sample of only one byte, so that it chooses by which encoding is valid
# and not by how plausible the letters look. By its letters, a short UTF-8 file can be mistaken for Windows-1252.
_NARROW: dict[str, Any] = {"cp_isolation": ["ascii", "utf_8", "cp1252"], "steps": 1, "chunk_size": 1}
# UTF-16 and UTF-32 are tried only for a file with zero bytes, which text in the encodings above never has. Otherwise
# almost any short file would be valid UTF-16 too.
_WIDE: dict[str, Any] = {"cp_isolation": ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]}
_NULLS = ("", "~", "null", "Null", "NULL")
_STRAYS = {"\t": "tabs are not allowed; use spaces", "`": "backticks are Markdown, not YAML; delete them"}
_PLAIN_TAGS = {None, "!"} | {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map")}


def decode(content: bytes, source: Path) -> str:
    """Text from UTF-8, Windows-1252, UTF-16, or UTF-32 with a byte-order mark."""
    encodings = _WIDE if 0 in content else _NARROW
    match = charset_normalizer.from_bytes(content, threshold=math.inf, preemptive_behaviour=False, **encodings).best()
    if match is None:
        raise InputError(f"{source} is not plain text. Save it as UTF-8.")
    return str(match)


def read_yaml(path: Path) -> tuple[Any, dict[KeyPath, int]]:
    content = read_bytes(path, MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit for a config, {MAX_BYTES // 1024} KiB.")
    # Text pasted from a web page may be indented with no-break spaces, which YAML would treat as letters.
    return parse_yaml(decode(content, path).replace("\N{NO-BREAK SPACE}", " "), str(path))


def parse_yaml(text: str, source: str) -> tuple[Any, dict[KeyPath, int]]:
    """The data, and the line on which each key stands."""
    builder = _Builder(yaml.parse(text, Loader=yaml.SafeLoader), source)
    try:
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        not_yaml = f"this is not valid YAML ({error.problem}). Write settings as lines such as 'variant: misere'"
        problem = next((words for stray, words in _STRAYS.items() if repr(stray) in str(error.problem)), not_yaml)
        raise InputError(f"{source}, line {line + 1}: {problem}.") from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position)
        raise InputError(f"{source}, line {line + 1}: this is not plain text. Save it as UTF-8.") from error


class _Builder:
    """Builds dicts and lists from the parser's events, and so can stop at a limit without reading the whole text."""

    def __init__(self, events: Iterator[Any], source: str) -> None:
        self._events, self._source = events, source
        # By each anchor's name: its value, the count of values inside, and how many levels deep they nest.
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._count = self._deepest = 0
        self.lines: dict[KeyPath, int] = {}

    def document(self) -> Any:
        data = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, ())
                if data is not None and value is not None:
                    self._refuse(event, "a second document begins here; keep one")
                data = data if value is None else value
        return data

    def _value(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                self._refuse(event, f"the alias *{event.anchor} has no complete anchor before it")
            value, size, height = self._anchors[str(event.anchor)]
            self._account(event, size, len(path) + height)
            return value
        if event.tag not in _PLAIN_TAGS:
            self._refuse(event, f"the tag {event.tag} is not allowed; a config is plain data")
        count_before, deepest_before, self._deepest = self._count, self._deepest, 0
        self._account(event, 1, len(path))
        if isinstance(event, yaml.ScalarEvent):
            value = None if event.style is None and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._entry(item, item, (*path, str(index))) for index, item in enumerate(self._inside())]
        else:
            value = self._mapping(path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - count_before, self._deepest - len(path)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._inside():
            if not isinstance(event, yaml.ScalarEvent):
                self._refuse(event, "a key must be a plain word")
            key = event.value.strip()
            if key in mapping:
                self._refuse(event, f"the key {key!r} was already given on line {self.lines[(*path, key)]}")
            mapping[key] = self._entry(event, next(self._events), (*path, key))
        bases = mapping.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                self._refuse(event, "<< can merge only mappings")
            mapping = base | mapping
        return mapping

    def _entry(self, start: Any, event: Any, path: KeyPath) -> Any:
        self.lines[path] = start.start_mark.line + 1
        return self._value(event, path)

    def _inside(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _account(self, event: Any, size: int, depth: int) -> None:
        """Count `size` more values, nested `depth` levels deep, and refuse the file if that breaks a limit."""
        self._count, self._deepest = self._count + size, max(self._deepest, depth)
        if depth > MAX_DEPTH:
            self._refuse(event, f"nesting is limited to {MAX_DEPTH} levels")
        if self._count > MAX_VALUES:
            self._refuse(event, f"a config is limited to {MAX_VALUES:,} values, with aliases expanded")

    def _refuse(self, event: Any, problem: str) -> NoReturn:
        raise InputError(f"{self._source}, line {event.start_mark.line + 1}: {problem}.")
