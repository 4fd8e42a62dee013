"""Reads one Jenkins build's files, as one job for each parallel branch or matrix configuration.

Stages that follow one another are one job. What a parallel branch gets depends on the first of these that is there:

1. A plugin that lists the stages: the branch's own log, and its part of the test report.
2. A console with `[branch] ` prefixes: its own lines, and its part of the test report.
3. A test report from `junit` steps inside the branches: its part of that. One that dies before that step is unseen.
4. None of these: nothing. The build is one job, and a failure and a pass within it do not prove a flake.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import quote, unquote, urlsplit

from collectors.reading import read_report
from collectors.records import Flaw, Job, ParsedFile, Problem, holds_a_failed_test, holds_tests
from collectors.sources.http import Gone, HttpClient, JsonObject, ServiceError, Tap, TooLarge
from collectors.sources.jenkins.console import BRANCH_START, split_console, without_retries
from collectors.sources.jenkins.reports import REPORT_FIELDS, ReportedSuite, reports_by_lane, suites_in
from collectors.sources.jenkins.stages import OUTSIDE_BRANCHES, Lane, Stage
from collectors.sources.match_collector import MatchCollector
from collectors.sources.selection import JobFilter
from collectors.sources.source import FetchedJob

MAX_ARTIFACTS = 200
_RESULTS_WORST_FIRST = ("failure", "aborted", "unstable", "success")
_LOST_LOG = Problem(Flaw.UNREADABLE, "Its log is gone or too large.")

_FilesByLane = dict[Lane, list[ParsedFile]]


@dataclass(frozen=True, kw_only=True)
class Build:
    """A build, or one configuration of a matrix build."""

    url: str
    facts: JsonObject  # what its `api/json` says
    job: Job  # what its jobs have in common
    project: str
    name: str  # of the job for whatever is in no parallel branch

    def job_name(self, lane: Lane) -> str:
        return " / ".join(lane) or self.name


@dataclass(frozen=True)
class BuildReader:
    client: HttpClient
    selection: JobFilter
    warnings: list[str]

    def read(self, build: Build, stages: Sequence[Stage], node: str | None) -> list[FetchedJob]:
        """Gives a build's jobs, or only that of the branch which holds `node`."""
        return self._read(build, self._suites(build.url), stages, node)

    def read_matrix(self, parent: Build, only_axes: str | None) -> list[FetchedJob]:
        """Gives a job for each configuration of a matrix build, or only for the one with these axes."""
        jobs = []
        for run in parent.facts["runs"]:
            # A configuration that was not built this time is listed with an earlier build's run.
            if not run or run["number"] != parent.facts["number"]:
                continue
            axes = _axes_in(run["url"])
            if only_axes in (None, axes) and self.selection.wants_job(parent.project, axes):
                build = self._configuration(parent, axes)
                suites = self._suites(build.url) or self._suites(parent.url, only_child=run["url"])
                jobs += self._read(build, suites, stages=(), node=None)
        return jobs

    def _configuration(self, parent: Build, axes: str) -> Build:
        url = f"{parent.job.source}/{quote(axes, safe='=,')}/{parent.facts['number']}"
        facts = self.client.optional_json(f"{url}/api/json", tree="result,duration,artifacts[relativePath]") or {}
        job = replace(parent.job, url=f"{url}/")
        if facts.get("result"):
            job = replace(job, conclusion=facts["result"].lower(), seconds=facts.get("duration", 0) / 1000)
        return Build(url=url, facts=facts, job=job, project=parent.project, name=axes)

    def _read(
        self, build: Build, suites: list[ReportedSuite], stages: Sequence[Stage], node: str | None
    ) -> list[FetchedJob]:
        lanes = {stage.lane for stage in stages}
        reports = reports_by_lane(suites, lanes if stages else None)
        logs = None
        if _has_branches(lanes):
            if node:
                lanes = _branches_around(node, stages) or lanes
                reports = {lane: report for lane, report in reports.items() if lane in lanes}
            logs = self._stage_logs(build, [stage for stage in stages if stage.lane in lanes])
        if logs is None:
            logs = self._console_logs(build, reports)
        files: _FilesByLane = defaultdict(list, logs)
        for lane, report in reports.items():
            files[lane].append(report)

        if _has_branches(files):
            if not any(map(_shows_a_test_run, files[OUTSIDE_BRANCHES])):
                del files[OUTSIDE_BRANCHES]  # the checkout and the build: nothing that could be a platform
        elif self._wants(build, OUTSIDE_BRANCHES):
            files[OUTSIDE_BRANCHES] += self._archived_junit_files(build, has_report=bool(suites))
        return [self._job(build, lane, files, stages) for lane in files if self._wants(build, lane)]

    def _job(self, build: Build, lane: Lane, files: _FilesByLane, stages: Sequence[Stage]) -> FetchedJob:
        name = build.job_name(lane)
        job = replace(build.job, name=name, platform=self.selection.platform(build.project, name))
        if job.conclusion != "success" and _tests_failed_only_beside(lane, files):
            job = replace(job, conclusion=None)  # the build's result is another branch's doing
        if lane != OUTSIDE_BRANCHES:
            job = _with_outcome_of(job, [stage for stage in stages if stage.lane == lane])
        gap = None if files[lane] else "its log is gone or too large"
        return FetchedJob(job, tuple(files[lane]), gap=gap, group=build.project)

    def _wants(self, build: Build, lane: Lane) -> bool:
        return self.selection.wants_job(build.project, build.job_name(lane))

    def _suites(self, url: str, only_child: str | None = None) -> list[ReportedSuite]:
        try:
            report = self.client.optional_json(f"{url}/testReport/api/json", tree=REPORT_FIELDS) or {}
        except TooLarge as error:
            self.warnings.append(str(error))
            return []
        return suites_in(report, only_child)

    def _stage_logs(self, build: Build, stages: Sequence[Stage]) -> _FilesByLane | None:
        """Gives None if the plugin that listed the stages fails to give their logs."""
        lanes = dict.fromkeys(stage.lane for stage in stages if self._wants(build, stage.lane))
        try:
            return {lane: self._logs_of([stage for stage in stages if stage.lane == lane]) for lane in lanes}
        except ServiceError as error:
            if error.status not in (403, 500):  # any other failure may pass, so the build is tried again
                raise
            self.warnings.append(f"A build was read without its stages' logs: {error}")
            return None

    def _logs_of(self, stages: Sequence[Stage]) -> list[ParsedFile]:
        """Reads one branch's logs. A file stands for each that is lost, or the others would pass for the whole."""
        logs = []
        lost = []
        for stage in stages:
            if not stage.log_url:
                continue
            name = f"stage {stage.ids[-1]}"
            if log := self._file(stage.log_url, name):
                logs.append(log)
            else:
                lost.append(ParsedFile(name=name, digest=f"unread:{name}", problems=(_LOST_LOG,)))
        return logs + lost if logs else []

    def _console_logs(self, build: Build, reports: dict[Lane, ParsedFile]) -> _FilesByLane:
        """Reads the console of a build for which no plugin lists parallel branches."""
        branch_starts = MatchCollector(BRANCH_START)
        with tempfile.TemporaryFile() as copy:
            console = self._file(f"{build.url}/consoleText", "console", branch_starts, copy.write)
            prefixed_branches = {branch for prefix, branch in branch_starts.found if prefix}
            if prefixed_branches:
                copy.seek(0)
                return {lane: [log] for lane, log in split_console(copy, prefixed_branches).items()}
        if _has_branches(reports):
            return {}  # the console's tests would count a second time, on no platform
        logs = [console] if console else []
        if len(branch_starts.found) > 1:
            self.warnings.append(
                f"{build.project}'s parallel branches count as one platform: "
                "publish test reports with the junit step, or install the Pipeline Graph View plugin."
            )
            logs = [without_retries(log) for log in logs]
        return {OUTSIDE_BRANCHES: logs}

    def _archived_junit_files(self, build: Build, has_report: bool) -> list[ParsedFile]:
        """Gives those with tests. Beside a test report they add only retries, of which that keeps little or nothing."""
        archived = [artifact["relativePath"] for artifact in build.facts.get("artifacts") or ()]
        paths = [path for path in archived if path.lower().endswith(".xml") and self.selection.wants_artifact(path)]
        if len(paths) > MAX_ARTIFACTS and not has_report:
            self.warnings.append(f"Only {MAX_ARTIFACTS} of {build.project}'s XML files are read: add a junit step.")
        files = [self._file(f"{build.url}/artifact/{quote(path)}", path) for path in paths[:MAX_ARTIFACTS]]
        is_useful = _holds_a_retry if has_report else holds_tests
        return [file for file in files if file and is_useful(file)]

    def _file(self, url: str, name: str, *taps: Tap) -> ParsedFile | None:
        try:
            return self.client.download(url, partial(read_report, name=name), *taps)
        except Gone:
            return None
        except TooLarge as error:
            self.warnings.append(str(error))
            return None


def _has_branches(lanes: Iterable[Lane]) -> bool:
    return any(lane != OUTSIDE_BRANCHES for lane in lanes)


def _shows_a_test_run(file: ParsedFile) -> bool:
    """Whether tests ran, even if none could be read."""
    return holds_tests(file) or any(problem.flaw not in (Flaw.NO_TESTS, Flaw.UNREADABLE) for problem in file.problems)


def _holds_a_retry(file: ParsedFile) -> bool:
    return any(result.failures and len(result.failures) + result.passes > 1 for result in file.results)


def _tests_failed_only_beside(lane: Lane, files: _FilesByLane) -> bool:
    failing = {each for each, its_files in files.items() if any(map(holds_a_failed_test, its_files))}
    return bool(failing) and lane not in failing


def _branches_around(node: str, stages: Sequence[Stage]) -> set[Lane]:
    return {stage.lane for stage in stages if node in stage.ids} - {OUTSIDE_BRANCHES}


def _with_outcome_of(job: Job, stages: Sequence[Stage]) -> Job:
    """Gives a parallel branch's job the worst result and the total time of its stages, where they state any."""
    results = [result for result in _RESULTS_WORST_FIRST if any(stage.result == result for stage in stages)]
    conclusion = results[0] if results else job.conclusion
    seconds = sum(stage.seconds or 0 for stage in stages)
    return replace(job, conclusion=conclusion, seconds=seconds or job.seconds)


def _axes_in(run_url: str) -> str:
    """Gives `os=linux` from `.../job/shop/os=linux/12/`."""
    return unquote(urlsplit(run_url).path.rstrip("/").split("/")[-2])
