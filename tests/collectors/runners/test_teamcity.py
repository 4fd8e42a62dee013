from collectors.records import Flaw
from tests.support.logs import failed, flaws, passes, pytest_log, read, tries

TRACEBACK = (
    'Traceback (most recent call last):|n  File "test_a.py", line 8, in test_b|n    self.assertLess(x|[0|], 2)|n'
    "AssertionError: 3 not less than 2 : it|'s |0x00e9 ||n|n"
)


def message(kind, name, flow=None, **attributes):
    attributes |= {"flowId": name if flow is None else flow, "name": name}
    return f"##teamcity[test{kind} " + " ".join(f"{key}='{value}'" for key, value in attributes.items()) + "]\n"


def run_of(name, *kinds, flow=None, **attributes):
    inside = "".join(message(kind, name, flow, **attributes) for kind in kinds)
    return message("Started", name, flow) + inside + message("Finished", name, flow)


def test_unittests_closing_lines_count_nothing_twice():
    report = read(
        "##teamcity[testCount count='3']\n"
        + run_of("test_a.A.test_a")
        + run_of("test_a.A.test_b (Its docstring)", "Failed", details=TRACEBACK, message="Failure")
        + run_of("test_a.A.test_c", "Ignored")
        + "\nRan 3 tests in 0.1s\n\nFAILED (failures=1, skipped=1)\n"
    )
    said = failed(report)["test_a::A::test_b"]
    assert (said.kind, said.message, said.line) == ("bound", "3 not less than 2 : it's é |n", 8)
    assert (passes(report), report.skipped, report.unnamed_failed) == (1, ("test_a::A::test_c",), 0)
    assert report.problems == ()


def test_a_failure_that_only_the_runner_counts_is_kept():
    report = read(run_of("test_a.A.test_a") + "\nRan 2 tests in 0.1s\n\nFAILED (failures=1)\n")
    assert (report.unnamed_failed, flaws(report)) == (1, {Flaw.COUNTS_DISAGREE})


def test_a_subtests_traceback_explains_its_test():
    name = "test_a.A.test_b"
    subtest = message("StdErr", name, out=f"SubTest failure: {TRACEBACK}")
    listed = message("Failed", name, details="Failed subtests list: (n=1)")
    report = read(message("Started", name) + subtest + listed + message("Finished", name))
    assert [failure.signature.kind for failure in report.results[0].failures] == ["bound"]


def test_messages_inside_pytests_run_are_left_to_it():
    log = pytest_log().replace("\n\n", "\n" + run_of("tests.test_shop.test_a"), 1)
    assert (read(log).runners, read(log).passed) == (("pytest",), ("tests/test_shop.py::test_a",))


def test_flows_keep_tests_of_one_name_apart():
    lines = [message("SuiteStarted", suite, flow) for suite, flow in (("cart", "1"), ("till", "2"))]
    lines += [message("Started", "adds up", flow) for flow in "12"]
    lines += ["an open line" + message("Failed", "adds up", "2", message="off by 1")]
    lines += [message(kind, "adds up", flow) for kind in ("Finished", "SuiteFinished") for flow in "12"]
    report = read("".join(lines))
    assert (report.passed, failed(report)["till::adds up"].message) == (("cart::adds up",), "off by 1")
    assert report.problems == ()


def test_a_later_pass_is_a_retry_only_where_the_messages_say_so():
    twice = run_of("a", "Failed", flow="1") + run_of("a", flow="1")
    assert tries(read(twice)) == {"a": ("failed", 1, 0)}
    assert tries(read("##teamcity[testRetrySupport enabled='true']\n" + twice)) == {"a": ("passed", 1, 1)}


def test_a_run_that_is_not_whole_is_flagged():
    report = read(run_of("a") + message("Started", "b") + "Segmentation fault\n")
    assert (failed(report)["b"].kind, flaws(report)) == ("crash", {Flaw.CUT_SHORT})
    assert flaws(read(message("SuiteStarted", "cart", "1") + run_of("a", flow="1"))) == {Flaw.CUT_SHORT}
    assert flaws(read("##teamcity[testCount count='2']\n" + run_of("a"))) == {Flaw.STOPPED_EARLY}


def test_a_failure_whose_line_is_cut_before_the_name_is_no_pass():
    report = read(message("Started", "a") + "##teamcity[testFailed details='KeyError: 3\n" + message("Finished", "a"))
    assert (failed(report)["a"].exception, report.passed) == ("KeyError", ())
