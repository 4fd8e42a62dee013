"""Takes test ids apart, and tells whether two spellings may be one test.

An id is `path/to/test_a.py::Class::test_x[parameters]` in a log, and `to.test_a::Class::test_x[parameters]` in JUnit
XML. Parameters may contain anything, even `::`, so they are always cut off first.
"""

import re
from functools import lru_cache

Parts = tuple[str, ...]

_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_(?:unit)?tests?)\.py$")


def file_of(test: str) -> str:
    """The part before the first `::`: a path, a dotted module or a suite. A bare path is its own file."""
    return test.partition("::")[0]


def without_parameters(test: str) -> str:
    """`a.py::T::test_x[1]` gives `a.py::T::test_x`."""
    return test.partition("[")[0]


def parameters_of(test: str) -> str:
    """`a.py::T::test_x[1]` gives `1`. A test with no parameters gives an empty text."""
    return test.partition("[")[2].removesuffix("]")


def holder_of(test: str) -> str:
    """`a.py::T::test_x[1]` gives `a.py::T`."""
    return test.partition("[")[0].rpartition("::")[0]


def classes_of(test: str) -> list[str]:
    """`a.py::T::U::test_x[1]` gives `["T", "U"]`."""
    return without_parameters(test).split("::")[1:-1]


def function_name(test: str) -> str:
    """`a.py::T::test_x[1]` gives `test_x`."""
    return without_parameters(test).rpartition("::")[2]


def own_name(test: str) -> str:
    """`a.py::T::test_x[1]` gives `test_x[1]`."""
    holder, separator, _ = test.partition("[")[0].rpartition("::")
    return test[len(holder) + len(separator) :]


@lru_cache(maxsize=65536)
def holder_parts(holder: str) -> Parts:
    """Splits a path or a dotted name into its folders, its module and its classes."""
    without_suffix = re.sub(r"\.py(?=::|$)", "", holder)
    pieces = re.split(r"::|[/.\\]", without_suffix)
    return tuple(piece for piece in pieces if piece and piece != "__main__")


def parts(test: str) -> Parts:
    """`ops/a.py::T::test_x[1]` and `ops.a::T::test_x[1]` both give `("ops", "a", "T", "test_x[1]")`."""
    return (*holder_parts(holder_of(test)), own_name(test))


def file_parts(test: str) -> Parts:
    """`ops/a.py::T::test_x` gives `("ops", "a")`."""
    return holder_parts(file_of(test))


def has_path(test: str) -> bool:
    """Whether the id begins with the path of a Python file."""
    return file_of(test).endswith(".py")


def is_test_file(path: str) -> bool:
    """Whether a file is named as Python tests are: `test_a.py`, `a_test.py`, `a_tests.py` or `a_unittest.py`."""
    return _TEST_FILE.search(path) is not None


def is_native(test: str) -> bool:
    """Whether a test is named as GoogleTest does, `Suite::Test`: with no module, and no `test_` prefix."""
    return re.fullmatch(r"[\w/]+::(?!test)[\w/]+", test) is not None


def one_ends_the_other(first: Parts, second: Parts) -> bool:
    shared = min(len(first), len(second))
    return shared > 0 and first[-shared:] == second[-shared:]


def same_test(first: str, second: str) -> bool:
    """Whether two ids could be spellings of one test. Only the history can show that a third fits as well."""
    return first == second or one_ends_the_other(parts(first), parts(second))
