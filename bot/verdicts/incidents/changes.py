"""What differs in the environment between the jobs that pass and those that fail.

Only what the logs print is known: versions of packages, the runner's image, and the like.
"""

import json
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from bot.verdicts.incidents.model import EnvironmentChange

MAX_JOBS_COMPARED = 10  # on each side
MIN_JOBS = 3  # on each side, before a flake is put down to the machine
MIN_SHARE_WITHOUT = 0.8  # of the passing jobs, which must lack the value that the failing ones have

Environment = tuple[str, ...]  # as each of a job's files stores it; empty if its logs show none


class JobSetup(NamedTuple):
    """What one job ran, and on what."""

    commit: str | None
    environment: Environment


def changes_at_onset(passing: Sequence[JobSetup], failing: Sequence[JobSetup]) -> tuple[EnvironmentChange, ...]:
    """Return what changed between the last good job and the first bad one. Those two begin the two lists."""
    if not passing or not failing:
        return ()
    last_good = passing[0]
    first_bad = failing[0]
    if not last_good.environment or not first_bad.environment:
        return ()
    is_one_commit = last_good.commit is not None and last_good.commit == first_bad.commit
    changes = []
    for change in _differences(last_good.environment, first_bad.environment):
        if change.after in _values(change.name, passing) or change.before in _values(change.name, failing):
            continue  # machines take turns, and the test does not care
        follows_the_code = any(_differs_at_each_commit(change.name, side) for side in (passing, failing))
        if is_one_commit or not follows_the_code:
            changes.append(change)
    return tuple(changes)


def changes_between_flakes(passing: Sequence[JobSetup], failing: Sequence[JobSetup]) -> tuple[EnvironmentChange, ...]:
    """Return what all the failing jobs have, and few of those that passed in the same period."""
    passing = [job for job in passing if job.environment]
    failing = [job for job in failing if job.environment]
    if min(len(passing), len(failing)) < MIN_JOBS:
        return ()
    names = []
    for job in passing[:MIN_JOBS]:
        names += [change.name for change in _differences(job.environment, failing[0].environment)]
    changes = []
    for name in dict.fromkeys(names):
        when_failing = set(_values(name, failing))
        other_values = Counter(value for value in _values(name, passing) if value not in when_failing)
        if len(when_failing) == 1 and other_values.total() >= MIN_SHARE_WITHOUT * len(passing):
            [(when_passing, _)] = other_values.most_common(1)
            changes.append(EnvironmentChange(name, before=when_passing, after=when_failing.pop()))
    return tuple(changes)


def _values(name: str, jobs: Sequence[JobSetup]) -> list[str | None]:
    return [_entries(job.environment).get(name) for job in jobs if job.environment]


def _differs_at_each_commit(name: str, jobs: Sequence[JobSetup]) -> bool:
    """Say whether the value changes with the code, as the project's own version does where it holds the commit."""
    commits = {job.commit or position for position, job in enumerate(jobs) if job.environment}
    return len(set(_values(name, jobs))) >= max(len(commits), MIN_JOBS)


@lru_cache(maxsize=1024)
def _differences(earlier: Environment, later: Environment) -> list[EnvironmentChange]:
    """Return the changed values, and then the names that are on one side only."""
    before = _entries(earlier)
    after = _entries(later)
    shared = [name for name in after if name in before]
    changes = [EnvironmentChange(name, before[name], after[name]) for name in shared if before[name] != after[name]]
    # A name on one side only counts if the two logs print much the same things.
    if len(shared) > max(len(before), len(after)) / 2:
        changes += [EnvironmentChange(name, None, value) for name, value in after.items() if name not in before]
        changes += [EnvironmentChange(name, value, None) for name, value in before.items() if name not in after]
    return changes


@lru_cache(maxsize=1024)
def _entries(environment: Environment) -> dict[str, str]:
    return {name: value for text in environment for name, value in json.loads(text).items()}
