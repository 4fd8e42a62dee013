"""What each failure looked like at the end of its own week, for `views/trends.py`.

A verdict uses hindsight: a later job can end an outage, undo a rename, or show an old failure to have been a flake. A
week's figures must not, and to judge the history anew for each week would take as many times as long as there are
weeks. So this package reads the jobs once, oldest first, and never goes back on what it said of a week.

`first_names.py` says which spellings are one test, and `runs.py` puts a platform's jobs into runs. `branch_streaks.py`
follows each test's failures along a branch, `halts.py` the jobs that collect no tests, and `same_code.py` finds the
failures that passed on the same code. From these, `blame.py` decides by the verdicts' own thresholds what each failure
was, and `blamed_job.py` what each job cost.
"""
