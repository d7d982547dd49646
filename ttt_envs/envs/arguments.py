"""Refusing an assignment to an argument of an environment, as in `env.unwrapped.opponent = "random"`."""

from typing import Any, NoReturn

from ttt_envs.errors import InputError


class FixedArgument:
    """An attribute with the name of a constructor's argument. Assigning to it would change no game, so it is refused.

    A user's subclass gets an ordinary attribute of this name by declaring one in its body, as in `noise = None`.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, env: object, owner: type) -> Any:
        if env is None:
            return self
        raise AttributeError(f"{owner.__name__!r} object has no attribute {self._name!r}")

    def __set__(self, env: object, value: Any) -> NoReturn:
        raise InputError(
            f"Assigning to {self._name} cannot change the games, because an environment reads its arguments once.",
            f"Make a new environment with {self._name}=. Only an opponent can be replaced later, by "
            f"env.unwrapped.set_opponent(policy). For an attribute of your own subclass, add {self._name} = None to "
            "the class.",
        )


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
