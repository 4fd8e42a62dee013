"""One commit, however many of its digits a job was given with."""

import re
from collections import defaultdict
from dataclasses import replace

from bot.verdicts.snapshot import StoredJob

MIN_DIGITS = 7
_HASH = re.compile(rf"[0-9a-f]{{{MIN_DIGITS},64}}")


def with_full_commits(jobs: list[StoredJob]) -> list[StoredJob]:
    """Give each job with a short hash the longest one that begins with it. A fork's job lengthens none."""
    trusted = {stored.job.commit for stored in jobs if stored.job.commit and not stored.job.fork}
    if len({len(commit) for commit in trusted}) < 2:
        return jobs
    full_commits = _full_commits(trusted)
    lengthened = []
    for stored in jobs:
        if stored.job.commit in full_commits:
            stored = replace(stored, job=replace(stored.job, commit=full_commits[stored.job.commit]))
        lengthened.append(stored)
    return lengthened


def _full_commits(commits: set[str]) -> dict[str, str]:
    """Return the longest form of each short hash, unless two commits begin alike."""
    by_start = defaultdict(list)
    for commit in commits:
        if _HASH.fullmatch(commit):
            by_start[commit[:MIN_DIGITS]].append(commit)
    full_commits = {}
    for alike in by_start.values():
        longest = max(alike, key=len)
        if all(longest.startswith(commit) for commit in alike):
            full_commits.update({commit: longest for commit in alike if commit != longest})
    return full_commits
