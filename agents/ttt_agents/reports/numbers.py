"""Numbers and flags as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable

GAPS = {"", "nan", "none", "null", "na", "n/a", "#n/a", "#nv", "<na>", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?"}
# Spreadsheets translate TRUE and FALSE.
_TRUE = """true t yes y ja oui si sí sì sim да wahr vrai verdadero vero verdadeiro waar sant sand sann tosi prawda
pravda igaz doğru истина істина"""
_FALSE = """false f no n nein non não nee nej нет falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda
hamis yanliş yanlış ложь хибність"""  # noqa: RUF001
FLAGS = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys(_FALSE.split(), 0.0)

_FULL_WIDTH = {ord(character) + 0xFEE0: character for character in "0123456789.,%+-"}  # as typed in East Asia
_WRAPPED = re.compile(r"""(?:np\.\w+|tensor)\((.*)\)|="(.*)"|'(.*?)'?""")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ _'\u00a0\u202f\u2009\u2019](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{thousands}]\d{{2,3}})*[{thousands}]\d{{3}}"  # India groups by twos
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?", re.ASCII)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def cleaned(cell: str) -> str:
    """A cell without spaces between thousands, and without wrappers such as `np.float64(...)` or Excel's `="..."`."""
    cell = cell.strip()
    if cell.isascii() and cell.isdigit():
        return cell
    cell = cell.translate(_FULL_WIDTH)
    if wrapped := _WRAPPED.fullmatch(cell):
        cell = next(part for part in wrapped.groups() if part is not None)
    return _SPACED_THOUSANDS.sub("", cell).replace("\N{MINUS SIGN}", "-")


def number(text: str, decimal_mark: str) -> float | None:
    """The finite number that `text` spells with this decimal mark, or None.

    Leading zeros are refused, because a cell such as 000 is probably the tail of a number split at its comma.
    """
    digits = text.removesuffix("%").rstrip()
    if not _GRAMMARS[decimal_mark].fullmatch(digits):
        return None
    value = float(digits.replace(other_mark(decimal_mark), "").replace(",", ".")) / (100 if text.endswith("%") else 1)
    return value if math.isfinite(value) else None


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def doubtful_mark(text: str) -> str | None:
    """The mark in a number such as 12.000, which may be a decimal mark or separate thousands."""
    found = _EITHER_WAY.fullmatch(text)
    return found[1] if found else None


def decimal_marks_shown(texts: Iterable[str]) -> set[str]:
    """The decimal marks that `texts` clearly use. A number shows its mark if it cannot be read with the other one."""
    shown = set()
    for text in set(texts):
        readable = [mark for mark in _GRAMMARS if not text.isdigit() and number(text, mark) is not None]
        if len(readable) == 1:
            shown.add(readable[0])
    return shown
