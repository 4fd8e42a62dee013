"""The queue hands out every seed once."""

from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.settings.trials import TrialSettings
from bot.trials.batches import BatchQueue, shares_of
from bot.trials.sandbox import Sandbox
from bot.trials.spread import hash_seed_of

pytestmark = pytest.mark.slow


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
