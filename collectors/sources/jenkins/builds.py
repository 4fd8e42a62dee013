"""One Jenkins build's files, as one job for each parallel branch or matrix configuration."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from collectors.reading import read_report
from collectors.records import Job, ParsedFile
from collectors.sources.http import Gone, HttpClient, MatchCollector, TooLarge
from collectors.sources.jenkins import reports as jenkins_reports
from collectors.sources.jenkins.reports import BRANCH_START, SUITE_FIELDS, Lane
from collectors.sources.jenkins.stages import Stage
from collectors.sources.selection import JobFilter
from collectors.sources.source import FetchedJob, holds_tests

MAX_ARTIFACTS = 200
_WORST_FIRST = ("failure", "aborted", "unstable", "success")


@dataclass(frozen=True)
class Build:
    url: str
    facts: Any
    job: Job
    project: str
    name: str  # of the job for whatever is in no parallel branch


@dataclass(frozen=True)
class BuildReader:
    client: HttpClient
    selection: JobFilter
    warnings: list[str]

    def matrix(self, parent: Build, only: str | None) -> list[FetchedJob]:
        readings = []
        for run in parent.facts["runs"]:
            axes = unquote(urlsplit(run["url"]).path.rstrip("/").split("/")[-2]) if run else ""
            # A configuration that was not built this time is listed with an earlier build's run.
            if not run or run["number"] != parent.facts["number"] or only not in (None, axes):
                continue
            if self.selection.wants_job(parent.project, axes):
                url = f"{parent.job.source}/{quote(axes, safe='=,')}/{run['number']}"
                facts = self.client.optional_json(f"{url}/api/json", tree="result,duration,artifacts[relativePath]")
                job = replace(parent.job, url=f"{url}/")
                if facts and facts.get("result"):
                    job = replace(job, conclusion=facts["result"].lower(), seconds=facts.get("duration", 0) / 1000)
                suites = self._suites(url) or self._suites_of_child(parent.url, run["url"])
                readings += self._read(Build(url, facts or {}, job, parent.project, axes), suites, (), None)
        return readings

    def read(self, build: Build, stages: Sequence[Stage], node: str | None) -> list[FetchedJob]:
        return self._read(build, self._suites(build.url), stages, node)

    def _read(self, build: Build, suites: list[Any], stages: Sequence[Stage], node: str | None) -> list[FetchedJob]:
        lanes = {stage.lane for stage in stages}
        published = jenkins_reports.reports_by_lane(suites, lanes if stages else None)
        if any(lanes):
            lanes = {stage.lane for stage in stages if node in stage.ids and stage.lane} or lanes
            files = self._stage_logs(build, [stage for stage in stages if stage.lane in lanes])
            published = {lane: report for lane, report in published.items() if lane in lanes or not node}
        else:
            files = self._console(build, published)
        for lane, report in published.items():
            files[lane].append(report)
        if not suites and set(files) <= {()} and self._wants(build, ()):
            files[()] += self._artifacts(build)
        if any(files) and not any(map(holds_tests, files[()])):
            del files[()]  # the checkout and the build: nothing that could be a platform
        return [self._reading(build, lane, files[lane], stages) for lane in files if self._wants(build, lane)]

    def _reading(self, build: Build, lane: Lane, reports: list[ParsedFile], stages: Sequence[Stage]) -> FetchedJob:
        name = _name(build, lane)
        job = replace(build.job, name=name, platform=self.selection.platform(build.project, name))
        if lane and (own := [stage for stage in stages if stage.lane == lane]):
            conclusion = next((word for word in _WORST_FIRST if any(stage.result == word for stage in own)), None)
            seconds = sum(stage.seconds or 0 for stage in own)
            job = replace(job, conclusion=conclusion or job.conclusion, seconds=seconds or job.seconds)
        return FetchedJob(job, tuple(reports), None if reports else "its log is gone or too large", build.project)

    def _wants(self, build: Build, lane: Lane) -> bool:
        return self.selection.wants_job(build.project, _name(build, lane))

    def _suites(self, url: str) -> list[Any]:
        try:
            report = self.client.optional_json(f"{url}/testReport/api/json", tree=SUITE_FIELDS)
        except TooLarge as error:
            self.warnings.append(str(error))
            return []
        return list((report or {}).get("suites") or ())

    def _suites_of_child(self, parent_url: str, child_url: str) -> list[Any]:
        tree = f"childReports[child[number,url],result[{SUITE_FIELDS}]]"
        report = self.client.optional_json(f"{parent_url}/testReport/api/json", tree=tree) or {}
        own = [each for each in report.get("childReports", ()) if each["child"]["url"] == child_url]
        return [suite for each in own for suite in each["result"]["suites"]]

    def _stage_logs(self, build: Build, stages: Sequence[Stage]) -> dict[Lane, list[ParsedFile]]:
        files: dict[Lane, list[ParsedFile]] = defaultdict(list)
        for stage in stages:
            if self._wants(build, stage.lane):
                files[stage.lane] += self._file(stage.log_url, f"stage {stage.ids[-1]}")
        return files

    def _console(self, build: Build, published: dict[Lane, ParsedFile]) -> dict[Lane, list[ParsedFile]]:
        """Without a plugin, parallel branches can be told apart only in the test report, or by old-style prefixes."""
        files: dict[Lane, list[ParsedFile]] = defaultdict(list)
        starts = MatchCollector(BRANCH_START)
        with tempfile.TemporaryFile() as copy:
            whole = self._file(f"{build.url}/consoleText", "console", starts, copy.write)
            if prefixed := {branch for prefix, branch in starts.found if prefix}:
                copy.seek(0)
                files.update((lane, [part]) for lane, part in jenkins_reports.split_console(copy, prefixed).items())
            elif any(published):
                pass  # its tests would count a second time, on no platform
            elif len(starts.found) > 1:
                files[()] = [jenkins_reports.without_retries(report) for report in whole]
                self.warnings.append(
                    f"{build.project}'s parallel branches count as one platform: "
                    "publish test reports with the junit step, or install the Pipeline Graph View plugin."
                )
            else:
                files[()] = whole
        return files

    def _artifacts(self, build: Build) -> list[ParsedFile]:
        paths = [artifact["relativePath"] for artifact in build.facts.get("artifacts") or ()]
        paths = [path for path in paths if path.lower().endswith(".xml") and self.selection.wants_artifact(path)]
        if len(paths) > MAX_ARTIFACTS:
            self.warnings.append(f"Only {MAX_ARTIFACTS} of {build.project}'s XML files are read: add a junit step.")
        found = (self._file(f"{build.url}/artifact/{quote(path)}", path) for path in paths[:MAX_ARTIFACTS])
        return [report for reports in found for report in reports if holds_tests(report)]

    def _file(self, url: str, name: str, *taps: Any) -> list[ParsedFile]:
        try:
            return [self.client.download(url, partial(read_report, name=name), *taps)]
        except Gone:
            return []
        except TooLarge as error:
            self.warnings.append(str(error))
            return []


def _name(build: Build, lane: Lane) -> str:
    return " / ".join(lane) or build.name
