"""Pydantic types for settings. The YAML reader leaves every value as text, and these types convert the text."""

from decimal import Decimal, InvalidOperation
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ttt_envs.errors import unknown

_LARGEST = 10**18


def _whole_number(value: Any) -> Any:
    """Convert to an int, also accepting spellings such as `1e6` and `100_000`."""
    try:
        number = Decimal(str(value))
        if abs(number) <= _LARGEST and number == number.to_integral_value():
            return int(number)
    except (InvalidOperation, ArithmeticError):
        pass
    raise ValueError(f"{value!r:.40} is not a whole number. Write it like 250000, 250_000 or 2.5e5")


Whole = Annotated[int, BeforeValidator(_whole_number)]
Chance = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, le=1)]


class UnknownKeyError(ValueError):
    def __init__(self, key: object, choices: list[str]) -> None:
        super().__init__(unknown("key", key, choices))
        self.key = str(key)


class Section(BaseModel):
    """The base class of every group of settings. It is frozen, and refuses unknown keys, so that a typo is noticed."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, validate_default=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise UnknownKeyError(key, list(cls.model_fields))
        return {} if given is None else given
