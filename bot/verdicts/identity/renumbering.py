"""Turns sets of stored spellings into sets of tests."""

from array import array
from collections.abc import Mapping

from pyroaring import FrozenBitMap


class Renumbering:
    """Called with a set of spellings, it returns the set of their tests."""

    def __init__(self, test_of: Mapping[int, int]) -> None:
        self.test_of = test_of  # only for the spellings that are another name of a test
        self.aliases = FrozenBitMap(test_of)
        numbers = range(max(test_of, default=0) + 1)
        self._table = array("I", (test_of.get(number, number) for number in numbers))
        self._done: dict[FrozenBitMap, FrozenBitMap] = {}  # jobs repeat their sets

    def __call__(self, spellings: FrozenBitMap) -> FrozenBitMap:
        if not spellings.intersect(self.aliases):
            return spellings
        if spellings not in self._done:
            aliases = spellings & self.aliases
            self._done[spellings] = (spellings - aliases) | self._look_up(aliases)
        return self._done[spellings]

    def _look_up(self, aliases: FrozenBitMap) -> FrozenBitMap:
        # Where a project has both logs and JUnit XML, every test of every job comes through here, and numpy is some
        # fifteen times as quick as a loop. It is imported late, so that only such a history pays for that.
        import numpy

        tests = numpy.asarray(self._table)[numpy.asarray(aliases.to_array())]
        return FrozenBitMap(array("I", tests.tobytes()))
