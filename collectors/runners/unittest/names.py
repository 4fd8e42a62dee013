"""Makes test names from the ways in which unittest and its kin describe a test."""

from functools import lru_cache

from collectors.lazy_pattern import LazyPattern
from collectors.runners.core.reader import MAX_NAME_LENGTH
from collectors.runners.junit.names import join_name

# `test (module.Class)`, or since Python 3.11 `test (module.Class.test)`. A subtest's label may follow.
DESCRIPTION = LazyPattern(
    r" *+(?P<test>\S.{0,2000}?) \((?!-?\d++\.\d)(?P<holder>(?:[\w-]++\.)++(?:<locals>\.)?[^\s()]++)\)"
    r"(?=$| \.\.\.| [\[(])"
)
_MODULE_FIXTURE = LazyPattern(r"(?P<test>(?:setUp|tearDown)Module) \((?P<holder>\w+)\)")
DOTTED_NAME = LazyPattern(r"(?P<holder>(?:[\w/-]++\.)++)(?P<test>\w++(?:[ (\[].*)?)$")  # nose's and absl's


def name_of(description: str) -> str:
    """Makes a test's name from any way that these runners describe it. nose may give only a docstring."""
    match = DESCRIPTION.match(description) or _MODULE_FIXTURE.match(description)
    if match:
        return joined_name(match["test"], match["holder"])
    if match := DOTTED_NAME.match(description[:MAX_NAME_LENGTH]):
        return joined_name(match["test"], match["holder"].removesuffix("."))
    return description.strip()[:MAX_NAME_LENGTH]


def joined_name(test: str, holder: str) -> str:
    """`test_a` and `m.T`, or `m.T.test_a`, give `m::T::test_a`."""
    return _prefix(holder.removesuffix(f".{test}")) + test


@lru_cache(maxsize=1024)
def _prefix(holder: str) -> str:
    return join_name(holder.removeprefix("__main__").removeprefix("."), "")
