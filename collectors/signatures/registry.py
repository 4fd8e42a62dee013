"""The families of assertions whose messages are read.

To add one, write a module in `families` that fits `Family`, list it here, and test it in
`tests/collectors/signatures/families`. `mxnet.py` is a short one to start from. `patterns` has the helpers that find
numbers in a message, and `values` those that read printed arrays and fill in a signature.

Quarantine lists store fingerprints, and a failure that a family newly recognises may get another one. So a new family
needs a line in the changelog's upgrade steps.
"""

from typing import Protocol

from collectors.records import Signature
from collectors.signatures.exception import RaisedError
from collectors.signatures.families import (
    acl,
    approx,
    boost,
    catch2,
    chainer,
    comparisons,
    cppunit,
    doctest_cpp,
    go,
    gradcheck,
    gtest,
    java,
    jax,
    julia,
    mxnet,
    numpy,
    pandas,
    rust,
    tensorflow,
    testthat,
    torch,
    tvm,
    unittest,
)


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


# The first that knows an exception's message reads it, so a family that wraps another's message comes before that one.
FAMILIES: tuple[Family, ...] = (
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
)
# The only ones that can stand behind pytest's account of an `assert` statement.
FAMILIES_OF_ASSERT: tuple[Family, ...] = (approx, comparisons)
FAMILIES_OF_CHECKS: tuple[FamilyOfChecks, ...] = (
    catch2,
    gtest,
    acl,
    doctest_cpp,
    boost,
    cppunit,
    rust,
    go,
    julia,
    testthat,
)
