"""One commit, however many of its digits a job was given with."""

import re
from collections import defaultdict
from dataclasses import replace

from bot.verdicts.snapshot import StoredJob

_SHORTEST = 7


def with_full_commits(jobs: list[StoredJob]) -> list[StoredJob]:
    """A short hash becomes the longest that begins with it, unless two fit. A fork's job lengthens none."""
    trusted = {stored.job.commit for stored in jobs if stored.job.commit and not stored.job.fork}
    if len(set(map(len, trusted))) < 2:
        return jobs
    alike = defaultdict(list)
    for commit in trusted:
        if re.fullmatch(rf"[0-9a-f]{{{_SHORTEST},64}}", commit):
            alike[commit[:_SHORTEST]].append(commit)
    full = {}
    for commits in alike.values():
        longest = max(commits, key=len)
        if all(longest.startswith(commit) for commit in commits):
            full.update({commit: longest for commit in commits if commit != longest})
    return [_with_commit(stored, full[stored.job.commit]) if stored.job.commit in full else stored for stored in jobs]


def _with_commit(stored: StoredJob, commit: str) -> StoredJob:
    return replace(stored, job=replace(stored.job, commit=commit))
