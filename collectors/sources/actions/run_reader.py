"""Reads one Actions run: first its jobs' logs, then its artifacts.

An artifact's JUnit files join the job that uploaded it, so a test that is in both counts once. A run costs one request
for each attempt, log and artifact, and one to list its artifacts.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

from collectors.reading import read_report
from collectors.records import Job, ParsedFile, holds_tests
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.artifacts import JunitArtifacts
from collectors.sources.actions.attempts import JobThatRan, is_still_ending, jobs_that_ran
from collectors.sources.actions.replies import ArtifactReply, JobReply
from collectors.sources.actions.runs import ActionsRun, parse_timestamp, workflow_file
from collectors.sources.actions.tested_code import LoggedCheckout, with_tested_code
from collectors.sources.actions.uploaders import UPLOADED, Uploader, end_of, is_copy, likeliest_uploaders
from collectors.sources.http import Gone, ServiceError
from collectors.sources.match_collector import MatchCollector
from collectors.sources.selection import JobFilter
from collectors.sources.source import Download, DownloadOf, FetchedJob

MAX_LOG_DELAY = timedelta(minutes=5)  # a log can be missing for a moment after its job ends
_MERGE = re.compile(rb"HEAD is now at ([0-9a-f]{7,64}) Merge ([0-9a-f]{7,64}) into ")
_PULL_FETCH = re.compile(rb"gh pr checkout|pull/\d{1,9}/(?:head|merge)")
_UNREAD_LOG = LoggedCheckout()


class _FetchedLog(NamedTuple):
    uploader: Uploader
    fetched: FetchedJob


class RunReader:
    """Plans one run's downloads, and keeps what its logs say until its artifacts come."""

    def __init__(
        self, api: GitHubApi, selection: JobFilter, warnings: list[str], run: ActionsRun, workflow: str
    ) -> None:
        self._api = api
        self._selection = selection
        self._warnings = warnings
        self._run = run
        self._url = f"{api.path}/actions/runs/{run.job.run}"
        self._workflow = workflow
        self._artifacts = JunitArtifacts(api, selection, warnings)
        self._has_artifacts = False
        self._uploaders: dict[str, Uploader] = {}  # every job that ran, by its id
        self._chosen_ids: set[str] = set()
        self._first_uploaders: dict[str, Job] = {}  # by a file's digest

    def downloads(self) -> list[Download]:
        downloads: list[Download] = []
        for listed in jobs_that_ran(self._list_attempts()):
            job = self._job_from(listed)
            is_chosen = self._selection.wants_job(self._workflow, listed.reply["name"])
            unread_job = self._with_code(job, _UNREAD_LOG)
            # Until its log is read, a chosen job is taken to have tests.
            self._uploaders[job.source_id] = self._recall(job) or Uploader(unread_job, has_tests=is_chosen)
            if is_chosen:
                self._chosen_ids.add(job.source_id)
                fetch = partial(self._fetch_log, job)
                downloads.append(
                    DownloadOf(key=f"log {job.source_id}", fetch=fetch, settle=self._settle_log, job=unread_job)
                )
        if not downloads:
            return []
        artifacts = self._artifacts.of_run(self._url)
        self._has_artifacts = bool(artifacts)
        return downloads + [self._artifact_download(artifact) for artifact in artifacts]

    # Jobs

    def _list_attempts(self) -> list[list[JobReply]]:
        numbers = range(1, self._run.job.attempt + 1)
        attempts = [list(self._api.items(f"{self._url}/attempts/{number}/jobs", "jobs")) for number in numbers]
        now = datetime.now(UTC)
        if self._run.finished and any(is_still_ending(job, now) for job in attempts[-1]):
            raise ServiceError("one of its jobs has no result yet")
        return attempts

    def _job_from(self, listed: JobThatRan) -> Job:
        reply = listed.reply
        started = parse_timestamp(reply["started_at"]) if reply.get("started_at") else self._run.job.time
        seconds = None
        if completed_at := reply.get("completed_at"):
            seconds = max((parse_timestamp(completed_at) - started).total_seconds(), 0)
        return replace(
            self._run.job,
            time=started,
            attempt=listed.attempt,
            platform=self._selection.platform(self._workflow, reply["name"]),
            name=listed.name,
            url=reply.get("html_url") or self._run.job.url,
            seconds=seconds,
            conclusion=str(reply["conclusion"]).lower(),
            source_id=str(reply["id"]),
        )

    def _with_code(self, job: Job, checkout: LoggedCheckout) -> Job:
        event = self._run.facts.get("event", "push")
        return with_tested_code(job, event, checkout, self._selection.trusted_events)

    def _with_files(self, job: Job, files: Sequence[ParsedFile]) -> FetchedJob:
        return FetchedJob(job, tuple(files), group=self._workflow, workflow=workflow_file(self._run.facts))

    # Logs

    def _fetch_log(self, job: Job) -> _FetchedLog:
        merges = MatchCollector(_MERGE)
        uploads = MatchCollector(UPLOADED)
        pull_fetches = MatchCollector(_PULL_FETCH)
        url = f"{self._api.path}/actions/jobs/{job.source_id}/logs"
        try:
            log = self._api.download(url, partial(read_report, name="log"), merges, uploads, pull_fetches)
        except Gone as error:
            has_just_ended = abs(datetime.now(UTC) - end_of(job)) < MAX_LOG_DELAY
            if error.status == 404 and has_just_ended:
                raise ServiceError("its log is not there yet") from error
            job = self._with_code(job, _UNREAD_LOG)
            return _FetchedLog(Uploader(job), FetchedJob(job, gap="its log has expired or was deleted"))

        checkout = LoggedCheckout(
            commit=log.commit, merges=merges.found, fetched_a_pull_request=bool(pull_fetches.found)
        )
        job = self._with_code(job, checkout)
        artifact_ids = frozenset(artifact_id for (artifact_id,) in uploads.found)
        return _FetchedLog(Uploader(job, artifact_ids, holds_tests(log)), self._with_files(job, [log]))

    def _settle_log(self, log: _FetchedLog) -> list[FetchedJob]:
        self._uploaders[log.uploader.job.source_id] = log.uploader
        if self._has_artifacts:  # which a later collection may have to give to their jobs without this log
            self._remember(log.uploader)
        return [log.fetched]

    def _remember(self, uploader: Uploader) -> None:
        job = uploader.job
        code = {"commit": job.commit, "edit": job.edit, "fork": job.fork}
        self._run.learnt[job.source_id] = [code, sorted(uploader.artifact_ids), uploader.has_tests]

    def _recall(self, job: Job) -> Uploader | None:
        """Gives what an earlier collection learnt from the job's log."""
        if job.source_id not in self._run.learnt:
            return None
        code, artifact_ids, has_tests = self._run.learnt[job.source_id]
        return Uploader(replace(job, **code), frozenset(artifact_ids), has_tests)

    # Artifacts

    def _artifact_download(self, artifact: ArtifactReply) -> DownloadOf[list[ParsedFile]]:
        return DownloadOf(
            key=f"artifact {artifact['id']}",
            fetch=partial(self._artifacts.read, artifact),
            settle=partial(self._settle_artifact, artifact),
            has_logs=False,
        )

    def _settle_artifact(self, artifact: ArtifactReply, files: list[ParsedFile]) -> list[FetchedJob]:
        if not files:
            return []
        uploaders = likeliest_uploaders(artifact, files, list(self._uploaders.values()))
        if len(uploaders) == 1:
            return self._give_to(uploaders[0].job, artifact, files)

        attempts = {uploader.job.attempt for uploader in uploaders}
        if len(attempts) > 1 or any(uploader.has_tests for uploader in uploaders):
            # Beside the wrong log, its tests would count twice.
            self._artifacts.warn_left_out(artifact, "put its job's name in its own.")
            return []

        # No log that it could belong to has tests, so it can stand as a job of its own.
        job = replace(
            uploaders[0].job,
            name=artifact["name"],
            platform=self._selection.platform(self._workflow, artifact["name"]),
            url=self._run.job.url,
            seconds=None,
            conclusion=None,
            source_id="",
        )
        return [self._with_files(job, files)]

    def _give_to(self, job: Job, artifact: ArtifactReply, files: list[ParsedFile]) -> list[FetchedJob]:
        own_files = []
        for file in files:
            first_uploader = self._first_uploaders.setdefault(file.digest, job)
            if not is_copy(job, first_uploader):
                own_files.append(file)
        if len(own_files) < len(files):
            self._warnings.append(f"Files of artifact {artifact['name']} were left out as copies of another job's.")
        if not own_files or job.source_id not in self._chosen_ids:
            return []
        return [self._with_files(job, own_files)]
