import io
import subprocess
import sys
from datetime import UTC, datetime
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.records import Flaw
from collectors.runners.junit import reader
from collectors.runners.junit.names import join_name
from collectors.runners.junit.reader import read_junit
from collectors.signatures import error_size, fingerprint


def read(xml):
    return read_junit(io.BytesIO(xml if isinstance(xml, bytes) else xml.encode()))


def suite(cases, attributes=""):
    return f"<testsuite {attributes}>{cases}</testsuite>"


def case(name, inside="", attributes=""):
    return f'<testcase classname="m" name="{name}" {attributes}>{inside}</testcase>'


def tries(report):
    return {result.test: (result.outcome, len(result.failures), result.passes) for result in report.results}


def flaws(report):
    return [problem.flaw for problem in report.problems]


FAILURE = '<failure message="KeyError: 3"/>'


@pytest.mark.parametrize(
    ("classname", "name", "joined"),
    [
        ("tests.ops.test_a.TestA", "test_x[1.5-a.b]", "tests.ops.test_a::TestA::test_x[1.5-a.b]"),
        ("Tests.test_a.Outer.Inner", "test_x", "Tests.test_a::Outer::Inner::test_x"),
        ("test_a", "test_x", "test_a::test_x"),
        ("__main__.OpsTest", "test_x", "OpsTest::test_x"),
        ("test_a.T_param_0_{eps=0.5}", "test_x", "test_a::T_param_0_{eps=0.5}::test_x"),
        ("Small/Sized", "Sum/1", "Small/Sized::Sum/1"),
        ("Fft.Near", "Fft.Near", "Fft::Near"),
        ("", "app.SumTests.Adds(x: 1.5)", "app::SumTests::Adds(x: 1.5)"),
        ("", "adds 1.5", "adds 1.5"),
    ],
)
def test_names(classname, name, joined):
    assert join_name(classname, name) == joined


@pytest.mark.parametrize(
    ("classname", "file", "name"),
    [
        ("tests.test_a.T", "tests\\test_a.py", "tests/test_a.py::T::x"),
        ("test_a.T", "tests/test_a.py", "tests/test_a.py::T::x"),
        ("T", "tests/test_a.py", "tests/test_a.py::T::x"),
        ("tests.test_a.T", "tests/test_base.py", "tests.test_a::T::x"),
        ("T", "../torch/testing/common_utils.py", "T::x"),
        ("Suite", "ops.cc", "Suite::x"),
    ],
)
def test_a_path_is_used_only_if_it_is_the_tests_own(classname, file, name):
    assert read(suite(f'<testcase classname="{classname}" name="x" file="{file}"/>')).passed == (name,)


def test_outcomes_in_nested_suites():
    inner = suite(
        case("b", FAILURE, 'time="1,200.5"') + case("c", "<skipped/>"), 'timestamp="2026-03-04T10:00:00+02:00"'
    )
    disabled = case("d", attributes='status="notrun" result="suppressed"')
    report = read(suite(case("a", "<system-out>FAILED</system-out>") + inner + disabled, 'time="9"'))
    assert (report.passed, sorted(report.skipped), report.problems) == (("m::a",), ["m::c", "m::d"], ())
    assert (report.time, report.seconds) == (datetime(2026, 3, 4, 8, tzinfo=UTC), 9)
    (result,) = report.results
    assert (result.seconds, result.failures[0].signature.exception) == (1200.5, "KeyError")


def test_surefires_reruns_are_tries():
    trace = "<stackTrace>java.io.IOException: a\n\tat p.T.a(T.java:3)</stackTrace><system-out>noise</system-out>"
    flaky = case("a", f"<flakyFailure>{trace}</flakyFailure><flakyError>{trace}</flakyError>")
    report = read(suite(flaky + case("b", f"{FAILURE}<rerunFailure>{trace}</rerunFailure>")))
    assert tries(report) == {"m::a": ("passed", 2, 1), "m::b": ("failed", 2, 0)}
    assert "noise" not in report.results[0].failures[0].excerpt


@pytest.mark.slow
def test_real_pytest_with_reruns(tmp_path):
    (tmp_path / "test_a.py").write_text(
        "import itertools\ncount = itertools.count()\n"
        "def test_flaky(): assert next(count)\ndef test_bad(): assert 0\ndef test_good(): pass\n"
    )
    (tmp_path / "test_b.py").write_text("import no_such_module\n")
    options = ["--reruns=2", "--junitxml=out.xml", "--continue-on-collection-errors", "-p", "pytest_rerunfailures"]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run([sys.executable, "-m", "pytest", *options], cwd=tmp_path, env=environment, capture_output=True)
    report = read((tmp_path / "out.xml").read_bytes())
    assert (report.passed, flaws(report)) == (("test_a::test_good",), [Flaw.COLLECTION_ERROR])
    assert tries(report) == {"test_a::test_flaky": ("passed", 1, 1), "test_a::test_bad": ("failed", 3, 0)}
    assert report.unnamed_failed == 1


def test_every_failed_subtest_counts():
    def signature(*messages):
        failures = "".join(f'<failure message="AssertionError: {message}"/>' for message in messages)
        return read(suite(case("a", failures))).results[0].failures[0].signature

    small, large = "1.0 != 1.5 within 7 places", "1.0 != 9.0 within 7 places"
    assert (error_size(signature(small, large)), fingerprint(signature(small, large))) == (
        8,
        fingerprint(signature(small)),
    )
    assert fingerprint(signature(small, "no file")) != fingerprint(signature(small))


def test_a_group_of_exceptions_is_not_its_first_member():
    text = (
        "  + Exception Group Traceback (most recent call last):\n"
        '  |   File "t.py", line 3, in test\n  | ExceptionGroup: g (2 sub-exceptions)\n'
        "    | AssertionError: 1.0 != 1.5 within 7 places\n    | KeyError: 1\n"
    )
    signature = read(suite(case("a", f"<failure>{text}</failure>"))).results[0].failures[0].signature
    assert (signature.kind, signature.exception) == ("other", "ExceptionGroup")


def test_a_repeated_name_alone_is_no_flake():
    assert read(suite(case("a") * 2, 'name="pytest" tests="2"')).results == ()
    assert read(suite(case("a") * 2, 'name="jest"')).passed == ("m::a",)
    assert tries(read(suite(case("a") + case("a", FAILURE)))) == {"m::a": ("failed", 1, 0)}
    apart = read(f"<testsuites>{suite(case('a', FAILURE))}{suite(case('a'))}</testsuites>")
    assert (tries(apart), apart.passed) == ({"m::a": ("failed", 1, 0)}, ())


def test_a_failure_and_then_a_pass_in_one_suite_is_a_retry():
    assert tries(read(suite(case("a", FAILURE) + case("a")))) == {"m::a": ("passed", 1, 1)}


def test_ctest_gives_the_reason_in_the_output():
    output = (
        "<system-out>[ RUN      ] A.B\na.cc:3: Failure\nExpected equality of these values:\n  1.5\n  1</system-out>"
    )
    failed = case("a", f'<failure message="Failed"/>{output}', 'status="fail"')
    late = case("b", f'<failure message="Timeout"/>{output}', 'status="fail"')
    assert [result.failures[0].signature.kind for result in read(suite(failed + late)).results] == [
        "tolerance",
        "timeout",
    ]


def test_a_file_cut_anywhere_is_marked_and_invents_no_pass():
    xml = suite(case("a") + case("b", "<failure>KeyError: 3</failure>") + case("c"))
    for length in range(len(xml)):
        report = read(xml[:length])
        assert report.problems and "m::b" not in report.passed
        assert ("m::a" in report.passed) == (case("a") in xml[:length])
    assert tries(read(xml[: xml.index("</failure>")])) == {"m::b": ("failed", 1, 0)}


@pytest.mark.parametrize(
    ("xml", "flaw"),
    [
        ("<testsuites/>", Flaw.NO_TESTS),
        (suite(case("a"), 'failures="1"'), Flaw.COUNTS_DISAGREE),
        (suite("<a>" * 200), Flaw.UNREADABLE),
        (suite(case("a", "<x></y>")), Flaw.UNREADABLE),
        ('<!DOCTYPE t [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>' + suite(case("&b;")), Flaw.UNREADABLE),
    ],
)
def test_problems(xml, flaw):
    assert flaws(read(xml)) == [flaw]


def test_no_other_file_is_read(tmp_path):
    (tmp_path / "private").write_text("hidden words")
    doctype = f'<!DOCTYPE t [<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    assert "hidden words" not in repr(read(doctype + suite(case("a", "<failure>&x;</failure>"))))


def test_markup_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(reader, "MAX_MARKUP", 2**20)
    assert flaws(read(suite(case("a", f"<!--{'x' * 2**21}-->")))) == [Flaw.UNREADABLE]
    assert read(suite(case("a", f"<system-out>{'x' * 2**24}</system-out>"))).passed == ("m::a",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "iso-8859-1"])
def test_encodings(encoding):
    xml = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r\n{suite(case("é"))}'
    assert read(xml.encode(encoding)).passed == ("m::é",)


def test_bytes_that_xml_forbids_lose_nothing():
    report = read(
        suite(case("a", "<failure>\x1b[31mKeyError: \0&lt;@&#xD83D;&#56832;</failure>") + case("b"))
        .encode()
        .replace(b"@", b"\xe9")
    )
    assert (report.passed, report.problems) == (("m::b",), ())
    assert report.results[0].failures[0].excerpt.startswith("KeyError: <")


@pytest.mark.slow
@given(st.dictionaries(st.text(st.characters(exclude_categories=["C"]), min_size=1), st.booleans(), min_size=1))
def test_any_names_come_back(tests):
    cases = (
        f'<testcase classname="m.T" name={quoteattr(f"t[{name}]")}>{FAILURE * bad}</testcase>'
        for name, bad in tests.items()
    )
    report = read(suite("".join(cases)))
    found = dict.fromkeys(report.passed, False) | dict.fromkeys(tries(report), True)
    assert found == {f"m::T::t[{name}]": bad for name, bad in tests.items()}


def test_cases_without_a_class_are_told_apart_by_their_suites():
    suites = "".join(suite(f'<testcase name="empty">{FAILURE}</testcase>', f'name="{name}"') for name in ("Map", "Set"))
    assert list(tries(read(f"<testsuites>{suites}</testsuites>"))) == ["Map::empty", "Set::empty"]
    assert read(suite('<testcase name="app/all"/>', 'name="app/all"')).passed == ("app/all",)


def test_every_passing_case_is_counted_though_it_shares_a_name_or_has_none():
    report = read(suite(case("rows") * 3 + "<testcase/>" + case("mixed") + case("mixed", FAILURE)))
    assert (report.passed, report.unnamed_passed) == (("m::rows",), 4)
    assert tries(report) == {"m::mixed": ("failed", 1, 0)}
    assert read(suite(case("test_a") * 3, 'name="pytest" tests="1"')).unnamed_passed == 0  # those were reruns


def test_a_pass_of_another_method_s_case_of_the_same_number_is_no_retry():
    failing = '<testcase classname="a.SumTest" name="[2] 0.5"><failure message="differs"/></testcase>'
    report = read(f'<testsuite tests="2">{failing}<testcase classname="a.SumTest" name="[2] 0.5"/></testsuite>')
    assert [(result.outcome, result.passes) for result in report.results] == [("failed", 0)]
