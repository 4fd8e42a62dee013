"""One seed for each run: of `random`, numpy and torch, and of every generator that is made without one."""

from __future__ import annotations

import functools
import hashlib
import numbers
import os
import random
from collections import Counter
from typing import Any, Callable, NamedTuple

from .frames import Places, caller
from .loading import when_imported

_STRIDE = 1_000_003  # so that a test's seeds 0 and 1 do not trade places from one run to the next
_NUMPY_CLASSES = ("RandomState", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class GlobalGenerator(NamedTuple):
    """A library's global generator."""

    seed: Callable[[Any], Any]
    get_state: Callable[[], Any]
    set_state: Callable[[Any], Any]


class RandomState(NamedTuple):
    """Where the randomness of a run has got to."""

    states: dict[str, Any]  # of each stream
    asked: Counter[str]
    own_seed: bool


class Seeder:
    def __init__(self, places: Places, offset: bool) -> None:
        self.offset = offset
        self.streams: dict[str, GlobalGenerator] = {}
        self.own_seed = False  # whether the tests have set one since `begin`
        self.uses = 0  # calls that seeded or made a generator
        self.importing = True
        self.on_stream: Callable[[str], None] = lambda name: None
        self.on_seed: Callable[[str, Any, Callable[[], Any]], Any] = lambda name, value, apply: apply()
        self.on_generator: Callable[[Any, Callable[[Any], Any], Any], None] = lambda made, make, value: None
        self._places = places
        self._seed = self._shift = 0
        self._asked: Counter[str] = Counter()
        self._patch_random()
        when_imported("numpy.random", self._patch_numpy)
        when_imported("torch", self._patch_torch)

    def begin(self, seed: int, shift: int) -> None:
        """Seeds everything. When offsetting, the tests' own seeds move by `shift` strides."""
        self._seed, self._shift, self.own_seed = seed, shift, False
        self._asked.clear()
        for stream in self.streams.values():
            stream.seed(seed)

    def shifted(self, value: Any) -> Any:
        if not self.offset or not self._shift:
            return value
        if isinstance(value, (list, tuple)):
            return [self.shifted(part) for part in value]
        if isinstance(value, numbers.Integral) and int(value) >= 0:
            return (int(value) + self._shift * _STRIDE) % 2**32
        return value

    def entropy(self, asker: str | None = None, bits: int = 128) -> int:
        """Stands in for the system's. Each file has its own series, so a library's first-use set-up moves no other."""
        asker = asker or os.path.basename(caller().f_code.co_filename)
        self._asked[asker] += 1
        key = ascii((self._seed, asker, self._asked[asker])).encode()
        return int.from_bytes(hashlib.shake_128(key).digest(bits // 8 + 1), "big") % (1 << bits)

    def fingerprint(self) -> Any:
        """Changes whenever randomness is used."""
        return self.uses, [comparable(stream.get_state()) for stream in self.streams.values()]

    def snapshot(self) -> RandomState:
        states = {name: stream.get_state() for name, stream in self.streams.items()}
        return RandomState(states, self._asked.copy(), self.own_seed)

    def restore(self, snapshot: RandomState) -> None:
        for name, state in snapshot.states.items():
            self.streams[name].set_state(state)
        self._asked = snapshot.asked.copy()
        self.own_seed |= snapshot.own_seed

    def _by_project(self) -> bool:
        return bool(self._places.own(caller().f_code.co_filename))

    def _take(self, value: Any) -> Any:
        """Notes a seed that the tests gave, and returns the one to use."""
        self.uses += 1
        self.own_seed |= isinstance(value, (numbers.Integral, list, tuple, str))
        return self.shifted(value)

    def _add_stream(self, name: str, stream: GlobalGenerator) -> Callable[..., Any]:
        """`name` is its module's. Returns what to put in place of its `seed`."""
        self.streams[name] = stream
        stream.seed(self._seed)
        self.on_stream(name)

        @functools.wraps(stream.seed)
        def seed(*args: Any, **keywords: Any) -> Any:
            if len(args) + len(keywords) > 1 or (self.importing and not self._by_project()):
                result = stream.seed(*args, **keywords)
                self.on_stream(name)
                return result
            value = next(iter((*args, *keywords.values())), None)
            used = self.entropy(bits=32) if value is None else self._take(value)
            return self.on_seed(name, value, lambda: stream.seed(used))

        seed.__module__, seed.__qualname__ = name, seed.__name__  # where pickle will find it
        return seed

    def _make(self, make: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if len(args) > 1 or set(keywords) - {"seed"} or (self.importing and not self._by_project()):
            return make(*args, **keywords)
        value = args[0] if args else keywords.get("seed")
        made = make(self._take(value))
        if value is None or isinstance(value, (numbers.Integral, list, tuple)):
            self.on_generator(made, make, value)
        return made

    def _patch_random(self) -> None:
        random.seed = self._add_stream("random", GlobalGenerator(random.seed, random.getstate, random.setstate))
        usual = random.Random.seed

        @functools.wraps(usual)
        def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            # Only the project's own: `tempfile`, for one, must differ from worker to worker.
            if not self._by_project():
                return usual(generator, a, version)
            used = self._take(a)
            usual(generator, self.entropy() if a is None else used, version)
            return self.on_generator(generator, _plain_random(usual), a)

        random.Random.seed = seed  # type: ignore[method-assign,assignment]

    def _patch_numpy(self, module: Any) -> None:
        module.seed = self._add_stream("numpy.random", GlobalGenerator(module.seed, module.get_state, module.set_state))
        if not hasattr(module, "default_rng"):
            return
        # Every generator and seed sequence that is given no seed gets its entropy from this one function.
        source = getattr(module, "bit_generator", None) or module._bit_generator
        source.randbits = lambda bits: self.entropy(bits=bits)
        usual = module.default_rng

        @functools.wraps(usual)
        def default_rng(*args: Any, **keywords: Any) -> Any:
            return self._make(usual, args, keywords)

        default_rng.__module__ = module.__name__
        module.default_rng = default_rng
        for name in _NUMPY_CLASSES:
            if hasattr(module, name):
                setattr(module, name, _stand_in(getattr(module, name), self._make))

    def _patch_torch(self, module: Any) -> None:
        if hasattr(module, "manual_seed"):
            stream = GlobalGenerator(module.manual_seed, module.get_rng_state, module.set_rng_state)
            module.manual_seed = module.random.manual_seed = self._add_stream("torch", stream)


def _plain_random(seed: Callable[..., None]) -> Callable[[Any], random.Random]:
    def make(value: Any) -> random.Random:
        generator = random.Random.__new__(random.Random)
        seed(generator, value)
        return generator

    return make


def _stand_in(real: type, make: Callable[..., Any]) -> type:
    """A class that cannot be patched, as one that makes and recognises the real one's instances."""

    class Meta(type):
        def __call__(cls, *args: Any, **keywords: Any) -> Any:
            return make(real, args, keywords) if cls is stand_in else super().__call__(*args, **keywords)

        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, real) if cls is stand_in else super().__instancecheck__(value)

        def __subclasscheck__(cls, other: type) -> bool:
            return issubclass(other, real) if cls is stand_in else super().__subclasscheck__(other)

        def __eq__(cls, other: object) -> bool:
            return other is cls or (cls is stand_in and other is real)

        def __hash__(cls) -> int:
            return hash(real)

    stand_in = Meta(real.__name__, (real,), {"__module__": "numpy.random", "__doc__": real.__doc__})
    return stand_in


def comparable(state: Any) -> Any:
    """A generator's state with its arrays as lists."""
    if isinstance(state, dict):
        return [comparable(part) for part in state.values()]
    if isinstance(state, tuple) and len(state) < 10:
        return [comparable(part) for part in state]
    return state.tolist() if hasattr(state, "tolist") else state
