from collectors import reading
from collectors.reading import read_text
from collectors.runners.core import session
from tests.support.logs import failed, passes


def test_past_the_limits_tests_are_still_counted(monkeypatch):
    monkeypatch.setattr(session, "MAX_NAME_BYTES", 10_000)
    monkeypatch.setattr(reading, "BLOCK", 1000)
    lines = [f"a.py::test_{number} PASSED" for number in range(500)]
    report = read_text("\n".join([*lines, "a.py::test_z FAILED", "=== 1 failed, 500 passed in 1.00s ==="]))
    assert 0 < len(report.passed) < 200
    assert (passes(report), list(failed(report)), report.problems) == (500, ["a.py::test_z"], ())
