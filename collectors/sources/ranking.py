"""Chooses among candidates by several measures, where a service does not say which is the right one."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Candidate = TypeVar("Candidate")


def narrow(candidates: Sequence[Candidate], *measures: Callable[[Candidate], int]) -> Sequence[Candidate]:
    """Keeps those that score best by the first measure, among them the best by the next, and so on.

    True scores better than False. Where several are left, the measures do not tell them apart.
    """
    for measure in measures:
        best = max(map(measure, candidates), default=None)
        candidates = [candidate for candidate in candidates if measure(candidate) == best]
    return candidates
