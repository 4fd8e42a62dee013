"""Finds the logs that were ingested from the project's folder and still lie there, so that a report can link them.

A log is not copied into the report, since its secrets are not masked.
"""

import hashlib
import os
from pathlib import Path
from urllib.parse import quote

from bot.history.file_digests import FileDigest, files_of_jobs_with_no_link
from bot.history.store import History
from bot.verdicts.assessment import Assessment
from collectors.records import Job, JobKey

MAX_BYTES_CHECKED = 2**30
_SUFFIXES = (".log", ".txt", ".out", ".xml")


def find_local_logs(assessment: Assessment, history: History, root: Path, out: Path) -> dict[JobKey, str]:
    """Return for jobs with no link the address of their file, relative to the report's folder `out`."""
    root = root.resolve()
    out = out.resolve()
    if not out.is_relative_to(root):
        return {}  # the way to a log would spell out where the project lies, in pages that may be published
    files = files_of_jobs_with_no_link(history.database)
    addresses = {}
    bytes_left = MAX_BYTES_CHECKED
    for job in _most_wanted_first(assessment):
        if job.fork or job.key not in files:
            continue
        file = min(files[job.key], key=lambda file: file.name.lower().endswith(".xml"))  # a log reads better
        path = root / file.name
        size = _size_of_log(path, root)
        if size is None or size > bytes_left:
            continue
        bytes_left -= size
        if _is_unchanged(path, file):
            addresses[job.key] = quote(Path(os.path.relpath(path, out)).as_posix())
    return addresses


def _most_wanted_first(assessment: Assessment) -> list[Job]:
    jobs = []
    for incident in assessment.all_incidents.values():
        jobs += [incident.first_job, incident.newest_job]
        if incident.onset and incident.onset.last_good:
            jobs.append(incident.onset.last_good)
    jobs += [summary.job for summary in reversed(assessment.jobs)]
    return list({job.key: job for job in jobs}.values())


def _size_of_log(path: Path, root: Path) -> int | None:
    """Return None unless the path is a plain log in the project's folder."""
    try:
        if path.suffix.lower() in _SUFFIXES and path.is_file() and path.resolve().is_relative_to(root):
            return path.stat().st_size
    except OSError:
        pass
    return None


def _is_unchanged(path: Path, file: FileDigest) -> bool:
    """A name such as `test.log` is used again and again, so only the content shows whose log it is."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256
    except OSError:
        return False
