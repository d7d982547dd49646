"""A warning for whoever assigns to an argument of an environment, as in `env.unwrapped.opponent = "random"`."""

import warnings
from typing import Any


class FixedArgument:
    """An attribute with the name of a constructor's argument, which warns that assigning to it changes no game.

    The value is stored all the same, because a user's subclass may keep an attribute of its own under this name.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, env: object, owner: type) -> Any:
        if env is None:
            return self
        if self._name not in vars(env):
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self._name!r}")
        return vars(env)[self._name]

    def __set__(self, env: object, value: Any) -> None:
        warnings.warn(
            f"Assigning to {self._name} does not change the games, because an environment reads its arguments once. "
            f"Make a new environment with {self._name}=. "
            "Only an opponent can be replaced later, by env.unwrapped.set_opponent(policy).",
            stacklevel=2,
        )
        vars(env)[self._name] = value


class FixedArguments:
    """A base class of the environments. Overriding `__setattr__` would do the same job, but would slow every step."""

    opponent = FixedArgument()
    seat = FixedArgument()
    noise = FixedArgument()
    exploring_starts = FixedArgument()
    illegal = FixedArgument()
    rows = FixedArgument()
    cols = FixedArgument()
    line = FixedArgument()
    layout = FixedArgument()
    dtype = FixedArgument()
