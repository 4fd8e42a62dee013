"""Failures, grouped into causes."""

from dataclasses import replace

from collectors.records import (
    Kind,
    Signature,
)
from tests.support.timeline import NOISE, OTHER, TEST, failed


def test_failures_with_one_fingerprint_are_one_cause_and_generic_ones_group_nothing(ci):
    timeout = Signature(Kind.TIMEOUT)
    ci.add(
        {
            "results": (
                failed(),
                failed(OTHER, replace(NOISE, max_abs=5e-7)),
                failed("a::x", timeout),
                failed("a::y", timeout),
            )
        }
    )
    causes = ci.assessment().causes
    assert sorted((cause.generic, cause.tests) for cause in causes) == [
        (False, [OTHER, TEST]),
        (True, ["a::x"]),
        (True, ["a::y"]),
    ]
