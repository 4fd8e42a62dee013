"""A job that failed where no reader saw it, from `ingest` to the verdict."""

import re

import pytest

from tests.support.logs import pytest_log


@pytest.mark.parametrize(
    ("end", "words"),
    [
        ("##[error]Process completed with exit code 1.", "the job failed, but no failing test was read"),
        ("F..   [100%]\n1 failed, 2 passed in 0.10s", "tests failed that it does not name"),
        ("Tests:  1 failed, 2 passed, 3 total", "a run that is not understood"),
    ],
)
def test_a_job_that_failed_unseen_is_named_in_one_line_and_cures_nothing(call, tmp_path, end, words):
    for day in range(1, 10):
        log = pytest_log(passed=(), failed=("test_a",)) if day <= 3 else pytest_log() + end
        (tmp_path / "job.log").write_text(log)
        said = call("ingest", "job.log", "--run", str(day), "--time", f"2026-03-0{day}")
    (warning,) = [line for line in said.splitlines() if not line.startswith("Read ")]
    assert words in warning
    assert re.search('"verdict": "(broken|suspect)"', call("status", "--json"))
