from collections import Counter
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from bot.settings.trials import TrialSettings
from bot.trials.batches import BatchQueue, shares_of
from bot.trials.model import MAX_SEED, RunStatus, TrialRun
from bot.trials.sandbox import Sandbox
from bot.trials.spread import count_processes, hash_seed_of, spread_seeds
from bot.verdicts.statistics import chance_of_so_many


@given(st.integers(1, 60), st.integers(1, 9), st.randoms(use_true_random=False))
def test_each_seed_runs_once_under_its_own_hash_seed_however_workers_die(runs, per_block, random):
    shares = shares_of(range(1, runs + 1), partial(hash_seed_of, per_block=per_block), None)
    schedule = BatchQueue(shares, 2, Sandbox(None, -1, TrialSettings(), None))
    schedule.note_round(0.01)
    ran = []
    while joined := schedule.join():
        share, seed = joined
        ran.append((seed, share.hash_seed))
        while random.random() < 0.7 and (seeds := schedule.take(share, 0.05)):
            done = random.randint(1, len(seeds))
            ran += [(seed, share.hash_seed) for seed in seeds[:done]]
            schedule.give_back(share, seeds[done:])
        schedule.leave(share)
    assert sorted(ran) == [(seed, hash_seed_of(seed, per_block)) for seed in range(1, runs + 1)]
    assert len({hash_seed for _, hash_seed in ran}) == min(runs, per_block)


@given(st.integers(1, 3000), st.integers(1, 40), st.sampled_from([1, 3, 8, 1000]), st.integers(0, 10**7))
def test_spread_seeds_differ_and_a_later_call_shares_no_hash_seed(count, hash_seeds, per_block, first_block):
    seeds = spread_seeds(count, hash_seeds, per_block, first_block)
    assert len(set(seeds)) == count and 1 <= min(seeds) <= max(seeds) <= MAX_SEED
    uses = Counter(hash_seed_of(seed, per_block) for seed in seeds)
    assert len(uses) >= min(count, hash_seeds) and max(uses.values()) - min(uses.values()) <= 1
    later = spread_seeds(count, hash_seeds, per_block, first_block + count)
    assert not uses.keys() & {hash_seed_of(seed, per_block) for seed in later}


def test_processes_with_one_hash_seed_are_one_sample_unless_the_user_pins_it():
    def runs(hash_seed):
        return [TrialRun("a", 1, RunStatus.PASSED, process=process, hash_seed=hash_seed) for process in (1, 2, 2)]

    assert (count_processes(runs(5)), count_processes(runs(None))) == (1, 2)


@given(*[st.integers(0, 300)] * 4)
def test_the_chance_of_a_difference_is_fishers(failures, passes, other_failures, other_passes):
    expected = fisher_exact([[failures, passes], [other_failures, other_passes]], "greater").pvalue
    chance = chance_of_so_many(failures, failures + passes, other_failures, other_failures + other_passes)
    assert chance == pytest.approx(expected, rel=1e-6, abs=1e-200)
