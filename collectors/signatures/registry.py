"""The families of assertions whose messages are read.

To add one, write a module in `families` that fits `Family`, list it here, and test it in
`tests/collectors/signatures/families`. `mxnet.py` is a short one to start from. `patterns` has the helpers that find
numbers in a message, and `values` those that read printed arrays and fill in a signature.

Quarantine lists and issues store fingerprints, and a failure that a family newly recognises may get another one. So
such a failure is also read as `RELEASE_0_1` read it (see `former_fingerprints`). That works only while the families of
that release read as they did: a message that one of them does not know yet goes into a new module.
"""

from dataclasses import dataclass, field
from typing import Protocol

from collectors.records import Signature
from collectors.signatures.exception import RaisedError
from collectors.signatures.families import (
    acl,
    approx,
    astropy,
    boost,
    catch2,
    chainer,
    comparisons,
    cppunit,
    doctest,
    doctest_cpp,
    go,
    gradcheck,
    gtest,
    gtest_messages,
    hypothesis,
    java,
    jax,
    julia,
    limit_first,
    matplotlib,
    mxnet,
    numpy,
    old_torch,
    paddle,
    pandas,
    processes,
    rust,
    tensorflow,
    testthat,
    torch,
    tvm,
    unittest,
    xarray,
)
from collectors.signatures.wrappers import chains, doctests, groups, hypothesis_reports, notebooks, op_test, workers


class Family(Protocol):
    """A module that reads one library's messages."""

    @property
    def CUES(self) -> tuple[str, ...]:
        """Texts of which each such failure holds at least one. They save compiling the patterns for any other."""

    def read(self, raised: RaisedError) -> Signature | None:
        """Gives the kind, the family and the figures, or None for a message that is not this family's.

        The caller adds the exception, the message and the place, and masks secrets.
        """


class FamilyOfChecks(Family, Protocol):
    """The family of a C++ runner, whose tests raise nothing, and go on after a failed check."""

    def failures(self, text: str) -> list[RaisedError]:
        """Splits a test's output into its failed checks."""


class Wrapper(Protocol):
    """A module that takes off what a tool puts around a failure, and around every other failure too."""

    @property
    def CUES(self) -> tuple[str, ...]:
        """Texts of which each such failure holds at least one."""

    def unwrap(self, text: str, outer: RaisedError) -> list[RaisedError]:
        """Gives the failures inside, or none for a text that is not this tool's. `outer` is its last exception."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Readers:
    """All that takes part in one reading of a failure."""

    wrappers: tuple[Wrapper, ...]
    families: tuple[Family, ...]
    families_of_assert: tuple[Family, ...]
    families_of_checks: tuple[FamilyOfChecks, ...]
    knows_bounds: bool
    answered: set[Wrapper | Family] = field(default_factory=set, compare=False)  # those that knew the failure

    @property
    def modules(self) -> set[Wrapper | Family]:
        return {*self.wrappers, *self.families, *self.families_of_checks}


# The first that finds a failure inside the text unwraps it.
WRAPPERS: tuple[Wrapper, ...] = (doctests, notebooks, groups, hypothesis_reports, workers, op_test, chains)
# The first that knows an exception's message reads it, so a family that wraps another's message comes before that one.
FAMILIES: tuple[Family, ...] = (
    doctest,
    hypothesis,
    processes,
    paddle,
    xarray,
    astropy,
    matplotlib,
    tvm,
    gradcheck,
    mxnet,
    tensorflow,
    chainer,
    jax,
    approx,
    torch,
    numpy,
    pandas,
    unittest,
    java,
    comparisons,
    old_torch,
    limit_first,
)
# The only ones that can stand behind pytest's account of an `assert` statement.
FAMILIES_OF_ASSERT: tuple[Family, ...] = (matplotlib, approx, comparisons, limit_first)
FAMILIES_OF_CHECKS: tuple[FamilyOfChecks, ...] = (
    catch2,
    boost,  # its errors begin as GoogleTest's do under MSVC
    gtest_messages,
    gtest,
    acl,
    doctest_cpp,
    cppunit,
    rust,
    go,
    julia,
    testthat,
)

TODAY = Readers(
    wrappers=WRAPPERS,
    families=FAMILIES,
    families_of_assert=FAMILIES_OF_ASSERT,
    families_of_checks=FAMILIES_OF_CHECKS,
    knows_bounds=True,
)
RELEASE_0_1 = Readers(
    wrappers=(),
    families=(
        tvm,
        gradcheck,
        mxnet,
        tensorflow,
        chainer,
        jax,
        approx,
        torch,
        numpy,
        pandas,
        unittest,
        java,
        comparisons,
    ),
    families_of_assert=(approx, comparisons),
    families_of_checks=(catch2, gtest, acl),
    knows_bounds=False,
)
