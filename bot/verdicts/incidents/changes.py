"""What differs in the environment between the jobs that pass and those that fail."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from bot.verdicts.incidents.model import EnvironmentChange

Stored = tuple[str, ...]  # the environments of a job's files; empty if its logs show none


class JobSetup(NamedTuple):
    """What one job ran, and on what."""

    commit: str | None
    environment: Stored


JOBS_COMPARED = 10  # on each side
FEWEST_JOBS = 3  # on each side, before a flake is put down to the machine
MOSTLY = 0.8


def changes_at_onset(passing: Sequence[JobSetup], failing: Sequence[JobSetup]) -> tuple[EnvironmentChange, ...]:
    """Each side begins with the job that is nearest to the onset."""
    if not (passing and failing and passing[0].environment and failing[0].environment):
        return ()
    is_one_commit = passing[0].commit is not None and passing[0].commit == failing[0].commit
    changes = []
    for change in _differences(passing[0].environment, failing[0].environment):
        if change.after in _values(change.name, passing) or change.before in _values(change.name, failing):
            continue  # machines take turns, and the test does not care
        follows_the_code = _differs_at_each_commit(change.name, passing) or _differs_at_each_commit(
            change.name, failing
        )
        if is_one_commit or not follows_the_code:
            changes.append(change)
    return tuple(changes)


def changes_between_flakes(passing: Sequence[JobSetup], failing: Sequence[JobSetup]) -> tuple[EnvironmentChange, ...]:
    """What all the failing jobs have, and few of those that passed in the same period."""
    passing, failing = [job for job in passing if job.environment], [job for job in failing if job.environment]
    if min(len(passing), len(failing)) < FEWEST_JOBS:
        return ()
    changes = []
    differences = (_differences(job.environment, failing[0].environment) for job in passing[:FEWEST_JOBS])
    for name in dict.fromkeys(change.name for own in differences for change in own):
        when_failing = set(_values(name, failing))
        others = Counter(value for value in _values(name, passing) if value not in when_failing)
        if len(when_failing) == 1 and others.total() >= MOSTLY * len(passing):
            changes.append(EnvironmentChange(name, others.most_common(1)[0][0], when_failing.pop()))
    return tuple(changes)


def _values(name: str, jobs: Sequence[JobSetup]) -> list[str | None]:
    return [_entries(job.environment).get(name) for job in jobs if job.environment]


def _differs_at_each_commit(name: str, jobs: Sequence[JobSetup]) -> bool:
    """As the project's own version does, where it holds the commit."""
    commits = {job.commit or place for place, job in enumerate(jobs) if job.environment}
    return len(set(_values(name, jobs))) >= max(len(commits), FEWEST_JOBS)


@lru_cache(maxsize=1024)
def _differences(one: Stored, other: Stored) -> list[EnvironmentChange]:
    """Changed values first. A name on one side only counts if the two logs print much the same things."""
    before, after = _entries(one), _entries(other)
    shared = [name for name in after if name in before]
    changes = [EnvironmentChange(name, before[name], after[name]) for name in shared if before[name] != after[name]]
    if 2 * len(shared) > max(len(before), len(after)):
        changes += [EnvironmentChange(name, None, value) for name, value in after.items() if name not in before]
        changes += [EnvironmentChange(name, value, None) for name, value in before.items() if name not in after]
    return changes


@lru_cache(maxsize=1024)
def _entries(job: Stored) -> dict[str, str]:
    return {name: value for text in job for name, value in json.loads(text).items()}
