"""Measurements without a test runner, and projects for the tests that need one."""

import sys
from functools import reduce
from textwrap import dedent

import numpy as np

from bot.fix.fixing import FixRequest, fix_test
from bot.fix.measure.runs import Measurement
from bot.probe.measuring.families import Comparison
from bot.probe.measuring.measure import measure, merge
from bot.settings.load import Settings
from bot.trials.model import RunStatus, TrialRun
from bot.trials.readings import AssertionSample, AssertionSite, Element, StackFrame
from collectors.records import Failure

SITE = AssertionSite("numpy.assert_allclose", (StackFrame("test_a.py", 7, "test_a"),))

PRODUCT = """\
import numpy as np


def product(dtype=np.float32, inner=16):
    a = np.random.uniform(-1, 1, (4, inner)).astype(dtype)
    b = np.random.uniform(-1, 1, (inner, 3)).astype(dtype)
    return a @ b, a.astype(np.float64) @ b.astype(np.float64)
"""


def reading_of(actual, desired, rtol, atol, *more_calls):
    """By the probe's own code. `more_calls` are further pairs of sides, as in a loop."""
    calls = []
    for sides in ((actual, desired), *more_calls):
        facts = measure(Comparison(*sides, rtol, atol), "sum", passed=False)
        calls.append(facts | {"failures": int(facts["share"] > 1 or facts["non_finite"])})
    facts = reduce(merge, calls)
    index, *values = facts["worst"]
    return AssertionSample(SITE, **facts | {"worst": Element(tuple(index), *values)})


def run_of(seed, *readings):
    if any(reading.failures for reading in readings):
        return TrialRun("test_a.py::test_a", seed, RunStatus.FAILED, Failure(), readings=readings, ended_by=SITE)
    return TrialRun("test_a.py::test_a", seed, RunStatus.PASSED, readings=readings)


def measured(compute, rtol=1e-7, atol=0.0, runs=1000, seed=0):
    """`compute` takes a generator, and gives the two sides of the assertion."""
    rng = np.random.default_rng(seed)
    every = (run_of(number, reading_of(*compute(rng), rtol, atol)) for number in range(1, runs + 1))
    return Measurement("test_a.py::test_a", tuple(every))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))


def fix(folder, test, settings=None, runs=100, **more):
    settings = settings or Settings()
    # Each hash seed takes a process in each of the many trials.
    settings = settings.model_copy(update={"trials": settings.trials.model_copy(update={"hash_seeds": 1})})
    return fix_test(FixRequest(folder, test, sys.executable, runs, workers=1, **more), settings)


def added(diff):
    """A diff's new lines, less their indentation and our comment."""
    lines = (line[1:] for line in diff.splitlines() if line.startswith("+") and not line.startswith("+++"))
    without_comments = (line.partition("# flakewarden")[0].strip() for line in lines)
    return [line for line in without_comments if line]
