"""Limits on a statistic, such as `assert accuracy > 0.9`: moving one just past the statistic's scatter, or refusing to.

- `tail.py`, `p_values.py` and `shifts.py` are the statistics. Wide tolerances on a statistic use them too.
- `series.py` gathers the probe's readings, and `decision.py` turns them into a new limit or a refusal.
- `planning.py` and `edits.py` make an edit of that limit, and `verifying.py` has the checks that only a bound needs.

`python -m benchmarks.sampling` measures the decisions. Run it after changing any threshold here.
"""
