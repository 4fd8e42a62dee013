from hypothesis import given
from hypothesis import strategies as st

from bot.trials.model import Run, Status, Trial
from bot.trials.schedule import Batch, Schedule


@given(st.integers(1, 30), st.integers(1, 4), st.booleans(), st.randoms(use_true_random=False))
def test_each_seed_runs_once_however_workers_die(runs, processes, draws_at_import, random):
    schedule = Schedule(Trial(runs=runs, processes=processes), workers=2, progress=None)
    schedule.fill(["a", "b"], ["b"] * draws_at_import)
    process = 0
    while reserved := schedule.reserve():
        process += 1
        batch, own_process = reserved
        its_seed = batch.seeds[0] if own_process else None
        while batch:
            assert not (draws_at_import and batch.test == "b") or batch.seeds == [its_seed]
            done = random.randint(1, len(batch.seeds))
            for seed in batch.seeds[:done]:
                schedule.record(Run(batch.test, seed, Status.PASSED, process=process, seconds=0.01))
            schedule.give_back(Batch(batch.test, batch.seeds[done:]))
            batch = schedule.take(process, its_seed, lambda test: True) if done == len(batch.seeds) else None
    for test in "ab":
        its_runs = [run for run in schedule.runs if run.test == test]
        assert sorted(run.seed for run in its_runs) == list(range(1, runs + 1))
        assert len({run.process for run in its_runs}) >= min(processes, runs)
