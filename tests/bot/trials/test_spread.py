"""How seeds are spread over hash seeds, and how processes are counted."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.trials.model import MAX_SEED, RunStatus, TrialRun
from bot.trials.spread import count_processes, hash_seed_of, spread_seeds


@pytest.mark.slow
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
