"""Small histories, written as one letter for each job."""

from datetime import UTC, datetime, timedelta
from itertools import count

from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment
from collectors.records import Failure, Job, Kind, Outcome, ParsedFile, Result, Signature

START = datetime(2026, 3, 1, tzinfo=UTC)
TEST = "tests/test_ops.py::test_matmul"
OTHER = "tests/test_ops.py::test_add"
NOISE = Signature(
    Kind.TOLERANCE,
    "numpy.assert_allclose",
    "AssertionError",
    "Not equal to tolerance rtol=1e-05, atol=0",
    "tests/test_ops.py",
    12,
    "test_matmul",
    rtol=1e-5,
    atol=0.0,
    max_abs=3e-7,
    max_rel=0.02,
    mismatched=2,
    total=400,
)


def failed(test=TEST, signature=NOISE, passes=0, times=1):
    outcome = Outcome.PASSED if passes else Outcome.FAILED
    return Result(test, outcome, (Failure(signature, "E  the excerpt"),) * times, passes)


REPORTS = {
    ".": {"passed": (TEST, OTHER)},
    "F": {"passed": (OTHER,), "results": (failed(),)},
    "R": {"passed": (OTHER,), "results": (failed(passes=1),)},
    "s": {"passed": (OTHER,), "skipped": (TEST,)},
    ",": {"unnamed_passed": 2, "covered": ("tests/test_ops.py",)},
    "?": {"unnamed_passed": 2},
    "-": {"passed": (OTHER,)},
}


class Timeline:
    def __init__(self, history):
        self.history, self._numbers = history, count(1)

    def job(self, **facts):
        number = next(self._numbers)
        usual = {"run": str(number), "commit": f"commit{number}", "time": START + timedelta(hours=number)}
        return Job(**usual | {"branch": "main", "platform": "rocm"} | facts)

    def add(self, report, **facts):
        job = self.job(**facts)
        self.history.add(job, [ParsedFile(digest="file", **report)])
        return job

    def play(self, letters, **facts):
        """`g` is a gap; the others are in REPORTS."""
        for letter in letters:
            if letter == "g":
                self.history.add_gap(self.job(**facts), "the log has expired")
            else:
                self.add(REPORTS[letter], **facts)
        return self

    def assessment(self, **settings):
        return Assessment(self.history.snapshot(), Settings(**settings))

    def verdict(self, test=TEST, platform="rocm", **settings):
        return self.assessment(**settings).verdict(test, platform)
