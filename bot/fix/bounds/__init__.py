"""Limits on a statistic, such as `assert accuracy > 0.9`: moving one just past the statistic's scatter, or refusing to.

- `tail.py`, `p_values.py` and `shifts.py` are the statistics, and `limits.py` makes round limits of them.
- `series.py` gathers the probe's readings of a bound, and `decision.py` turns them into a new limit or a refusal.
- `wide_tolerances.py` does the same for a tolerance on a statistic.
- `sizes.py` finds a bias under `abs(x) < limit`.
- `limit_source.py` and `edits.py` find and write a limit, and `verifying.py` has the checks that only a bound needs.

`python -m benchmarks.sampling` measures the decisions. Run it after changing any threshold here.
"""
