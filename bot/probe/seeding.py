"""Gives each run one seed: for `random`, numpy and torch, and for every generator that is made without a seed.

A seed that the tests set themselves is kept, unless the trial *offsets* seeds. Then the integers that are given to
`random.seed`, `random.Random`, `np.random.seed`, `default_rng`, `RandomState`, numpy's bit generators,
`torch.manual_seed` and JAX's keys are shifted, by another amount in each run. The run with seed 0 shifts nothing.
Offsetting does not reach `torch.Generator`, `SeedSequence` or TensorFlow's seeds.
"""

from __future__ import annotations

import functools
import hashlib
import numbers
import os
import random
from collections import Counter
from typing import Any, Callable, NamedTuple

from .frames import ProjectCode, caller
from .generators import GlobalGenerator, comparable
from .loading import when_imported

_STRIDE = 1_000_003  # so that a test's seeds 0 and 1 do not trade places from one run to the next
_NUMPY_CLASSES = ("RandomState", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class RandomState(NamedTuple):
    """Where the randomness of a run has got to."""

    states: dict[str, Any]  # of the global generators, by library
    entropy_requests: Counter[str]
    own_seed: bool


class MadeGenerator(NamedTuple):
    """A generator that the project has made."""

    generator: Any
    make: Callable[[Any], Any]  # makes another of its kind from a seed
    seed: Any
    is_internal: bool  # to the code under test, which made it while it was loading


class Seeder:
    """Patches the libraries' ways of seeding, so that all their randomness follows from the seed given to `begin`."""

    def __init__(self, project: ProjectCode, offset: bool) -> None:
        self.offset = offset
        self.global_generators: dict[str, GlobalGenerator] = {}  # by the name of the library's module
        self.own_seed = False  # whether the tests have set one since `begin`
        self.given_seeds: set[int] = set()  # those of them that are integers
        self.global_seedings = 0  # how often the tests have seeded a global generator
        self.importing = True

        # `ImportState` replaces these three, to follow what the tests' modules do when they are imported.
        # A global generator was seeded, but not in a way that can be repeated for the project:
        self.on_library_seed: Callable[[str], None] = lambda library: None
        # The project seeds a global generator. This has to call `apply_seed`, and return its result:
        self.on_seed: Callable[[str, Any, Callable[[], Any]], Any] = lambda library, seed, apply_seed: apply_seed()
        # The project has made a generator:
        self.on_generator: Callable[[MadeGenerator], None] = lambda made: None

        self._project = project
        self._seed = 0
        self._shift = 0
        self._uses = 0  # calls that seeded or made a generator
        self._entropy_requests: Counter[str] = Counter()  # since `begin`, by who asked
        self._patch_random()
        when_imported("numpy.random", self._patch_numpy)
        when_imported("torch", self._patch_torch)
        when_imported("jax.random", self._patch_jax)

    def begin(self, seed: int, shift: int) -> None:
        """Seeds everything. When offsetting, the tests' own seeds move by `shift` strides."""
        self._seed = seed
        self._shift = shift
        self.own_seed = False
        self.given_seeds.clear()
        self._entropy_requests.clear()
        for generator in self.global_generators.values():
            generator.seed(seed)

    def shifted(self, seed: Any) -> Any:
        """Returns what to use in place of a seed that the tests gave."""
        if not self.offset or not self._shift:
            return seed
        if isinstance(seed, (list, tuple)):
            return [self.shifted(part) for part in seed]
        if isinstance(seed, numbers.Integral) and int(seed) >= 0:
            return (int(seed) + self._shift * _STRIDE) % 2**32
        return seed

    def entropy(self, asker: str | None = None, bits: int = 128) -> int:
        """Returns random bits that follow from the run's seed, in place of the system's.

        Each file that asks has its own series, so that a library's set-up on first use moves no other file's numbers.
        """
        asker = asker or os.path.basename(caller().f_code.co_filename)
        self._entropy_requests[asker] += 1
        key = ascii((self._seed, asker, self._entropy_requests[asker])).encode()
        digest = hashlib.shake_128(key).digest(bits // 8 + 1)
        return int.from_bytes(digest, "big") % (1 << bits)

    def usage(self) -> Any:
        """Returns a value that changes whenever randomness is used."""
        states = [comparable(generator.get_state()) for generator in self.global_generators.values()]
        return self._uses, states

    def snapshot(self) -> RandomState:
        states = {library: generator.get_state() for library, generator in self.global_generators.items()}
        return RandomState(states=states, entropy_requests=self._entropy_requests.copy(), own_seed=self.own_seed)

    def restore(self, snapshot: RandomState) -> None:
        for library, state in snapshot.states.items():
            self.global_generators[library].set_state(state)
        self._entropy_requests = snapshot.entropy_requests.copy()
        self.own_seed |= snapshot.own_seed

    def _project_is_calling(self) -> bool:
        return bool(self._project.own_path(caller().f_code.co_filename))

    def _library_is_loading(self) -> bool:
        """Says whether the call comes from a library's own set-up, which is no seed of the tests'."""
        return self.importing and not self._project_is_calling()

    def _is_internal(self) -> bool:
        """Says whether the code under test is setting itself up, as when it works out its docstrings' examples."""
        return self.importing and self._project.is_loading_an_inner_module()

    def _accept_seed(self, seed: Any) -> Any:
        """Notes a seed that the tests gave, and returns the one to use."""
        self._uses += 1
        if isinstance(seed, (numbers.Integral, list, tuple, str)):
            self.own_seed = True
        if isinstance(seed, numbers.Integral):
            self.given_seeds.add(int(seed))
        return self.shifted(seed)

    def _add_global_generator(self, library: str, generator: GlobalGenerator) -> Callable[..., Any]:
        """Takes a library's global generator over. Returns the function to put in place of its `seed`."""
        self.global_generators[library] = generator
        generator.seed(self._seed)
        self.on_library_seed(library)

        @functools.wraps(generator.seed)
        def seed(*args: Any, **keywords: Any) -> Any:
            arguments = [*args, *keywords.values()]
            if len(arguments) > 1 or self._library_is_loading():
                result = generator.seed(*args, **keywords)
                self.on_library_seed(library)
                return result
            self.global_seedings += 1
            given = arguments[0] if arguments else None
            used = self.entropy(bits=32) if given is None else self._accept_seed(given)
            return self.on_seed(library, given, lambda: generator.seed(used))

        # This is where pickle will look for it.
        seed.__module__ = library
        seed.__qualname__ = seed.__name__
        return seed

    def _make_generator(self, make: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Calls one of numpy's constructors with the tests' arguments, and notes the seed."""
        has_other_arguments = len(args) > 1 or set(keywords) - {"seed"}
        if has_other_arguments or self._library_is_loading():
            return make(*args, **keywords)
        given = args[0] if args else keywords.get("seed")
        is_internal = self._is_internal()
        generator = make(given if is_internal else self._accept_seed(given))
        # Anything else is a seed sequence or another generator, from which this one cannot be made again.
        if given is None or isinstance(given, (numbers.Integral, list, tuple)):
            self.on_generator(MadeGenerator(generator, make, given, is_internal))
        return generator

    def _patch_random(self) -> None:
        global_generator = GlobalGenerator(random.seed, random.getstate, random.setstate)
        random.seed = self._add_global_generator("random", global_generator)
        original = random.Random.seed

        def make_unwatched(value: Any) -> random.Random:
            generator = random.Random.__new__(random.Random)
            original(generator, value)
            return generator

        @functools.wraps(original)
        def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            # Only the project's own are seeded: `tempfile`'s, for one, must differ from worker to worker.
            if not self._project_is_calling():
                original(generator, a, version)
                return
            is_internal = self._is_internal()
            used = a if is_internal else self._accept_seed(a)
            if a is None:
                used = self.entropy()
            original(generator, used, version)
            self.on_generator(MadeGenerator(generator, make_unwatched, a, is_internal))

        random.Random.seed = seed  # type: ignore[method-assign,assignment]

    def _patch_numpy(self, module: Any) -> None:
        global_generator = GlobalGenerator(module.seed, module.get_state, module.set_state)
        module.seed = self._add_global_generator("numpy.random", global_generator)
        if not hasattr(module, "default_rng"):  # before numpy 1.17
            return
        # Every generator and seed sequence that is given no seed gets its entropy from this one function.
        bit_generator = getattr(module, "bit_generator", None) or module._bit_generator
        bit_generator.randbits = lambda bits: self.entropy(bits=bits)
        original = module.default_rng

        @functools.wraps(original)
        def default_rng(*args: Any, **keywords: Any) -> Any:
            return self._make_generator(original, args, keywords)

        default_rng.__module__ = module.__name__
        module.default_rng = default_rng
        for name in _NUMPY_CLASSES:
            if hasattr(module, name):
                setattr(module, name, _stand_in_for(getattr(module, name), self._make_generator))

    def _patch_torch(self, module: Any) -> None:
        if not hasattr(module, "manual_seed"):
            return
        global_generator = GlobalGenerator(module.manual_seed, module.get_rng_state, module.set_rng_state)
        module.manual_seed = module.random.manual_seed = self._add_global_generator("torch", global_generator)

    def _patch_jax(self, module: Any) -> None:
        for name in ("PRNGKey", "key"):
            if hasattr(module, name):
                setattr(module, name, self._with_seed_accepted(getattr(module, name)))

    def _with_seed_accepted(self, make_key: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(make_key)
        def key(seed: Any, *args: Any, **keywords: Any) -> Any:
            return make_key(self._accept_seed(seed), *args, **keywords)

        return key


def _stand_in_for(real: type, make: Callable[..., Any]) -> type:
    """Returns a class to put in place of one of numpy's, which are compiled and cannot be patched.

    Calling it gives an instance of the real class, by way of `make`. `isinstance`, `issubclass` and `==` take the two
    for the same class. A subclass that the project derives from it behaves as any class does.
    """

    class Meta(type):
        def __call__(cls, *args: Any, **keywords: Any) -> Any:
            if cls is stand_in:
                return make(real, args, keywords)
            return super().__call__(*args, **keywords)

        def __instancecheck__(cls, value: Any) -> bool:
            if cls is stand_in:
                return isinstance(value, real)
            return super().__instancecheck__(value)

        def __subclasscheck__(cls, other: type) -> bool:
            if cls is stand_in:
                return issubclass(other, real)
            return super().__subclasscheck__(other)

        def __eq__(cls, other: object) -> bool:
            return other is cls or (cls is stand_in and other is real)

        def __hash__(cls) -> int:
            return hash(real)

    stand_in = Meta(real.__name__, (real,), {"__module__": "numpy.random", "__doc__": real.__doc__})
    return stand_in
