"""Incidents of many tests, and of stopped jobs, to play in a `World`."""

from dataclasses import replace

from collectors.records import Flaw, Problem, Signature
from tests.support.timeline import NOISE, OTHER, failed

HELPER = replace(NOISE, file=None, line=None, function=None)
CASES = [f"tests/test_ops.py::test_zoom[{number}]" for number in range(16)]
LARGE = [f"tests/test_all.py::test_{number:03}" for number in range(300)]
NO_TORCH = Problem(Flaw.COLLECTION_ERROR, "pytest could not collect a.py: No module named 'torch'")
PRICE = Signature(exception="KeyError", message="'price'", file="shop.py", function="total")


def run(world, failing, times=1, suite=CASES, signature=HELPER, **facts):
    for _ in range(times):
        passed = [OTHER, *(test for test in suite if test not in failing)]
        job = world.add(*(failed(test, signature) for test in failing), passed=passed, **facts)
    return job


def halt(world, **facts):
    for _ in range(3):
        world.add(passed=(), more={"problems": (NO_TORCH,), "unnamed_failed": 1}, **facts)


def states(github):
    return [issue["state"] for issue in github.ours("issue")]
