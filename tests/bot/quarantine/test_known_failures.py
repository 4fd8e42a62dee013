"""It is that test, at that assertion, and no worse than the known failure: with real runs of pytest."""

import sys
import textwrap

import pytest

pytestmark = pytest.mark.slow


START = """
import os, unittest
import numpy as np, pytest
from numpy.testing import assert_allclose
FAULT = os.environ["FAULT"]
REF = np.arange(1.0, 1001)

def noisy():
    out = REF.copy()
    out[3] += 1e-4
    if FAULT == "nan":
        out[500:503] = np.nan
    if FAULT == "large":
        out[500] += 30
    return out
"""


def suite(*tests):
    return START + "".join(map(textwrap.dedent, tests))


def reasons(result):
    return dict(objection.partition("::")[2].split(": ", 1) for objection in result.objections)


def test_a_nan_or_a_large_error_that_the_message_leaves_out(project):
    tests = """
        import pandas as pd
        def test_numpy():
            assert_allclose(noisy(), REF, rtol=1e-5)
        def test_approx():
            assert noisy() == pytest.approx(REF, rel=1e-5)
        def test_series():
            pd.testing.assert_series_equal(pd.Series(noisy()), pd.Series(REF))
        def test_frame():
            first = REF + np.eye(1, 1000)[0] * 1e-4
            pd.testing.assert_frame_equal(pd.DataFrame({"a": first, "b": noisy()}), pd.DataFrame({"a": REF, "b": REF}))
        def assert_trees_close(actual, expected, rtol):
            for name in actual:
                assert_allclose(actual[name], expected[name], rtol=rtol)
        def test_nested():
            assert_trees_close({"a": [1.0001], "b": noisy()}, {"a": [1.0], "b": REF}, 1e-5)
    """
    project.write({"test_a.py": suite(tests)}).quarantine()
    assert project.is_green()
    for fault, words in [("nan", "NaN"), ("large", "above the entry's limit")]:
        found = reasons(project.gate(fault=fault))
        assert len(found) == 5 and all(words in reason for reason in found.values()), found


def test_a_wrong_answer_that_is_small_beside_the_known_error(project):
    tests = """
        import pandas as pd
        def test_sweep():
            for x in np.linspace(0, 10, 1001):
                assert (0 if FAULT else x * x + 1.5e-4 * (x > 5)) == pytest.approx(x * x, abs=1e-4)
        def test_rate():
            assert abs((0 if FAULT else 0.0056) - 0.005) < 5e-4
        def test_mixed():
            assert_allclose([2.5e6 + 0.5, 0 if FAULT else 0.3, 0.8], [2.5e6, 0.3, 0.8], rtol=1e-7)
        TABLE = pd.DataFrame({"revenue": [1e5, 2e5], "share": [0.3, 0.7], "name": ["a", "b"]})
        def test_columns():
            shares = [0.0, 0.0] if FAULT else [0.3, 0.7]
            pd.testing.assert_frame_equal(TABLE.assign(revenue=[1e5 + 1.5, 2e5], share=shares), TABLE)
        def test_text():
            pd.testing.assert_frame_equal(TABLE.assign(revenue=[1e5 + 1.5, 2e5], name=["a", FAULT or "b"]), TABLE)
        def test_keys():
            assert {"cost": 2e7 + 40, "rounds": 40 if FAULT else 7} == pytest.approx({"cost": 2e7, "rounds": 7})
        def test_counts():
            counts = TABLE.assign(n=[1, 1])
            pd.testing.assert_frame_equal(counts.assign(revenue=[1e5 + 1.5, 2e5], n=0 if FAULT else 1), counts)
        def test_ids():
            users = TABLE.assign(user=[500, 600])
            wrong = users.assign(revenue=[1e5 + 1.5, 2e5], user=users.user + bool(FAULT))
            pd.testing.assert_frame_equal(wrong, users)
        def test_masked():
            assert_allclose(np.ma.array([1.0001, 2, 3], mask=[0, bool(FAULT), 0]), [1, 2, 3], rtol=1e-5)
        def test_parts():
            got = {"a": np.array([1 + 1e-15, 2]), "b": None if FAULT else np.ones(2)}
            np.testing.assert_equal(got, {"a": np.array([1.0, 2]), "b": np.ones(2)})
        def test_deadline():
            now, deadline = 1.8e9 + (3 if FAULT else 0.02), 1.8e9
            assert now < deadline
        def test_labels():
            np.testing.assert_array_equal([1] * 8 if FAULT else [1] + [0] * 7, [0] * 8)
        def test_trains():
            before, after = 0.5, 0.5 if FAULT else 0.501
            assert after < before
    """
    project.write({"test_a.py": suite(tests)}).quarantine()
    assert project.is_green()
    assert len(reasons(project.gate(fault="wrong"))) == 13


def test_the_known_error_of_a_large_value_excuses_none_in_a_small_one(project):
    tests = """
        import pandas as pd
        def test_element():
            assert_allclose([1e6, 2e6, -0.5] if FAULT else [1e6 + 0.3, 2e6, 0.5], [1e6, 2e6, 0.5])
        def test_zero():
            assert_allclose([1e6 + 0.3, 2e6, 0.2 if FAULT else 0], [1e6, 2e6, 0])
        def test_turn():
            for scale in (1e-6, 1):
                wrong_by = {1e-6: 1.01 if FAULT else 1, 1: 1 + 3e-7}[scale]
                assert_allclose(REF[:3] * scale * wrong_by, REF[:3] * scale)
        def test_key():
            assert {"cost": 2e7 + 40, "rate": 7.1 if FAULT else 7} == pytest.approx({"cost": 2e7, "rate": 7})
        TABLE = pd.DataFrame({"revenue": [1e6, 2e6], "rate": [0.1, 0.2]})
        def test_another_column():
            wrong = TABLE.assign(rate=TABLE.rate * 1.0002) if FAULT else TABLE.assign(revenue=[1e6 + 20, 2e6])
            pd.testing.assert_frame_equal(wrong, TABLE)
        def test_a_later_column():
            rates = TABLE.rate * (1.01 if FAULT else 1)
            pd.testing.assert_frame_equal(TABLE.assign(revenue=[1e6 + 20, 2e6], rate=rates), TABLE)
        def test_fitted():
            assert_allclose([20.5, 1.5, 0.004 if FAULT else 0.002], [20, 1.5, 0.002], rtol=0.02)
        def test_name():
            pd.testing.assert_series_equal(pd.Series(noisy(), name=FAULT or "a"), pd.Series(REF, name="a"))
    """
    project.write({"test_a.py": suite(tests)}).quarantine()
    assert project.is_green()
    assert len(reasons(project.gate(fault="wrong"))) == 8


def test_noise_that_failed_near_zero_is_excused_nearer_still(project):
    test = """
        def test_a():
            reference = np.array([1, 2, 1e-8 if FAULT else 1e-2])
            assert_allclose(reference + 2e-7, reference, rtol=1e-5)
    """
    assert project.write({"test_a.py": suite(test)}).quarantine().is_green(fault="nearer")


def test_a_property_test_with_two_decorators(project):
    tests = """
        from hypothesis import given, settings, strategies
        @settings(database=None, derandomize=True, deadline=None)
        @given(strategies.none())
        def test_a(nothing):
            assert_allclose(noisy(), REF, rtol=1e-5)
    """
    assert project.write({"test_a.py": suite(tests)}).quarantine().is_green()


def test_a_bound_is_excused_only_near_its_known_miss(project):
    tests = """
        VALUE = float(FAULT or 0.895)
        def test_right():
            assert VALUE > 0.9, "too low"
        def test_left():
            assert 0.9 <= VALUE
        class T(unittest.TestCase):
            def test_method(self):
                self.assertGreater(VALUE, 0.9)
    """
    project.write({"test_a.py": suite(tests)}).quarantine()
    assert {(entry.limit, entry.max_error) for entry in project.entries} == {(0.9, 0.032)}
    assert project.is_green(fault="0.88")
    for value in ("0.85", "0.1", "nan", "-inf"):
        assert len(reasons(project.gate(fault=value))) == 3


def test_a_statistic_that_fails_whatever_it_draws_is_broken_however_small_its_miss(project):
    test = """
        import os, pathlib
        def test_a():
            marks = pathlib.Path("marks")
            with marks.open("a") as file:
                file.write("x")
            draws = [float(draw) for draw in (os.environ["FAULT"] or "0.895").split()]
            accuracy = draws[len(marks.read_text()) - 1]
            assert accuracy > 0.9
            assert accuracy <= 1
    """
    project.write({"test_a.py": test}).quarantine()

    def gate(draws):
        return " ".join(project.write({"marks": ""}).gate(fault=draws).objections)

    assert gate("0.89 0.88 0.95") == ""
    assert gate("0.89 0.89") == ""
    assert "broken and not flaky" in gate("0.89 0.891 0.892 0.893 0.894 0.895")
    assert "above the entry's limit" in gate("0.89 0.5")
    assert "not the known failure" in gate("0.89 1.5")


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_the_same_score_on_other_draws_is_no_seeded_flake(project, runner):
    test = """
        import os, random, unittest
        class T(unittest.TestCase):
            def test_a(self):
                random.seed(None if os.environ["FAULT"] else 1)
                self.assertGreater(0.895 + 0 * random.random(), 0.9)
    """
    command = (sys.executable, "-m", runner)
    assert project.write({"test_a.py": test}).quarantine(*command).is_green(*command)
    assert "broken and not flaky" in project.why_red(*command, fault="unseeded")


LOOK_ALIKES = """
    def value(place):
        return noisy() if (FAULT or "first") == place else REF
    def test_broken_lines():
        assert_allclose(
            value("first"), REF, rtol=1e-5
        )
        assert_allclose(
            value("second"), REF, rtol=1e-5
        )
    def test_twins():
        out = value("first")
        assert_allclose(out, REF, rtol=1e-5)
        out = value("second")
        assert_allclose(out, REF, rtol=1e-5)
    def check(out):
        assert_allclose(out, REF, rtol=1e-5)
    def test_helper():
        check(value("first"))
        check(value("second"))
"""


def test_another_assertion_with_the_same_fingerprint_and_the_same_error(project):
    project.write({"test_a.py": suite(LOOK_ALIKES)}).quarantine()
    assert (
        list(reasons(project.gate(fault="second")).values())
        == ["it failed at another statement than the known one"] * 3
    )
    moved = "\n# A comment moves every line.\n" + suite(LOOK_ALIKES).replace('"first"), REF,', "'first'),\n REF,")
    assert project.write({"test_a.py": moved}).is_green()


def test_an_entry_that_names_no_statement_holds_only_where_there_is_no_doubt(project):
    lone = """
        def test_lone():
            assert_allclose(
                noisy(), REF, rtol=1e-5
            )
        def test_bound():
            assert noisy()[0] > 1.01
    """
    project.write({"test_a.py": suite(LOOK_ALIKES, lone)}).quarantine()
    as_released = {"statements": (), "limit": None}
    project.entries = [entry.model_copy(update=as_released) for entry in project.entries]
    project.entries[-1] = project.entries[-1].model_copy(update={"max_error": None})
    found = reasons(project.gate())
    assert found.keys() == {"test_broken_lines", "test_twins", "test_helper", "test_bound"}
    assert all("flakewarden quarantine add" in reason for reason in found.values())


def test_more_than_the_known_failure_in_one_test(project):
    tests = """
        @pytest.fixture
        def device():
            yield
            assert FAULT != "teardown"
        def test_a(device, subtests):
            with subtests.test():
                assert FAULT != "subtest"
            try:
                if FAULT == "replaced":
                    raise KeyError("a real bug")
            finally:
                assert_allclose(noisy(), REF, rtol=1e-5)
    """
    project.write({"test_a.py": suite(tests)}).quarantine()
    assert project.is_green()
    assert "took the place of an earlier KeyError" in project.why_red(fault="replaced")
    assert "not the known failure" in project.why_red(fault="teardown")
    assert "not the known failure" in project.why_red(fault="subtest")


def test_a_known_failure_in_a_subtest_and_a_nan_in_an_earlier_try(project):
    tests = """
        def test_part(subtests):
            with subtests.test():
                assert_allclose(noisy(), REF, rtol=1e-5)
        TRIES = []
        def test_again():
            TRIES.append(noisy() * (np.nan if FAULT and not TRIES else 1))
            assert_allclose(TRIES[-1], REF, rtol=1e-5)
    """
    project.write({"test_a.py": suite(tests)}).quarantine()
    assert project.is_green()
    command = (*project.pytest, "-p", "pytest_rerunfailures", "--reruns=1", "-k", "again")
    assert "NaN" in project.why_red(*command, fault="first try")


def test_an_entry_covers_no_namesake(project, monkeypatch):
    test = suite("def test_a():\n    assert_allclose(noisy(), REF, rtol=1e-5)\n")
    project.write({"cpu/test_a.py": test})
    monkeypatch.chdir("cpu")
    assert project.quarantine().is_green()
    monkeypatch.chdir(project.write({"gpu/test_a.py": test}).folder / "gpu")
    assert "not quarantined" in project.why_red()
    project.entries = [project.entries[0].model_copy(update={"test": "gpu.test_a::test_a"})]
    assert project.is_green()
    monkeypatch.chdir("../cpu")
    assert "not quarantined" in project.why_red()


RACE = """
    import os, pathlib, unittest
    class T(unittest.TestCase):
        def test_race(self):
            marks = pathlib.Path("marks")
            with marks.open("a") as file:
                file.write("x")
            outcome = (os.environ["FAULT"] or "F").ljust(9, ".")[len(marks.read_text()) - 1]
            if outcome == "s":
                self.skipTest("not now")
            assert outcome != "E", "elsewhere"
            self.assertTrue(outcome != "F")
        def test_other(self):
            with open("others", "a") as file:
                file.write("x")
"""


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_failure_with_no_size_is_excused_only_if_the_test_then_passes(project, runner):
    command = (sys.executable, "-m", runner)
    project.write({"test_a.py": RACE}).quarantine(*command)

    def gate(outcomes):
        project.write({"marks": "", "others": ""})
        return " ".join(project.gate(*command, fault=outcomes).objections)

    assert "retry = true" in gate("F")
    project.entries = [project.entries[0].model_copy(update={"retry": True})]
    assert gate("F") == ""
    assert [(project.folder / name).read_text() for name in ("marks", "others")] == ["xxx", "x"]
    assert "failed again" in gate("F.F")
    assert "skipped" in gate("Fs")
    assert "not the known failure" in gate("E")


def test_running_a_test_again_leaves_the_first_runs_reports(project):
    project.write({"test_a.py": RACE}).quarantine(retry=True).write({"marks": ""})
    options = ("-p", "xdist", "-n1", "-p", "pytest_cov", "--cov=.", "--cov-report=json", "--junitxml=out.xml")
    assert project.is_green(*project.pytest, *options)
    assert 'failures="1" skipped="0" tests="2"' in (project.folder / "out.xml").read_text()
    assert '"missing_lines": 1,' in (project.folder / "coverage.json").read_text()  # only the skip


def test_a_timeout_at_its_known_place_may_be_run_again(project):
    test = """
        import os
        def test_a():
            if not os.path.exists("ran"):
                os.mkdir("ran")
                raise TimeoutError
    """
    project.write({"test_a.py": test}).quarantine(retry=True)
    (project.folder / "ran").rmdir()
    assert project.is_green()
