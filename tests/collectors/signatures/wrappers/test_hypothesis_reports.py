from collectors.signatures import fingerprint, read_signature
from tests.support.signatures import python

RULE = "\n\n/lib/python3.8/hypothesis/core.py:80: Flaky\n---------- Hypothesis ----------\n"
FLAKY = "E   hypothesis.errors.Flaky: Hypothesis test_matmul(n=3) produces unreliable results" + RULE
EXAMPLE = "Falsifying example: test_matmul(\n    n=3,\n)\n"


def test_a_flaky_example_is_the_failure_that_was_not_reproduced():
    signature = read_signature(f"{FLAKY}{EXAMPLE}Failed to reproduce exception. Expected: \n{python()}")
    assert (signature.kind, fingerprint(signature)) == ("tolerance", fingerprint(read_signature(python())))


def test_one_slow_call_is_a_timeout():
    timings = (
        "Unreliable test timings! On an initial run, this test took 90.00ms, which exceeded the deadline of 50.00ms"
    )
    assert read_signature(FLAKY + EXAMPLE + timings).kind == "timeout"


def test_each_of_several_failures_counts():
    several = "E   hypothesis.errors.MultipleFailures: Hypothesis found 2 distinct failures." + RULE
    first, second = (
        read_signature(f"{several}{EXAMPLE}{python()}\n\n{EXAMPLE}{python(error)}")
        for error in ("KeyError: 1", "OSError")
    )
    assert first.details["other_failures"] == 1 and fingerprint(first) != fingerprint(second)
