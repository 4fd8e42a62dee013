import pytest

from collectors.records import Flaw
from collectors.signatures import fingerprint
from collectors.test_ids import same_test
from tests.support.logs import failed, flaws, passes, pytest_log, read, tries

FULL = """    java.lang.IllegalStateException: no rate
        at app//org.fx.RateTest.rounds(RateTest.java:21)

        Caused by:
        java.net.ConnectException: refused
            at org.fx.Feed.open(Feed.java:8)
"""
SHORT = "    java.lang.AssertionError at RateTest.java:21\n"


def event(path, word="FAILED", exception=SHORT):
    return f"\n{path} {word}\n" + (exception if word == "FAILED" else "")


def build(*events, counts="3 tests completed, 1 failed", has_failed=True):
    ending = "> Task :test FAILED\n\nBUILD FAILED in 4s" if has_failed else "BUILD SUCCESSFUL in 4s"
    return f"> Task :classes UP-TO-DATE\n\n> Task :test\n{''.join(events)}\n{counts}\n\n{ending}\n"


@pytest.mark.parametrize(
    ("path", "classname", "name"),
    [
        ("RateTest > rounds()", "org.fx.RateTest", "rounds()"),
        ("org.fx.RateTest > rounds[n=2]", "org.fx.RateTest", "rounds[n=2]"),
        ("RateTest > [n=2] > rounds[n=2]", "org.fx.RateTest", "rounds[n=2]"),
        ("RateTest > Weekly > rounds(double) > [2] 0.5", "org.fx.RateTest$Weekly", "[2] 0.5"),
        ("RateTest > bid > ask is refused", "org.fx.RateTest", "bid > ask is refused"),
        ("Gradle suite > Gradle test > org.fx.RateTest > rounds[1](0.5)", "org.fx.RateTest", "rounds[1](0.5)"),
        ("Gradle suite > Gradle test > org.fx.RateTest.rounds", "org.fx.RateTest", "rounds"),
        ("org.Fx.RateTest.connect", "org.Fx.RateTest", "connect"),
        ("Gradle Test Run :test > Gradle Test Executor 2 > RateTest > rounds()", "org.fx.RateTest", "rounds()"),
    ],
)
def test_a_failure_is_the_same_as_in_the_junit_file(path, classname, name):
    trace = (
        "java.lang.IllegalStateException: no rate\n\tat org.fx.RateTest.rounds(RateTest.java:21)\n"
        "Caused by: java.net.ConnectException: refused\n\tat org.fx.Feed.open(Feed.java:8)"
    )
    xml = (
        f'<testsuite><testcase classname="{classname}" name="{name}"><failure>{trace}</failure></testcase></testsuite>'
    )
    [(in_xml, xml_says)] = failed(read(xml)).items()
    report = read(build(event(path, exception=FULL)))
    [(in_log, log_says)] = failed(report).items()
    assert same_test(in_log, in_xml)
    assert (log_says.kind, fingerprint(log_says)) == ("network", fingerprint(xml_says))
    assert (passes(report), report.problems) == (2, ())


def test_the_short_format_gives_a_place_and_no_fingerprint():
    said = failed(read(build(event("RateTest > rounds"))))["RateTest::rounds"]
    assert (said.exception, said.file, said.line) == ("java.lang.AssertionError", "RateTest.java", 21)
    assert fingerprint(said) is None


def test_a_pass_in_a_retry_counts():
    events = event("RateTest > a"), event("RateTest > b", "PASSED"), event("RateTest > a", "PASSED")
    assert tries(read(build(*events, has_failed=False))) == {"RateTest::a": ("passed", 1, 1)}


@pytest.mark.parametrize(
    "log",
    [
        build(event("RateTest > a"), has_failed=False),  # or `ignoreFailures`
        build(event("RateTest > a"), event("RateTest > a", "PASSED")),
        build(
            event("RateTest > a"), event("RateTest > a", "PASSED"), event("RateTest > b", "PASSED"), has_failed=False
        ),
        build(event("RateTest > a"), "\n> Task :slowTest\n", event("RateTest > a", "PASSED"), has_failed=False),
    ],
)
def test_nothing_else_clears_a_failure(log):
    assert failed(read(log)).keys() == {"RateTest::a"}


def test_a_jvm_that_dies_fails_the_test_that_was_running():
    died = (
        "Execution failed for task ':test'.\n> Process 'Gradle Test Executor 3' finished with non-zero exit value 134"
    )
    report = read(build(event("RateTest > a", "PASSED"), event("RateTest > b", "SKIPPED"), counts=died))
    assert (failed(report)["RateTest::b"].kind, flaws(report)) == ("crash", {Flaw.CUT_SHORT})
    assert read(build(counts=died)).unnamed_failed == 1


@pytest.mark.parametrize(
    ("ending", "flaw"),
    [
        ("", Flaw.CUT_SHORT),
        ("5 tests completed, 2 failed\nBUILD FAILED in 1s", Flaw.COUNTS_DISAGREE),
        ("> Task :fx:compileTestJava FAILED\nBUILD FAILED in 1s", Flaw.COLLECTION_ERROR),
        ("> Task :fx:jar FAILED\nBUILD FAILED in 1s", Flaw.STOPPED_EARLY),
    ],
)
def test_passes_alone_do_not_make_a_build_clean(ending, flaw):
    assert flaws(read(f"> Task :test\n{event('RateTest > a', 'PASSED')}\n{ending}\n")) == {flaw}


def test_another_runner_in_the_build_is_read_and_other_output_is_not():
    report = read(
        f"> Task :python\nchecking\nsize > 3 FAILED\n{pytest_log(['test_a[1 > 0]'])}\nBUILD SUCCESSFUL in 1s\n"
    )
    assert (report.runners, report.passed, report.results) == (("pytest",), ("tests/test_shop.py::test_a[1 > 0]",), ())


def test_service_messages_do_not_count_a_test_twice():
    told = "".join(f"##teamcity[test{step} name='org.fx.RateTest.a']\n" for step in ("Started", "Failed", "Finished"))
    assert failed(read(build(told, event("RateTest > a")))).keys() == {"org.fx::RateTest::a"}


def test_the_counts_may_land_under_a_task_that_runs_beside_their_own():
    report = read(build(event("RateTest > a"), "\n> Task :fees:javadoc\n"))
    assert (passes(report), report.unnamed_failed, report.problems) == (2, 0, ())


def test_a_failed_task_beside_another_runner_s_passes_is_not_clean():
    pytest_run = "=== test session starts ===\ncollected 1 item\n\na.py . [100%]\n=== 1 passed in 0.01s ==="
    report = read(f"> Task :pyTest\n{pytest_run}\n> Task :e2e FAILED\n\nBUILD FAILED in 3s\n")
    assert (passes(report), flaws(report)) == (1, {"stopped_early"})
