"""A distance is judged by both of its arrays: rounding gets a limit, and a small bug in the same form is refused."""

import numpy as np
import pytest

from bot.fix.measure.runs import Measurement
from bot.fix.model import FlakeCause, RefusalKind
from bot.fix.tolerances.decide.decision import judge
from bot.fix.tolerances.find.families import BOUND
from tests.support.probing import Probed

pytestmark = pytest.mark.slow

SUMS = "x = rng.random((40, 6), 'f4'); a = x.cumsum(0)[-1]; b = x.astype('f8').sum(0)"
FORMS = ["np.linalg.norm(a - b) / np.linalg.norm(b)", "abs(a / b - 1).max()", "np.sqrt(np.mean((a - b) ** 2))"]


def judged(setup, distance):
    """Gives the limit at which a few runs fail, and the decision."""
    roomy = Probed(f"{setup}\nassert {distance} < 1e9", by_pytest=False)
    limit = float(np.quantile([roomy.run(seed).readings[0].max_abs for seed in range(40)], 0.9))
    test = Probed(f"{setup}\nassert {distance} < {limit}", by_pytest=False)
    return limit, judge(Measurement("test", tuple(map(test.run, range(150)))), [], lambda series: BOUND)


@pytest.mark.parametrize("distance", FORMS)
def test_rounding_gets_a_tight_limit(distance):
    limit, (estimate,) = judged(SUMS, distance)
    assert estimate.cause is FlakeCause.ROUNDING and 2 * limit < estimate.value < 8 * limit


@pytest.mark.parametrize("distance", FORMS)
def test_a_factor_that_is_a_few_millionths_off_is_refused(distance):
    _, refusal = judged(f"{SUMS}; a *= np.float32(1.000003)", distance)
    assert refusal.kind is RefusalKind.LEANS


def test_a_loss_is_a_statistic_but_a_wrong_factor_is_not():
    _, (estimate,) = judged("b = rng.normal(0, 2, 50); a = b + rng.normal(0, 0.05, 50)", FORMS[2])
    assert estimate.cause is FlakeCause.SAMPLING
    _, refusal = judged("b = rng.normal(0, 2, 50); a = b * 1.025", FORMS[2])
    assert refusal.kind is RefusalKind.LEANS
