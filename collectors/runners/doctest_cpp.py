"""doctest, the C++ runner."""

from collectors.runners.core.reader import Reader


class DoctestCppReader(Reader):
    name = "doctest-cpp"
    openings = ()
