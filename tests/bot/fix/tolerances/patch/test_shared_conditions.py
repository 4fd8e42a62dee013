"""Which cases of a test share one change. The runs are real, and only the verifying is left out."""

import sys
from functools import partial

import pytest

from bot.fix.measure.runs import measure
from bot.fix.measure.session import MeasuringSession
from bot.fix.tolerances.decide.decision import judge
from bot.fix.tolerances.patch.call_path import family_of
from bot.fix.tolerances.patch.case_condition import write_condition
from bot.fix.tolerances.patch.planning import Loosening, plan_changes
from bot.settings.load import Settings
from bot.trials.project import open_project
from tests.support.tolerances import write

pytestmark = pytest.mark.slow

CASES = """
    import random, pytest

    def noisy(size):
        return 1 + size * random.gauss(0, 1e-15)

    @pytest.mark.parametrize("layout", "ab")
    @pytest.mark.parametrize("method", ["fast", "exact"])
    def test_by_method(method, layout):
        assert noisy((method == "fast") * {"a": 1, "b": 1.1}[layout]) == pytest.approx(1, rel=0, abs=1.5e-15)

    @pytest.mark.parametrize("left", "ab")
    @pytest.mark.parametrize("right", "ab")
    def test_crossed(left, right):
        assert noisy(left != right) == pytest.approx(1, rel=0, abs=1.5e-15)
"""


def test_cases_share_a_condition_only_if_it_holds_in_all_of_them_and_in_no_other(tmp_path):
    write(tmp_path, {"test_a.py": CASES})
    settings = Settings(trials={"hash_seeds": 1})
    project = open_project(tmp_path, sys.executable, settings)
    session = MeasuringSession(project=project, settings=settings, runs=100, workers=1)
    loosenings = []
    for measurement in measure(session, ["test_a.py"]):
        estimates = judge(measurement, (), partial(family_of, finder=session.finder), at_risk=False)
        assert isinstance(estimates, list), estimates
        loosenings += [Loosening(measurement, estimate) for estimate in estimates]

    plan = plan_changes(session, loosenings, None)
    assert len(plan.estimates) == 4
    assert plan.changes[0].largest == plan.estimates[1].largest > plan.estimates[0].largest
    assert [sorted(write_condition(change.when).split(" and ")) for change in plan.changes] == [
        ['method == "fast"'],
        ['left == "b"', 'right == "a"'],
        ['left == "a"', 'right == "b"'],
    ]
