"""A job's files, merged by test."""

from collectors.records import ParsedFile
from tests.support.timeline import failed


def test_a_log_and_its_junit_file_give_one_result(ci):
    log = ParsedFile(digest="log", passed=("t/m.py::ok",), results=(failed("t/m.py::bad"),))
    ci.history.add(ci.job(), [log, ParsedFile(digest="xml", passed=("m::ok",), results=(failed("m::bad"),))])
    assessment = ci.assessment()
    assert [(v.test, v.runs, v.failures) for v in assessment.all_verdicts()] == [
        ("t/m.py::bad", 1, 1),
        ("t/m.py::ok", 1, 0),
    ]
    assert (assessment.jobs[0].passed, assessment.jobs[0].failed, assessment.test_count) == (1, 1, 2)
