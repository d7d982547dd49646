"""Throwing an agent's dice: setting every random generator that it may draw from, and counting what it drew.

A *throw* is a state for all those generators, so the same throw must give the same move. In a *loaded* throw, one draw
lies within about 1e-8 of 0 or of 1, and the others are fair. An agent that explores with any practical epsilon then
shows it at once, and one whose epsilon is 0 still does not.
"""

import ctypes
import random
import struct
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ttt_envs.policies.global_state import seeded_globals

Result = TypeVar("Result")

MOST_LOADED = 16  # only so many draws of one question are loaded, one in each throw
MANY = MOST_LOADED + 1  # the count for more draws than that, and for a generator that the agent has seeded again

_STATE_WORDS = 624  # a Mersenne Twister, as in Python, numpy's legacy functions and torch, has so many words of 32 bits
_POOL_WORDS = 1 << 16
_HIGH_OUTPUT = 0xFFFFFFDF  # what a Mersenne Twister gives out when it is loaded high
_ONE_AT_A_TIME = threading.RLock()  # the global generators serve one walk at a time


class Throw(NamedTuple):
    seed: int
    loaded_draw: int | None = None  # which draw is loaded, counting from 0; None for a fair throw
    high: bool = False  # whether that draw is nearly 1, and not nearly 0


class Draws(NamedTuple):
    """What an agent drew while it answered one question."""

    # How many draws the agent took from its most used generator, up to MANY. A draw is 64 bits, as one float takes.
    number: int
    uncontrolled: bool  # whether it used randomness that cannot be loaded, such as the operating system's
    # After MANY draws, the generators' states. If two throws end alike, the agent seeds its generators itself.
    ending: Hashable = None


class Die(ABC):
    """One random generator."""

    can_be_loaded = True

    @abstractmethod
    def throw(self, throw: Throw) -> None: ...

    @abstractmethod
    def draws(self) -> int:
        """How many draws were made since the last throw."""

    @abstractmethod
    def state(self) -> Hashable: ...


def as_die(thing: object) -> Die | None:
    """`thing` as a die, if it is a generator of Python, numpy or torch."""
    torch = sys.modules.get("torch")
    if isinstance(thing, random.Random) and not isinstance(thing, random.SystemRandom):
        return _PythonDie(thing)
    if isinstance(thing, np.random.Generator | np.random.RandomState):
        kinds: dict[type, type[_NumpyDie]] = {np.random.MT19937: _NumpyTwister, np.random.PCG64: _NumpyPcg}
        return kinds.get(type(_bits_of(thing)), _NumpyDie)(thing)
    if torch and isinstance(thing, torch.Generator):
        return _TorchDie(thing) if thing.device.type == "cpu" else _GpuDie(thing)
    return None


class Dice:
    """The global generators, and a watch on the operating system's randomness. Use it inside `borrowed`."""

    def __init__(self) -> None:
        self._global = _global_dice()
        self._has_torch = "torch" in sys.modules
        self._used_entropy = False

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Restores the global generators afterwards, so that judging changes no seeded run of the user's."""
        system_bytes, seed = vars(random)["_urandom"], random.Random.seed
        fair_below, thread = vars(random.Random)["_randbelow"], threading.get_ident()

        # `secrets`, `SystemRandom` and numpy's unseeded generators all get their bytes through this function.
        def watched_bytes(count: int) -> Any:
            self._used_entropy |= threading.get_ident() == thread
            return system_bytes(count)

        def watched_seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            self._used_entropy |= a is None and threading.get_ident() == thread
            seed(generator, a, version)

        # `randint`, `choice` and `shuffle` draw again if a number is too high, which would undo a loaded draw.
        def loadable_below(generator: random.Random, limit: int) -> Any:
            spare_bits = 32 - limit.bit_length()
            if limit and spare_bits >= 0:
                output = generator.getrandbits(32)
                if output == _HIGH_OUTPUT:
                    return limit - 1
                if (number := output >> spare_bits) < limit:  # exactly Python's own first try
                    return number
            return fair_below(generator, limit)

        with _ONE_AT_A_TIME, seeded_globals(0), ExitStack() as afterwards:
            afterwards.callback(setattr, random, "_urandom", system_bytes)
            afterwards.callback(setattr, random.Random, "seed", seed)
            afterwards.callback(setattr, random.Random, "_randbelow", fair_below)
            vars(random)["_urandom"], random.Random.seed = watched_bytes, watched_seed  # type: ignore[method-assign,assignment]
            random.Random._randbelow = loadable_below  # type: ignore[attr-defined]
            yield

    def roll(self, throw: Throw, own: Sequence[Die], question: Callable[[], Result]) -> tuple[Result, Draws]:
        """Throws the global dice and the agent's `own`, and then puts the question."""
        dice, (seed, loaded_draw, high) = [*self._global, *own], throw
        for index, die in enumerate(dice):
            die.throw(Throw(seed + 7919 * index, loaded_draw, high))  # no two dice show the same numbers
        self._used_entropy = False
        result = question()
        used = [(count, die) for die in dice if (count := die.draws())]
        if not self._has_torch and "torch" in sys.modules:  # the agent has imported torch, and may have drawn from it
            self._global, self._has_torch = _global_dice(), True
            return result, Draws(1, False)
        count = max((count for count, _ in used), default=0)
        uncontrolled = self._used_entropy or not all(die.can_be_loaded for _, die in used)
        return result, Draws(
            count, uncontrolled, hash(tuple(die.state() for _, die in used)) if count == MANY else None
        )


def _global_dice() -> list[Die]:
    generators = [vars(random)["_inst"], np.random.mtrand._rand]
    if torch := sys.modules.get("torch"):
        generators += [torch.default_generator, *torch.cuda.default_generators]
    return [die for generator in generators if (die := as_die(generator))]


# A Mersenne Twister at position 0 gives out the words of its state in order, each scrambled by a fixed "tempering".
# So a state can be written that gives any draws.


def _untempered(output: int) -> int:
    """The word of a state that a Mersenne Twister gives out as `output`."""
    for shift, mask in ((-18, ~0), (15, 0xEFC60000), (7, 0x9D2C5680), (-11, ~0)):
        word = output
        for _ in range(32):
            word = output ^ ((word << shift if shift > 0 else word >> -shift) & mask)
        output = word
    return output


# Outputs that make a float very near 0 and very near 1. Exactly 0 is avoided, since it breaks code that takes a log.
# A low draw begins with the word 0, because numpy and torch make a whole number from the low bits of one word.
_EXTREME_WORDS = [_untempered(0), _untempered(0x40)], [_untempered(_HIGH_OUTPUT)] * 2
# Torch makes floats from the low bits too.
_TORCHS_EXTREME_WORDS = [_untempered(0), _untempered(0x01000000)], [_untempered(0xFEFFFFFF)] * 2


@cache
def _pool() -> list[int]:
    """Fair words, of which each throw takes a stretch. That is much quicker than seeding."""
    words: list[int] = np.random.default_rng(0).integers(1 << 32, size=_POOL_WORDS + _STATE_WORDS).tolist()
    return words


def _words(throw: Throw) -> list[int]:
    start = throw.seed % _POOL_WORDS
    words = _pool()[start : start + _STATE_WORDS]
    if throw.loaded_draw is not None:
        words[2 * throw.loaded_draw : 2 * throw.loaded_draw + 2] = _EXTREME_WORDS[throw.high]
    return words


def _twisters_draws(position: int, has_same_words: bool) -> int:
    return min((position + 1) // 2, MANY) if has_same_words else MANY


class _PythonDie(Die):
    def __init__(self, generator: random.Random) -> None:
        self._generator = generator

    def throw(self, throw: Throw) -> None:
        words = _words(throw)
        self._last_word = words[-1]
        random.Random.setstate(self._generator, (3, (*words, 0), None))

    def draws(self) -> int:
        last_word, position = self.state()[-2:]
        return _twisters_draws(position, last_word == self._last_word)

    def state(self) -> tuple[int, ...]:
        words: tuple[int, ...] = random.Random.getstate(self._generator)[1]
        return words


def _bits_of(generator: Any) -> Any:
    return generator._bit_generator


class _NumpyDie(Die):
    """A numpy generator on a rarer source of bits, such as Philox. It is seeded, but not loaded."""

    can_be_loaded = False

    def __init__(self, generator: Any) -> None:
        self._generator, self._bits = generator, _bits_of(generator)

    def throw(self, throw: Throw) -> None:
        self._set(type(self._bits)(throw.seed).state)
        self._thrown = self.state()

    def draws(self) -> int:
        return int(self.state() != self._thrown)

    def state(self) -> Hashable:
        return str(self._bits.state)

    def _set(self, state: dict[str, Any]) -> None:
        if isinstance(self._generator, np.random.RandomState):
            self._generator.set_state(state)  # this also forgets a normal deviate that was kept from the last draw
        else:
            self._bits.state = state


class _NumpyTwister(_NumpyDie):
    can_be_loaded = True

    def throw(self, throw: Throw) -> None:
        words = _words(throw)
        self._last_word = words[-1]
        self._set({"bit_generator": "MT19937", "state": {"key": words, "pos": 0}})

    def draws(self) -> int:
        last_word, position = struct.unpack("Ii", self.state()[-8:])
        return _twisters_draws(position, last_word == self._last_word)

    def state(self) -> bytes:
        """The words and the position, read where numpy says they are. Its `state` takes 70 times as long."""
        return ctypes.string_at(self._bits.ctypes.state_address, 4 * (_STATE_WORDS + 1))


class _NumpyPcg(_NumpyDie):
    """PCG64 multiplies and increments a number of 128 bits. A number below 2**64 is its own output."""

    can_be_loaded = True
    _MULTIPLIER, _MODULUS = 0x2360ED051FC65DA44385DF649FCCF645, 1 << 128
    _INVERSE = pow(_MULTIPLIER, -1, _MODULUS)
    _EXTREME_OUTPUTS = 0x20_00000020, 0xFFFFFFDF_FFFFFFDF  # a float32 takes either half

    def throw(self, throw: Throw) -> None:
        self._increment = (throw.seed * self._MULTIPLIER | 1) % self._MODULUS
        self._number = self._increment * self._MULTIPLIER % self._MODULUS
        if throw.loaded_draw is not None:
            self._number = self._EXTREME_OUTPUTS[throw.high]
            for _ in range(throw.loaded_draw + 1):  # step back from the loaded draw to the start
                self._number = (self._number - self._increment) * self._INVERSE % self._MODULUS
        numbers = {"state": self._number, "inc": self._increment}
        self._set({"bit_generator": "PCG64", "state": numbers, "has_uint32": 0, "uinteger": 0})

    def draws(self) -> int:
        number, now = self._number, self.state()
        for count in range(MANY):
            if number == now:
                return count
            number = (number * self._MULTIPLIER + self._increment) % self._MODULUS
        return MANY

    def state(self) -> int:
        return int(self._bits.state["state"]["state"])


class _TorchDie(Die):
    """Torch's state is a row of 64-bit fields: a seed, a count of unused words, the position, and then the words."""

    _POSITION, _FIRST_WORD = 2, 3

    def __init__(self, generator: Any) -> None:
        self._generator = generator
        self._thrown = type(generator)().manual_seed(0).get_state()
        self._fields = self._thrown.numpy().view(np.uint64)
        self._thrown.numpy().view(np.int32)[2] = _STATE_WORDS  # the count of unused words
        self._words = self._fields[self._FIRST_WORD :][:_STATE_WORDS]

    def throw(self, throw: Throw) -> None:
        self._words[:] = _pool_as_array()[throw.seed % _POOL_WORDS :][:_STATE_WORDS]
        if throw.loaded_draw is not None:
            self._words[2 * throw.loaded_draw :][:2] = _TORCHS_EXTREME_WORDS[throw.high]
        self._generator.set_state(self._thrown)

    def draws(self) -> int:
        position, first_word = struct.unpack_from("QQ", self.state(), 8 * self._POSITION)
        has_same_words = self._words[0] == first_word
        return _twisters_draws(position, has_same_words)

    def state(self) -> bytes:
        return bytes(self._generator.get_state().numpy().data)


@cache
def _pool_as_array() -> np.ndarray[Any, Any]:
    return np.array(_pool(), dtype=np.uint64)


class _GpuDie(Die):
    """A generator on a GPU is only watched."""

    can_be_loaded = False

    def __init__(self, generator: Any) -> None:
        self._generator = generator

    def throw(self, throw: Throw) -> None:
        self._thrown = self.state()

    def draws(self) -> int:
        return int(self.state() != self._thrown)

    def state(self) -> bytes:
        return bytes(self._generator.get_state().numpy().data)
