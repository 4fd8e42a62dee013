"""Which job made an artifact. GitHub does not say, nor in which attempt."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from collectors.records import Job, Outcome, ParsedFile
from collectors.sources.actions.api import GitHubApi
from collectors.sources.http import Gone, TooLarge
from collectors.sources.local.archives import READ_ERRORS
from collectors.sources.source import narrow

UPLOADED = re.compile(rb"Artifact ID (?:is )?(\d{1,20})\D")  # as actions/upload-artifact logs it
_SLACK = timedelta(seconds=2)  # GitHub's times are rounded, and come from several clocks


@dataclass(frozen=True)
class Maker:
    """A job, and what its log gave away."""

    job: Job
    uploaded: frozenset[str] = frozenset()
    has_tests: bool = False


def find_makers(
    artifact_id: str, name: str, created: datetime | None, reports: Sequence[ParsedFile], candidates: Sequence[Maker]
) -> Sequence[Maker]:
    """The likeliest. Where there are several, the evidence does not tell them apart."""
    words = _words(name)
    failed = any(result.outcome is Outcome.FAILED for report in reports for result in report.results)
    return narrow(
        candidates,
        lambda maker: artifact_id in maker.uploaded,
        lambda maker: created is None or maker.job.time <= created + _SLACK,
        lambda maker: len(words & _words(maker.job.name)),
        lambda maker: created is not None and _was_running(maker.job, created),
        lambda maker: (maker.job.conclusion != "success") == failed,
        lambda maker: maker.has_tests,
        lambda maker: -len(_words(maker.job.name)) if words & _words(maker.job.name) else 0,
        lambda maker: not any(_is_rerun_of(other.job, maker.job, created) for other in candidates),
    )


def is_copy(uploader: Job, first: Job) -> bool:
    """Of a file that both uploaded: a job that gathers the others' results has not run their tests again."""
    ended = first.time + timedelta(seconds=first.seconds or 0)
    return uploader.platform != first.platform and uploader.time >= ended - _SLACK


def read_small_file(api: GitHubApi, artifact_id: int, suffix: str, limit: int) -> bytes | None:
    """The artifact's first file of that kind. None if it is gone, damaged or over `limit` bytes."""
    try:
        packed = api.download(f"{api.path}/actions/artifacts/{artifact_id}/zip", lambda body: body.read(limit + 1))
    except (Gone, TooLarge):
        return None
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            member = next((each for each in archive.infolist() if each.filename.endswith(suffix)), None)
            if not member or member.file_size > limit:
                return None
            with archive.open(member) as file:
                return file.read(limit)
    except READ_ERRORS:
        return None


def _was_running(job: Job, time: datetime) -> bool:
    return job.time - _SLACK <= time <= job.time + timedelta(seconds=job.seconds or 0) + _SLACK


def _is_rerun_of(later: Job, job: Job, before: datetime | None) -> bool:
    return later.name == job.name and later.attempt > job.attempt and (before is None or later.time <= before)


def _words(name: str) -> set[tuple[str, int]]:
    """Numbered, so that shard `2-2` fits `2/2` better than `1/2`. `py3.11` and `py311` are alike."""
    words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)\.(?=\d)", "", name.lower()))
    return {(word, words[:index].count(word)) for index, word in enumerate(words)}
