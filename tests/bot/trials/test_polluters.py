"""The search for polluters, against a model of a suite in which no process is started."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.trials.model import RunStatus, TrialOutcome, TrialRun
from bot.trials.polluters import PolluterSearch, narrow
from bot.trials.replays import OutOfReplayTime, Replays
from bot.trials.selection import select
from collectors.signatures import read_failure

VICTIM = "unit/test_a.py::test_victim"
SUITE = [
    *(f"unit/test_a.py::test_{name}" for name in ("one", "two", "victim", "three")),
    *(f"unit/test_b.py::test_{number}" for number in range(20)),
    *(f"slow/test_c.py::test_{number}" for number in range(40)),
]
FAILURE = read_failure("AssertionError")


class ModelReplays(Replays):
    """The victim fails if `fails` says so, given the tests that ran before it and the seed."""

    def __init__(self, fails, max_replays=200):
        super().__init__(None, VICTIM, seconds=1000)
        self.fails = fails
        self.orders = []
        self.max_replays = max_replays

    def run(self, tests, seeds, stop_at_failure=False):
        if not seeds:
            return TrialOutcome(tests=tuple(select(tests, SUITE)[0]))
        if len(self.orders) >= self.max_replays:
            raise OutOfReplayTime
        self.orders.append(tests)
        runs = []
        for position, test in enumerate(tests):
            if test != VICTIM or not self.fails(tests[:position], seeds[0]):
                runs.append(TrialRun(test, seeds[0], RunStatus.PASSED))
                continue
            runs.append(TrialRun(test, seeds[0], RunStatus.FAILED, FAILURE))
            if stop_at_failure:
                break
        return TrialOutcome(runs=tuple(runs))


def polluters(fails, **options):
    finding = PolluterSearch(ModelReplays(fails), **options).find()
    return finding and list(finding.after)


@given(st.sets(st.integers(0, 29), min_size=1, max_size=4))
def test_narrowing_keeps_just_what_is_needed(needed):
    assert narrow(range(30), needed.issubset) == sorted(needed)


@pytest.mark.parametrize("polluter", [SUITE[0], SUITE[3], SUITE[10], SUITE[-1]])
def test_a_polluter_is_found_wherever_it_stands(polluter):
    assert polluters(lambda before, seed: polluter in before) == [polluter]


def test_a_polluter_in_the_same_file_costs_no_run_of_other_files():
    replays = ModelReplays(lambda before, seed: SUITE[3] in before)
    assert PolluterSearch(replays).find().after == (SUITE[3],)
    assert {test for order in replays.orders for test in order} <= set(SUITE[:4])


def test_a_polluter_is_found_although_every_other_test_cleans_up():
    assert polluters(lambda before, seed: before[-1:] == [SUITE[30]]) == [SUITE[30]]


def test_a_victim_that_pollutes_itself_does_not_blame_a_bystander():
    assert polluters(lambda before, seed: VICTIM in before) is None
    assert polluters(lambda before, seed: VICTIM in before or before[-1:] == [SUITE[8]]) == [SUITE[8]]


def test_two_tests_that_are_needed_together_are_both_named():
    pair = {SUITE[5], SUITE[50]}
    assert set(polluters(lambda before, seed: pair.issubset(before))) == pair


def test_state_that_fails_only_some_seeds_is_found_with_more_seeds():
    def fails(before, seed):
        return SUITE[9] in before and seed == 3

    assert polluters(fails) is None
    assert polluters(fails, more_seeds=2) == [SUITE[9]]


def test_a_seed_that_fails_alone_is_passed_over():
    assert polluters(lambda before, seed: seed == 1) is None
    assert polluters(lambda before, seed: seed == 1 or SUITE[0] in before) == [SUITE[0]]


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.5])
def test_a_victim_that_fails_by_chance_is_rarely_given_a_polluter(rate):
    chance = random.Random(0)
    findings = [polluters(lambda before, seed: chance.random() < rate) for _ in range(50)]
    assert sum(finding is not None for finding in findings) <= 1


def test_a_polluter_is_found_although_the_victim_also_fails_by_chance():
    chance = random.Random(0)
    findings = [polluters(lambda before, seed: SUITE[10] in before or chance.random() < 0.1) for _ in range(20)]
    assert all(SUITE[10] in finding for finding in findings)


def test_a_victim_that_leaves_nothing_to_chance_is_confirmed_in_three_pairs():
    assert PolluterSearch(ModelReplays(lambda before, seed: SUITE[10] in before)).find().pairs == 3


def test_a_test_that_fails_alone_gets_the_one_that_it_needs():
    assert polluters(lambda before, seed: SUITE[1] not in before, fails_alone=True) == [SUITE[1]]
    assert polluters(lambda before, seed: True, fails_alone=True) is None


@pytest.mark.parametrize(
    ("max_replays", "extent"),
    [
        (200, "It also passed after the suite's 63 other tests."),
        (3, "It also passed after the 3 nearest tests; there was no time for the rest."),
        (0, "There was no time to run it after other tests."),
    ],
)
def test_a_search_that_finds_nothing_says_how_far_it_got(max_replays, extent):
    search = PolluterSearch(ModelReplays(lambda before, seed: False, max_replays))
    assert search.find() is None
    assert search.extent == extent
