"""Tells whether two runs of a test drew the same random numbers. It only reads the generators' states."""

from __future__ import annotations

import hashlib
import pickle
import random
import sys
import traceback
from typing import Any, Iterator


def global_states() -> dict[str, bytes]:
    """The states of the global generators of `random`, numpy and torch."""
    states = {"random": pickle.dumps(random.getstate())}
    numpy = sys.modules.get("numpy")
    torch = sys.modules.get("torch")
    if hasattr(numpy, "random"):
        states["numpy"] = pickle.dumps(numpy.random.get_state(legacy=False))  # type: ignore[union-attr]
    if hasattr(torch, "get_rng_state"):
        states["torch"] = bytes(torch.get_rng_state().tolist())  # type: ignore[union-attr]
    return states


def digest_of_draws(states_before: dict[str, bytes], error: BaseException) -> str:
    """A digest of the generators that the test used: the global ones that moved, and those in its variables."""
    states_after = global_states()
    used = [states_after[name] for name, state in states_before.items() if states_after[name] != state]
    used += [pickle.dumps(state) for state in _local_states(error)]
    return hashlib.sha256(b"".join(used)).hexdigest()


def _local_states(error: BaseException) -> Iterator[Any]:
    numpy_random = sys.modules.get("numpy.random")
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "<module>":
            continue  # a generator that merely exists was not drawn from
        for value in frame.f_locals.values():
            if type(value) is random.Random:
                yield value.getstate()
            elif type(value) is getattr(numpy_random, "Generator", None):
                yield value.bit_generator.state
