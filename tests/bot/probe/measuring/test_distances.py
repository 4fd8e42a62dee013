"""A distance that is held to a limit is measured as a tolerance: in the limit's unit, with both arrays in sight."""

import pytest

from bot.probe.measuring.elements import unpack
from bot.trials.readings import PlantedFault
from tests.support.probing import Probed

SETUP = "a = np.array([3.3, 4.4]); b = np.array([3.0, 4.0]); norm = np.linalg.norm\n"


@pytest.mark.parametrize("by_pytest", [True, False])
@pytest.mark.parametrize(
    ("statement", "size", "scale"),
    [
        ("assert abs(a - b).max() < 0.75", 0.4, 4),
        ("assert all(abs(a - b) < [0.75, 0.75])", 0.4, 4),
        ("np.testing.assert_array_less(np.abs(a - b), 0.75)", 0.4, 4),
        ("assert norm(a - b) < 0.75", 0.5, 5),
        ("self.assertGreater(0.75, norm(a - b, ord=1))", 0.7, 7),
        ("assert 0.75 >= norm(a - b, np.inf)", 0.4, 4),
        ("assert norm(a - b) / norm(b) < 0.75", 0.1, 1),
        ("assert np.all(abs(a - b) / abs(b) < 0.75)", 0.1, 1),
        ("assert abs((a - b) / b).max() < 0.75", 0.1, 1),
        ("assert abs(1 - a / b).max() < 0.75", 0.1, 1),
        ("assert max(abs(a - b)) / 2 < 0.75", 0.2, 2),
        ("assert np.mean(np.abs(a - b)) < 0.75", 0.35, 3.5),
        ("assert np.sqrt(((a - b) ** 2).sum()) < 0.75", 0.5, 5),
        ("assert sum(abs(x - y) for x, y in zip(a, b)) < 0.75", 0.7, 7),
        ("d = a - b\nprint(d)\nd = norm(d)\nif d: print(d)\nrel = d / 5\nassert a[0] and rel < 0.75", 0.1, 1),
    ],
)
def test_each_form_is_measured_in_the_unit_of_its_limit(statement, size, scale, by_pytest):
    run = Probed(SETUP + statement, by_pytest=by_pytest, faults=True).run()
    (reading,) = run.readings
    assert run.passed and not run.bounds
    assert (reading.atol, reading.rtol, reading.site.family) == (0.75, 0, "abs")
    assert (reading.max_abs, reading.share, reading.scale) == pytest.approx((size, size / 0.75, scale))
    assert unpack(reading.elements[0]).actual[2:] == [3.3, 4.4]
    assert reading.caught | reading.missed == set(PlantedFault)


def test_two_assertions_of_one_variable_are_each_measured():
    run = Probed(SETUP + "errors = abs(a - b)\nassert errors.max() < 1\nassert errors.mean() < 0.3").run()
    assert [reading.max_abs for reading in run.readings] == pytest.approx([0.4, 0.35])
    assert run.ended_by == run.readings[1].site and run.readings[1].failures == 1


@pytest.mark.parametrize(
    "statement",
    [
        "assert norm(a - b) > 0.1",
        "assert (a - b).mean() < 1",
        "assert abs(np.array([1, 2]) - np.array([1, 3])).mean() < 1",
        "error = norm(a - b)\nerror /= 10\nassert error < 1",
        "error = norm(a - b)\nif a[0]: error = 0.5\nassert error < 1",
        "error = norm(a - b)\na[0] = 9\nassert error < 1",
        "other = 0.9\nassert max(norm(a - b), other) < 1",
    ],
)
def test_what_is_no_distance_of_two_known_arrays_is_a_bound(statement):
    run = Probed(SETUP + statement).run()
    assert run.passed and len(run.bounds) == 1 and not run.readings


def test_a_failure_reads_as_it_does_without_the_probe():
    body = SETUP + "assert norm(a - b) / norm(b) < 1e-3 * len(a)"
    watched, plain = Probed(body), Probed(body, watched=False)
    assert watched.run().ended_by and plain.run().failed
    assert str(watched.error) == str(plain.error)


def test_a_scale_is_evaluated_once_and_nothing_is_kept_alive():
    body = """
        import weakref
        scales = [2.0]
        a = np.ones(2)
        assert np.linalg.norm(a - 1.1) / scales.pop() < 1
        alive = weakref.ref(a)
        del a
        assert alive() is None
    """
    run = Probed(body, by_pytest=False, faults=True).run()
    assert run.passed and run.readings[0].missed


def test_a_division_by_zero_is_no_size():
    body = SETUP + "with np.errstate(all='ignore'): assert norm(a - b) / norm(0 * b) < 1"
    (reading,) = Probed(body).run().readings
    assert reading.non_finite and not reading.unexplained
