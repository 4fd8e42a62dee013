import pytest

from tests.support.jenkins import MAVEN, suite, unread_suite, with_retries
from tests.support.logs import junit_xml

PASSES, FAILS = suite({"test_a": "PASSED"}), suite({"test_a": "FAILED"})


def test_a_console_with_no_tests_does_not_spoil_the_report(jenkins, collector):
    jenkins.add_build("shop", "quiet", suites=[PASSES])
    collector(jenkins.link("shop"))
    assert collector.status_warnings == []


def test_a_maven_job_s_report_is_that_of_its_modules(jenkins, collector):
    jenkins.add_job("shop", MAVEN)
    for core, result in ((FAILS, "UNSTABLE"), (PASSES, "SUCCESS")):
        modules = {"org.ex$core": [core], "org.ex$web": [suite({"test_b": "PASSED"})], "org.ex$old": None}
        jenkins.add_build("shop", "[INFO] BUILD SUCCESS", result=result, modules=modules)
    assert collector(jenkins.link("shop")).warnings == []
    assert collector.verdicts == {("test_a", "shop"): ("suspect", 2, 1)}
    assert (collector.assessment.test_count, collector.status_warnings) == (2, [])


@pytest.mark.parametrize(
    ("reported", "verdict"),
    [(with_retries(PASSES, flaky=2), ("flaky", 3, 2)), (with_retries(FAILS, rerun=1), ("suspect", 2, 2))],
)
def test_the_tries_that_the_report_counts(jenkins, collector, reported, verdict):
    jenkins.add_build("shop", "quiet", suites=[reported])
    collector(jenkins.link("shop"))
    assert collector.verdicts == {("test_a", "shop"): verdict}


def test_archived_files_tell_of_retries_that_the_report_leaves_out(jenkins, collector):
    retried = junit_xml().replace("/>", '><flakyError type="java.io.IOException" message="reset"/></testcase>')
    jenkins.add_build("shop", "quiet", suites=[PASSES], artifacts={"a.xml": retried, "b.xml": junit_xml(["test_b"])})
    collector(jenkins.link("shop"))
    assert collector.verdicts == {("test_a", "shop"): ("flaky", 2, 1)}
    assert collector.files == {(1, "shop"): ["a.xml", "console", "test report"]}


@pytest.mark.parametrize(("case", "flaw"), [("[empty]", "cut_short"), ("[failed-to-read]", "unreadable")])
def test_a_case_that_jenkins_made_up_is_a_problem_and_no_test(jenkins, collector, case, flaw):
    jenkins.add_build("shop", "quiet", result="UNSTABLE", suites=[PASSES, unread_suite("TEST-a.PayTest.xml", case)])
    collector(jenkins.link("shop"))
    assert (collector.verdicts, collector.flaws) == ({}, {"shop": {flaw}})


def test_an_unread_file_counts_against_its_branch_or_else_against_all(jenkins, collector):
    branches = [suite({"test_a": "PASSED"}, [name, "Test"]) for name in ("linux", "mac")]
    unread = [unread_suite("a.xml", "[empty]", ["mac", "Test"]), unread_suite("b.xml", "[failed-to-read]")]
    jenkins.add_build("shop", suites=branches + unread)
    collector(jenkins.link("shop"))
    assert collector.flaws == {"linux": {"unreadable"}, "mac": {"cut_short", "unreadable"}}
