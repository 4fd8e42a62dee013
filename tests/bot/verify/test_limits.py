import pytest

from bot.verify.limits import find_moved_bound
from tests.support.probing import Probed


def runs_with(limit):
    test = Probed(f"assert rng.normal(0.93, 0.012) > {limit}")
    return [test.run(seed) for seed in range(60)]


@pytest.mark.parametrize(("limit", "is_blunted"), [(0.92, False), (0.87, False), (0.78, True)])
def test_a_bound_may_move_only_as_far_as_fix_would_move_it(limit, is_blunted):
    assert bool(find_moved_bound(runs_with(0.91), runs_with(limit))) == is_blunted
