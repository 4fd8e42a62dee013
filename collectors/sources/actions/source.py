"""Jobs from GitHub Actions, with their logs and JUnit artifacts."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from collectors.reading import read_report
from collectors.records import Job, ParsedFile
from collectors.sources.actions import runs as actions_runs
from collectors.sources.actions.api import GitHubApi
from collectors.sources.actions.artifacts import UPLOADED, Maker, find_makers, is_copy
from collectors.sources.actions.fork_copies import Copies, was_open
from collectors.sources.actions.listing import RunListing, essentials
from collectors.sources.actions.runs import describe_run, is_pull_request, moment, workflow_file, workflow_name
from collectors.sources.http import Gone, HttpClient, MatchCollector, ServiceError, TooLarge, expected_shape
from collectors.sources.local.files import expand, read_file
from collectors.sources.selection import JobFilter, matches
from collectors.sources.source import CiRun, Download, FetchedJob, holds_tests

MAX_SPARED = 100  # requests that are left for the bot's own work
_MERGE = re.compile(rb"HEAD is now at ([0-9a-f]{7,64}) Merge ([0-9a-f]{7,64}) into ")
_XML = (".xml", ".xml.gz")
_PULL_FETCH = re.compile(rb"gh pr checkout|pull/\d{1,9}/(?:head|merge)")
_UPLOAD_TIME = timedelta(minutes=5)  # a log can be missing for a moment after its job ends


class ActionsSource:
    def __init__(
        self, api: GitHubApi, selection: JobFilter, listing: RunListing | None = None, rerun_days: int = 30
    ) -> None:
        self.api, self.selection = api, selection
        self.client: HttpClient = api
        self.name = api.repository
        self.listing = listing or RunListing(api)
        self.warnings: list[str] = []
        self._rerun_days = rerun_days
        self._copies = Copies(api, selection)
        self._pulls: dict[str, list[dict[str, Any]]] = {}

    @cached_property
    def default_branch(self) -> str | None:
        with expected_shape(self.api.path):
            branch = (self.api.optional_json(self.api.path) or {}).get("default_branch")
            return str(branch) if branch else None

    def runs(self, since: datetime) -> Iterator[CiRun]:
        # A rerun keeps its run's `created_at`, so it is found only by listing that far back.
        now = datetime.now(UTC)
        try:
            for facts in self.listing.runs(min(since, now - timedelta(days=self._rerun_days)), now):
                if (run := self._describe(facts)).job.time >= since and self.wants(run):
                    yield run
        except Gone as error:
            raise Gone(f"{error}. Check the name {self.name}. If it is private: {self.api.advice}", 404) from error

    def run(self, run_id: int) -> CiRun:
        url = f"{self.api.path}/actions/runs/{run_id}"
        with expected_shape(url):
            return self._describe(essentials(self.api.json(url)))

    def wants(self, run: CiRun) -> bool:
        facts = run.facts
        return (
            not actions_runs.is_ours(facts)
            and (run.job.attempt > 1 or facts.get("conclusion") not in ("skipped", "action_required"))
            and matches(self.selection.workflows, workflow_name(facts), workflow_file(facts), facts.get("path", ""))
            and self.selection.wants_branch(facts.get("head_branch"), is_pull_request(facts))
        )

    def affords(self, requests: int) -> bool:
        spared = min(MAX_SPARED, (self.api.first_remaining or 0) // 10)
        return self.api.remaining is None or self.api.remaining - requests >= spared

    def steps(self, run: CiRun) -> list[Download]:
        with expected_shape(f"run {run.job.run}"):
            run = replace(run, job=self._with_pull_request(run))
            return _RunReader(self, replace(run, job=self._copies.with_trust(run, self.default_branch))).steps()

    def has_listed(self, run: str) -> bool:
        return self.listing.complete and run.isdecimal()

    def _describe(self, facts: dict[str, Any]) -> CiRun:
        with expected_shape(f"run {facts.get('id')}"):
            return describe_run(facts, self.name, self.default_branch)

    def _with_pull_request(self, run: CiRun) -> Job:
        """A run names no pull request from a fork, nor one that has been closed since."""
        if run.job.pr or not is_pull_request(run.facts) or not run.facts["head_repository"]:
            return run.job
        label, created = str(run.job.branch), run.created or run.job.time
        pulls = [
            pull
            for pull in self._pulls_from(label)
            if pull["head"].get("ref", run.facts.get("head_branch")) == run.facts.get("head_branch")
            and (pull["head"].get("repo") or {}).get("full_name") in (None, run.facts["head_repository"])
        ]
        same_head = [pull for pull in pulls if pull["head"].get("sha") == run.job.head]
        open_then = [pull for pull in same_head or pulls if was_open(pull, created)]
        return replace(run.job, pr=next((int(pull["number"]) for pull in open_then or same_head), None))

    def _pulls_from(self, label: str) -> list[dict[str, Any]]:
        if label not in self._pulls:
            try:
                self._pulls[label] = self.api.json(f"{self.api.path}/pulls", state="all", head=label, per_page=100)
            except ServiceError as error:
                if error.status not in (403, 404):
                    raise
                self._pulls[label] = []
                self.warnings.append("Forks' runs get no pull request number: let the token read pull requests.")
        return self._pulls[label]


class _RunReader:
    """One run's steps: its logs, then its artifacts, each of which joins the job that made it."""

    def __init__(self, source: ActionsSource, run: CiRun) -> None:
        self.source, self.api, self.run = source, source.api, run
        self.url = f"{self.api.path}/actions/runs/{run.job.run}"
        self.workflow = workflow_name(run.facts)
        self.makers: dict[str, Maker] = {}
        self.chosen: set[str] = set()
        self.originals: dict[str, Job] = {}  # by a file's digest, the job that first uploaded it
        self.has_artifacts = False

    def steps(self) -> list[Download]:
        numbers = range(1, self.run.job.attempt + 1)
        attempts = [list(self.api.items(f"{self.url}/attempts/{number}/jobs", "jobs")) for number in numbers]
        if self.run.finished and any(actions_runs.is_still_ending(job, datetime.now(UTC)) for job in attempts[-1]):
            raise ServiceError("one of its jobs has no result yet")
        steps = []
        for attempt, name, facts in actions_runs.executions(attempts):
            job = self._job(attempt, name, facts)
            chosen = self.source.selection.wants_job(self.workflow, facts["name"])
            self.makers[job.source_id] = self._recalled(job) or Maker(self._with_code(job), has_tests=chosen)
            if chosen:
                self.chosen.add(job.source_id)
                steps.append(
                    Download(f"log {job.source_id}", partial(self._log, job), self._note, self._with_code(job))
                )
        for artifact in self._artifacts() if steps else ():
            key, self.has_artifacts = f"artifact {artifact['id']}", True
            steps.append(
                Download(key, partial(self._artifact, artifact), partial(self._join, artifact), has_logs=False)
            )
        return steps

    def _job(self, attempt: int, name: str, facts: dict[str, Any]) -> Job:
        started = moment(facts["started_at"]) if facts.get("started_at") else self.run.job.time
        return replace(
            self.run.job,
            time=started,
            attempt=attempt,
            platform=self.source.selection.platform(self.workflow, facts["name"]),
            name=name,
            url=facts.get("html_url") or self.run.job.url,
            seconds=max((moment(ended) - started).total_seconds(), 0) if (ended := facts.get("completed_at")) else None,
            conclusion=str(facts["conclusion"]).lower(),
            source_id=str(facts["id"]),
        )

    def _with_code(
        self, job: Job, merges: MatchCollector | None = None, checked_out: str | None = None, fetched_pull: bool = False
    ) -> Job:
        event = self.run.facts.get("event", "push")
        if actions_runs.may_be_a_strangers(event, self.source.selection.trusted_events, fetched_pull):
            return replace(job, commit=None, fork=True)
        return actions_runs.with_tested_code(job, event, merges.found if merges else (), checked_out)

    def _log(self, job: Job) -> tuple[Maker, FetchedJob]:
        merges, uploads, pulls = MatchCollector(_MERGE), MatchCollector(UPLOADED), MatchCollector(_PULL_FETCH)
        url = f"{self.api.path}/actions/jobs/{job.source_id}/logs"
        try:
            report = self.api.download(url, partial(read_report, name="log"), merges, uploads, pulls)
        except Gone as error:
            ended = job.time + timedelta(seconds=job.seconds or 0)
            if error.status == 404 and abs(datetime.now(UTC) - ended) < _UPLOAD_TIME:
                raise ServiceError("its log is not there yet") from error
            job = self._with_code(job)
            return Maker(job), FetchedJob(job, gap="its log has expired or was deleted")
        job = self._with_code(job, merges, report.commit, bool(pulls.found))
        uploaded = frozenset(found[0] for found in uploads.found)
        return Maker(job, uploaded, holds_tests(report)), self._reading(job, (report,))

    def _reading(self, job: Job, reports: tuple[ParsedFile, ...]) -> FetchedJob:
        return FetchedJob(job, reports, group=self.workflow, workflow=workflow_file(self.run.facts))

    def _note(self, fetched: tuple[Maker, FetchedJob]) -> list[FetchedJob]:
        maker, reading = fetched
        self.makers[maker.job.source_id] = maker
        if self.has_artifacts:  # which a later collection may have to place without this log
            code = {"commit": maker.job.commit, "edit": maker.job.edit, "fork": maker.job.fork}
            self.run.learnt[maker.job.source_id] = [code, sorted(maker.uploaded), maker.has_tests]
        return [reading]

    def _recalled(self, job: Job) -> Maker | None:
        if job.source_id not in self.run.learnt:
            return None
        code, uploaded, has_tests = self.run.learnt[job.source_id]
        return Maker(replace(job, **code), frozenset(uploaded), has_tests)

    def _artifacts(self) -> list[dict[str, Any]]:
        if not self.source.selection.artifacts:
            return []
        try:
            listed = list(self.api.items(f"{self.url}/artifacts", "artifacts"))
        except Gone:
            return []
        wanted = [
            {**artifact, "created": moment(artifact["created_at"]) if artifact.get("created_at") else None}
            for artifact in sorted(listed, key=lambda each: each.get("created_at") or "")  # originals before copies
            if not artifact.get("expired")
            and self.source.selection.wants_artifact(artifact["name"])
            and not artifact["name"].startswith("flakewarden-")
            and not artifact["name"].lower().endswith((".html", ".htm"))  # unzipped, it would pass for a login page
        ]
        too_large = [one for one in wanted if int(one.get("size_in_bytes") or 0) > self.api.max_megabytes << 20]
        for artifact in too_large:
            self.source.warnings.append(f"Artifact {artifact['name']} was left out: it is over collect.max_megabytes.")
        return [artifact for artifact in wanted if artifact not in too_large]

    def _artifact(self, artifact: dict[str, Any]) -> list[ParsedFile]:
        with tempfile.TemporaryDirectory(prefix="flakewarden-") as folder:
            # A zip's index is at its end, so it cannot be read as it arrives. One file can be uploaded with no zip.
            path = Path(folder, "artifact.xml" if artifact["name"].lower().endswith(_XML) else "artifact.zip")
            try:
                with path.open("wb") as file:
                    url = f"{self.api.path}/actions/artifacts/{artifact['id']}/zip"
                    self.api.download(url, lambda body: shutil.copyfileobj(body, file))
            except Gone:  # a rerun can make it vanish
                return []
            except TooLarge as error:
                self.source.warnings.append(f"Artifact {artifact['name']} was left out: {error}")
                return []
            passed_over: list[str] = []
            files = list(expand([path], passed_over.append))
            if any(name.lower().endswith(_XML) and "__MACOSX" not in name for name in passed_over):
                self.source.warnings.append(f"Artifact {artifact['name']} has hidden XML files, which are not read.")
            if any(file.refusal and not file.route and "no logs" not in file.refusal for file in files):
                self.source.warnings.append(f"Artifact {artifact['name']} was left out: {files[0].refusal}")
            # Its other files are as a rule copies of the log.
            reports = map(read_file, (file for file in files if file.name.lower().endswith(_XML)))
            return [
                replace(report, name=artifact["name"] + report.name.removeprefix(str(path)))
                for report in reports
                if holds_tests(report)
            ]

    def _join(self, artifact: dict[str, Any], reports: list[ParsedFile]) -> list[FetchedJob]:
        if not reports:
            return []
        name, makers = artifact["name"], list(self.makers.values())
        likeliest = find_makers(str(artifact["id"]), name, artifact["created"], reports, makers)
        if len(likeliest) == 1:
            job = likeliest[0].job
            own = tuple(each for each in reports if not is_copy(job, self.originals.setdefault(each.digest, job)))
            if len(own) < len(reports):
                self.source.warnings.append(f"Files of artifact {name} were left out as copies of another job's.")
            return [self._reading(job, own)] if own and job.source_id in self.chosen else []
        if len({maker.job.attempt for maker in likeliest}) > 1 or any(maker.has_tests for maker in likeliest):
            # Beside the wrong log, its tests would count twice.
            self.source.warnings.append(f"Artifact {name} was left out: put its job's name in its own.")
            return []
        platform = self.source.selection.platform(self.workflow, name)
        job = replace(likeliest[0].job, name=name, platform=platform, url=self.run.job.url)
        return [self._reading(replace(job, seconds=None, conclusion=None, source_id=""), tuple(reports))]
