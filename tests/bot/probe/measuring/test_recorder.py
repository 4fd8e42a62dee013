"""What a real trial records of the assertions that its tests call."""

import pytest

from bot.trials.readings import Element, PlantedFault, SourcePlace
from tests.support.trial_project import Sample, by_name

DETAILS = {
    "helpers.py": """
        import numpy as np

        def check(actual, desired, rtol=1e-3):
            np.testing.assert_allclose(actual, desired, rtol=rtol)
    """,
    "test_b.py": """
        import gc, weakref
        import numpy as np, pytest
        from helpers import check

        def test_loop():
            for dtype in (np.float16, np.float32):
                for step in range(3):
                    check(np.array([1, 2, 4], dtype), [1, 2, 4 + step / 1000])

        def test_expected_failure():
            with pytest.raises(AssertionError):
                check(1.0, 2.0)
            assert False

        def test_opposites():
            assert not np.allclose(1, 2) and 1 != pytest.approx(2)
            error = abs(1 - 2); error /= 10; assert error < 0.5
            assert np.allclose(1, 2) or np.allclose(1, 1)
            assert np.isclose([1, 2], [1, 3]).any()

        def test_nan(): check([1, np.nan, np.inf], [1, 2, np.inf])
        def test_shape(): check(np.ones((2, 1)), np.ones(2))
        def test_integers(): check([1, 2], [1, 3])
        def test_masked(): check(np.ma.array([1.0, 9.0], mask=[0, 1]), [1.0, 2.0])
        def test_decimals(): np.testing.assert_almost_equal(np.array([1j]), np.array([1.0075j]), decimal=2)
        def test_not_numbers(): assert ["a", None] == pytest.approx(["a", None])
        def test_too_loose(): check([1.0, 2.0], [1.0, 2.0], rtol=0.05)

        def test_nothing_is_kept_alive():
            array = np.ones(2)
            check(array, array)
            alive = weakref.ref(array)
            del array
            assert alive() is None
    """,
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return Sample(tmp_path_factory.mktemp("probe")).write(DETAILS)


@pytest.fixture(scope="module")
def details(sample):
    outcome = sample.run("test_b.py", probe=True, record_locals=True, faults_at=[SourcePlace("test_b.py", 27)])
    return {name: run for name, (run,) in by_name(outcome).items()}


@pytest.mark.slow
def test_the_probe_changes_no_verdict(sample, details):
    unwatched = by_name(sample.run("test_b.py"))
    assert {name: run.status for name, run in details.items()} == {
        name: run.status for name, (run,) in unwatched.items()
    }
    assert details["test_nothing_is_kept_alive"].passed


def test_a_loop_through_a_helper_gives_one_reading_for_each_dtype(details):
    half, single = details["test_loop"].readings
    assert [(frame.file, frame.line, frame.function) for frame in half.site.frames] == [
        ("test_b.py", 8, "test_loop"),
        ("helpers.py", 4, "check"),
    ]
    assert (half.dtype, half.eps, single.dtype, single.calls) == ("float16", 2**-10, "float32", 3)
    assert (single.max_abs, single.typical, single.worst) == (pytest.approx(0.002), 2, Element((2,), 4, 4.002))
    assert half.locals == ({"dtype": "numpy.float16"}, {"rtol": "0.001"})


def test_only_the_assertion_that_ended_the_test_is_blamed(details):
    assert details["test_expected_failure"].readings[0].failures == 1
    assert details["test_expected_failure"].ended_by is None
    assert details["test_opposites"].readings == details["test_not_numbers"].readings == ()


@pytest.mark.slow
def test_what_no_tolerance_mends_is_flagged(details):
    reading = {name: run.readings[0] for name, run in details.items() if run.readings}
    assert reading["test_nan"].non_finite and reading["test_nan"].worst.index == (1,)
    assert reading["test_shape"].shape_mismatch and reading["test_integers"].integers
    assert reading["test_masked"].max_abs == 0
    assert reading["test_decimals"].share == pytest.approx(0.5)


def test_faults_are_planted_only_where_asked(details):
    (loose,) = details["test_too_loose"].readings
    assert (loose.missed, loose.caught) == ({PlantedFault.SCALE_1}, {PlantedFault.SCALE_10, PlantedFault.ZERO})
    assert not details["test_loop"].readings[0].caught
