"""Judging: from the stored jobs to a verdict for each test on each platform, and from verdicts to incidents.

Everything here is a pure function of a `Snapshot` (`snapshot.py`), which is the history as plain values, and of the
settings. "Now" is the time of the newest CI job, so an old archive can be judged, and the order in which files arrived
changes nothing. `Assessment` (`assessment.py`) is the way in. It runs five stages.

1. Identity: which stored names are one test? `identity/catalog.py` gives each test one number. It merges the ids that
   differ by an address or a temporary path (`accidents.py`), the spellings of a log and of JUnit XML (`spellings.py`),
   and a test's old and new names (`renames.py`).

2. Outages: which jobs say nothing of any test? `jobs/ordering.py` puts the jobs in the order of their code, and
   `jobs/merging.py` merges each job's files by test. From here on each platform is judged alone, and a job is known by
   its index in that order (`jobs/positions.py`). `jobs/outages.py` finds the jobs that fail far more than usual
   (`surges.py`, `baselines.py`), and follows each to see whether the platform recovered.

3. Passes: what does each job say of one test? `jobs/platform.py` answers with a `JobsOfTest`. Most logs name only
   failures, so `jobs/implied.py` finds the jobs that imply a pass (with `selections.py`). `jobs/workflows.py` takes out
   the passes of another workflow's machines.

4. Verdicts. `judging/run_history.py` sets aside the failures that do not count, such as a pull request's own. It finds
   where the test both failed and passed on the same code, and which streaks of failures are too long to be chance
   (`streaks.py`). `judging/rules.py` is the ordered list of rules, of which the first that fits decides.
   `judging/clean_runs.py` then asks whether the passes since the last failure show that the test is fixed.
   `judging/judge.py` puts the answer and its evidence into a `Verdict` (`model.py`).

5. Incidents: what would one person fix in one go? `incidents/grouping.py` joins the broken or the flaky tests that
   share a tie (`ties.py`), and `incidents/stopped_jobs.py` finds the jobs that no longer get through their tests.
   `incidents/build.py` makes an `Incident` of each group, with what changed (`changes.py`) and what to do next
   (`wording.py`). `incidents/ranking.py` puts the costliest first.

`views/` arranges the results for others to print. `statistics.py` has the sums that the rules rest on.
"""
