"""The three games, as data."""

import re
import unicodedata
from dataclasses import dataclass

from ttt_envs.errors import InputError, unknown


@dataclass(frozen=True)
class Variant:
    title: str
    shared_marks: bool  # both players play X
    line_reward: int  # paid to whoever completes a line
    rule: str  # in words, with `{line}` for the length of a line


VARIANTS = {
    "normal": Variant("Normal", False, +1, "{line} of your marks in a line wins"),
    "misere": Variant("Misère", False, -1, "{line} of your marks in a line loses"),
    "notakto": Variant("Notakto", True, -1, "both play X, and completing {line} in a line loses"),
}
_ALIASES = {"reversemisere": "notakto"}


def variant_name(spelling: object) -> str:
    """The key in VARIANTS for a name as people type it: `Misère`, `MISERE`, `reverse-misere`."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", str(spelling)))
    plain = re.sub(r"[\s_-]", "", unaccented).lower()
    name = _ALIASES.get(plain, plain)
    if name not in VARIANTS:
        raise InputError(unknown("variant", spelling, VARIANTS))
    return name
