"""Julia's `Test`."""

from collectors.runners.core.reader import Reader


class JuliaReader(Reader):
    name = "julia"
    openings = ()
