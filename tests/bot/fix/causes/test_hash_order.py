import pytest

from bot.fix.causes.hash_order import suspect_runs
from bot.trials.model import RunStatus, TrialRun
from collectors.records import Failure


def runs_with(*failures_and_runs):
    runs = []
    for hash_seed, (failures, count) in enumerate(failures_and_runs, 1):
        runs += [TrialRun("t", 1, RunStatus.FAILED, Failure(), hash_seed=hash_seed)] * failures
        runs += [TrialRun("t", 1, RunStatus.PASSED, hash_seed=hash_seed)] * (count - failures)
    return runs


@pytest.mark.parametrize("counts", [[(0, 160), (160, 160)], [(0, 1), (1, 1)], [(0, 160), (30, 160), (1, 160)]])
def test_hash_seeds_that_differ_in_their_failures_are_suspects(counts):
    failed, passed = suspect_runs(runs_with(*counts))
    assert (failed.hash_seed, failed.failed, passed.hash_seed, passed.passed) == (2, True, 1, True)


@pytest.mark.parametrize("counts", [[(0, 160), (6, 160), (3, 160)], [(5, 5), (5, 5)], [(0, 5), (0, 5)], [(3, 9)]])
def test_failures_that_are_spread_evenly_are_not(counts):
    assert suspect_runs(runs_with(*counts)) is None
