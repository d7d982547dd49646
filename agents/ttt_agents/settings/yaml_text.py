"""Reading and writing YAML with PyYAML, within limits on size and depth so that no file can exhaust the memory.

A number or a boolean is read as `Unquoted` text, and the setting's type converts it. So `label: 1.10` keeps its zero,
and a sweep's folders spell each value as the user did.
"""

import math
import re
from pathlib import Path
from typing import Any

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
_STRAYS = {"\t": "tabs are not allowed; use spaces", "`": "backticks are Markdown, not YAML; delete them"}
_TAG = "tag:yaml.org,2002:"
_TOO_DEEP = f"nesting is limited to {MAX_DEPTH} levels"
_TOO_MANY = f"a config is limited to {MAX_VALUES:,} values, with aliases expanded"


class Unquoted(str):
    """A number or a boolean as it was spelled, such as `1e-3` or `false`. `value` is what YAML takes it to mean."""

    value: bool | int | float
    tag: str


def typed(data: Any) -> Any:
    """`data` with each `Unquoted` replaced by its number or boolean."""
    if isinstance(data, dict):
        return {key: typed(value) for key, value in data.items()}
    if isinstance(data, list):
        return [typed(value) for value in data]
    return data.value if isinstance(data, Unquoted) else data


class _Loader(yaml.SafeLoader):
    """PyYAML's safe loader, which stops parsing a text as soon as it has too many values."""

    values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_a_key = isinstance(parent, yaml.MappingNode) and index is None
        self.values += not is_a_key
        if self.values > MAX_VALUES:
            raise _RefusalError(_TOO_MANY, self.get_mark())
        return super().compose_node(parent, index)

    def construct_unquoted(self, node: Any) -> str:
        text = Unquoted(self.construct_scalar(node))
        text.tag = node.tag
        try:
            # PyYAML alone would take 010 for an octal number.
            text.value = int(text) if text.isdecimal() else yaml.SafeLoader.yaml_constructors[node.tag](self, node)
        except (ValueError, LookupError, OverflowError):
            return str(text)
        return text


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


class _RefusalError(yaml.MarkedYAMLError):
    """Valid YAML that a config may not hold."""

    def __init__(self, problem: str, mark: Any) -> None:
        super().__init__(problem=problem, problem_mark=mark)


_CONSTRUCTORS: dict[str, Any] = {
    **dict.fromkeys(("bool", "int", "float"), _Loader.construct_unquoted),
    **dict.fromkeys(("str", "timestamp", "value", "merge"), _Loader.construct_yaml_str),
    "null": _Loader.construct_yaml_null,
    "seq": _Loader.construct_yaml_seq,
    "map": _Loader.construct_yaml_map,
}
_Loader.yaml_constructors = {_TAG + name: constructor for name, constructor in _CONSTRUCTORS.items()}
_Dumper.add_representer(Unquoted, lambda dumper, text: dumper.represent_scalar(text.tag, str(text)))
# PyYAML follows YAML 1.1, in which 1e-3 is a word. Here it is a number, as in YAML 1.2.
for _each in (_Loader, _Dumper):
    _each.add_implicit_resolver(f"{_TAG}float", re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)[eE][-+]?\d+$"), "+-.0123456789")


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
    """The data, and the line on which each key stands. An error's message begins with `source`."""
    try:
        documents = [node for node in yaml.compose_all(text, _Loader) if node.tag != f"{_TAG}null"]
        if len(documents) > 1:
            raise _RefusalError("a second document begins here; keep one", documents[1].start_mark)
        if not documents:
            return None, {}
        lines: dict[KeyPath, int] = {}
        _inspect(documents[0], (), lines)
        return _Loader("").construct_document(documents[0]), lines
    except RecursionError:
        raise InputError(f"{source}: {_TOO_DEEP}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        not_yaml = f"this is not valid YAML ({error.problem}). Write settings as lines such as 'variant: misere'"
        problem = next((words for stray, words in _STRAYS.items() if repr(stray) in str(error.problem)), not_yaml)
        reason = error.problem if isinstance(error, _RefusalError) else problem
        raise InputError(f"{source}, line {line + 1}: {reason}.") from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position)
        raise InputError(f"{source}, line {line + 1}: this is not plain text. Save it as UTF-8.") from error


def dump_yaml(data: Any) -> str:
    """YAML text from which `parse_yaml` reads the same values."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def _inspect(node: yaml.Node, path: KeyPath, lines: dict[KeyPath, int]) -> None:
    """Record in `lines` where each value inside `node` stands, and refuse what a config may not hold.

    Aliases are followed, so the limits hold for the expanded data before any of it is built.
    """
    if len(path) > MAX_DEPTH:
        raise _RefusalError(f"{_TOO_DEEP}, with aliases expanded", node.start_mark)
    if len(lines) >= MAX_VALUES:
        raise _RefusalError(_TOO_MANY, node.start_mark)
    if node.tag not in _Loader.yaml_constructors:
        raise _RefusalError(f"the tag {node.tag} is not allowed; a config is plain data", node.start_mark)
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            lines[*path, str(index)] = item.start_mark.line + 1
            _inspect(item, (*path, str(index)), lines)
    elif isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _RefusalError("a key must be a plain word", key.start_mark)
            key_path = (*path, key.value)
            if key_path in lines:
                raise _RefusalError(
                    f"the key {key.value!r} was already given on line {lines[key_path]}", key.start_mark
                )
            if key.value != "<<":
                key.tag = f"{_TAG}str"  # a key is a name, even if it looks like a number or is `null`
            lines[key_path] = key.start_mark.line + 1
            _inspect(value, key_path, lines)
