"""Works out which job uploaded an artifact. GitHub does not say, nor in which attempt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from collectors.records import Job, Outcome, ParsedFile
from collectors.sources.actions.replies import ArtifactReply
from collectors.sources.actions.runs import parse_timestamp
from collectors.sources.ranking import narrow

UPLOADED = re.compile(rb"Artifact ID (?:is )?(\d{1,20})\D")  # as actions/upload-artifact logs it
_SLACK = timedelta(seconds=2)  # GitHub's times are rounded, and come from several clocks


@dataclass(frozen=True)
class Uploader:
    """A job that may have uploaded an artifact, with what its log says."""

    job: Job
    artifact_ids: frozenset[str] = frozenset()
    has_tests: bool = False


def likeliest_uploaders(
    artifact: ArtifactReply, files: Sequence[ParsedFile], candidates: Sequence[Uploader]
) -> Sequence[Uploader]:
    """Gives the jobs that fit an artifact best. Where there are several, the evidence does not tell them apart."""
    created_at = artifact.get("created_at")
    created = parse_timestamp(created_at) if created_at else None
    artifact_words = _words(artifact["name"])
    has_failure = any(result.outcome is Outcome.FAILED for file in files for result in file.results)

    def logged_the_upload(candidate: Uploader) -> bool:
        return str(artifact["id"]) in candidate.artifact_ids

    def had_started(candidate: Uploader) -> bool:
        return created is None or candidate.job.time <= created + _SLACK

    def shared_words(candidate: Uploader) -> int:
        return len(artifact_words & _words(candidate.job.name))

    def was_running(candidate: Uploader) -> bool:
        return created is not None and candidate.job.time - _SLACK <= created <= end_of(candidate.job) + _SLACK

    def has_same_outcome(candidate: Uploader) -> bool:
        job_failed = candidate.job.conclusion != "success"
        return job_failed == has_failure

    def ran_tests(candidate: Uploader) -> bool:
        return candidate.has_tests

    def has_few_other_words(candidate: Uploader) -> int:
        return -len(_words(candidate.job.name)) if shared_words(candidate) else 0

    def had_not_been_rerun(candidate: Uploader) -> bool:
        return not any(_is_rerun_of(other.job, candidate.job, created) for other in candidates)

    return narrow(
        candidates,
        logged_the_upload,
        had_started,
        shared_words,
        was_running,
        has_same_outcome,
        ran_tests,
        has_few_other_words,
        had_not_been_rerun,
    )


def is_copy(uploader: Job, first_uploader: Job) -> bool:
    """Whether a file that both jobs uploaded is a copy. A job that gathers results has not run their tests again."""
    return uploader.platform != first_uploader.platform and uploader.time >= end_of(first_uploader) - _SLACK


def end_of(job: Job) -> datetime:
    return job.time + timedelta(seconds=job.seconds or 0)


def _is_rerun_of(later: Job, job: Job, before: datetime | None) -> bool:
    if later.name != job.name or later.attempt <= job.attempt:
        return False
    return before is None or later.time <= before


def _words(name: str) -> set[tuple[str, int]]:
    """Splits a name into words, and numbers those that repeat, so that shard `2-2` fits `2/2` better than `1/2`."""
    without_version_dots = re.sub(r"(?<=\d)\.(?=\d)", "", name.lower())  # `py3.11` and `py311` are alike
    words = re.findall(r"[a-z]+|\d+", without_version_dots)
    return {(word, words[:index].count(word)) for index, word in enumerate(words)}
