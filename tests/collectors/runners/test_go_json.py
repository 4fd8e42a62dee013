"""`go test -json`, from events in its format."""

import json

import pytest

from collectors.reading import read_text
from collectors.records import Flaw
from tests.support.logs import failed, flaws


def event(package, action, test=None, output=None):
    fields = {"Time": "2026-01-02T03:04:05.678Z", "Action": action, "Package": package, "Test": test, "Output": output}
    return json.dumps({name: value for name, value in fields.items() if value}, separators=(",", ":")) + "\n"


def printed(package, test, *outputs):
    return "".join(event(package, "output", test, output) for output in outputs)


def test_mixed_packages_and_parallel_tests():
    report = read_text(
        printed("geo/mesh", "TestArea", "=== RUN   TestArea\n")
        + printed("geo/mesh", "TestArea/bent", "=== RUN   TestArea/bent\n")
        + printed("geo/io", "TestArea", "=== RUN   TestArea\n", "--- PASS: TestArea (0.00s)\n")
        + printed("geo/mesh", "TestArea/flat", "=== RUN   TestArea/flat\n")
        + printed(
            "geo/mesh", "TestArea/bent", "    mesh_test.go:22: too ", "small\n", "--- FAIL: TestArea/bent (0.00s)\n"
        )
        + printed("geo/mesh", "TestArea", "--- FAIL: TestArea (0.00s)\n")
        + printed("geo/mesh", None, "FAIL\n", "FAIL\tgeo/mesh\t0.250s\n")
        + printed("geo/io", None, "PASS\n", "ok  \tgeo/io\t0.250s\n")
        + event("geo/mesh", "fail")
        + event("geo/io", "pass"),
    )
    assert {test: found.message for test, found in failed(report).items()} == {"geo/mesh::TestArea/bent": "too small"}
    assert (report.passed, report.problems) == (("geo/io::TestArea",), ())


@pytest.mark.parametrize(
    ("log", "flaw"),
    [
        (event("geo/io", "start"), Flaw.CUT_SHORT),
        (event("geo/io", "fail"), Flaw.COUNTS_DISAGREE),
        (event("geo/io", "pass")[:-4], Flaw.COUNTS_DISAGREE),
        ('{"ImportPath":"geo/io [geo/io.test]","Action":"build-fail"}', Flaw.COLLECTION_ERROR),
    ],
)
def test_never_clean(log, flaw):
    assert flaw in flaws(read_text(log))
