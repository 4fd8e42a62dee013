"""Reads, sets and compares the states of random generators, whichever library they come from."""

from __future__ import annotations

import random
from typing import Any, Callable, NamedTuple

_MAX_STATE_FIELDS = 9  # a longer tuple is the state of `random` itself: 625 plain integers


class GlobalGenerator(NamedTuple):
    """The functions that control a library's global generator."""

    seed: Callable[[Any], Any]
    get_state: Callable[[], Any]
    set_state: Callable[[Any], Any]


def get_state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if hasattr(generator, "get_state"):  # numpy's RandomState
        return generator.get_state()
    return _bit_generator(generator).state


def set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif hasattr(generator, "set_state"):
        generator.set_state(state)
    else:
        _bit_generator(generator).state = state


def _bit_generator(generator: Any) -> Any:
    """Returns the bit generator inside one of numpy's Generators. A bit generator is its own."""
    return getattr(generator, "bit_generator", generator)


def comparable(state: Any) -> Any:
    """Returns a generator's state with its arrays as lists, so that `==` works on it."""
    if isinstance(state, dict):
        return [comparable(part) for part in state.values()]
    if isinstance(state, tuple) and len(state) <= _MAX_STATE_FIELDS:
        return [comparable(part) for part in state]
    if hasattr(state, "tolist"):
        return state.tolist()
    return state
