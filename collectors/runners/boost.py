"""Boost.Test."""

from collectors.runners.core.reader import Reader


class BoostReader(Reader):
    name = "boost"
    openings = ()
