"""Checks of the set-up, each ending with what to do. They write nothing to any service."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import partial
from itertools import islice

from bot.collect.sources import actions_source, github_api, jenkins_source, sources_of
from bot.executors.choose import executor_for
from bot.executors.jenkins import JenkinsExecutor
from bot.history.notes import LAST_COLLECTION
from bot.history.store import open_history
from bot.quarantine.entries import load_list
from bot.settings.load import Settings, load_settings, project_root
from collectors.errors import UserError
from collectors.masking.text import mask
from collectors.sources.actions.api import GitHubApi
from collectors.sources.http import Gone, expected_shape
from collectors.sources.source import CiSource, FetchedJob, holds_tests

SAMPLE_RUNS = 10
SAMPLE_DOWNLOADS = 30
LOW_QUOTA = 100
_WRITES = ("contents", "issues", "pull_requests")


class CheckStatus(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Check:
    name: str
    status: CheckStatus
    detail: str


def examine(github: str | None = None, jenkins: Sequence[str] = ()) -> Iterator[Check]:
    try:
        settings = load_settings()
    except UserError as error:
        yield Check("settings", CheckStatus.FAILED, str(error))
        return
    yield Check("settings", CheckStatus.OK, "valid")
    yield from _guarded("history", partial(_history, github or settings.github_repository))
    yield from _guarded("quarantine list", partial(_quarantine, settings))
    yield from _guarded("sources", partial(_sources, settings, github, jenkins))
    yield from _guarded("trials", partial(_trials, settings))


def _guarded(name: str, checks: Callable[[], Iterator[Check]]) -> Iterator[Check]:
    try:
        yield from checks()
    except (UserError, OSError) as error:
        yield Check(name, CheckStatus.FAILED, mask(str(error)))


def _history(repository: str | None) -> Iterator[Check]:
    with open_history() as history:
        if repository and history.repository():
            history.claim(repository)  # refuses another's, and changes nothing
        last = LAST_COLLECTION.read(history)
    if last and not last["ok"]:
        yield Check("history", CheckStatus.WARNING, f"the last collection failed: {last['errors'][0]}")
    else:
        yield Check(
            "history", CheckStatus.OK, f"last collected at {last['time'][:16]} UTC" if last else "not collected yet"
        )


def _quarantine(settings: Settings) -> Iterator[Check]:
    if entries := load_list(settings, project_root()):
        yield Check("quarantine list", CheckStatus.OK, f"entries: {len(entries)}")


def _sources(settings: Settings, github: str | None, jenkins: Sequence[str]) -> Iterator[Check]:
    repository, jobs = sources_of(settings, github, jenkins)
    if repository:
        yield from _guarded("GitHub", partial(_github, settings, repository))
    for url in jobs:
        yield from _guarded("Jenkins", partial(_jenkins, settings, url, jenkins, repository))


def _github(settings: Settings, repository: str) -> Iterator[Check]:
    source = actions_source(settings, repository)
    with closing(source.api) as api:
        if not api.access.token():
            raise UserError(f"no credentials, and GitHub gives logs to no one without them. {api.advice}")
        yield from _recent_logs("GitHub", source, settings.collect.days)
        yield _write_access(api)
        if api.remaining is not None:
            status = CheckStatus.OK if api.remaining >= LOW_QUOTA else CheckStatus.WARNING
            yield Check("GitHub quota", status, f"requests left this hour: {api.remaining}")


def _write_access(api: GitHubApi) -> Check:
    name = "GitHub writing"
    if (granted := api.access.permissions()) is not None:
        if missing := [permission for permission in _WRITES if granted.get(permission) != "write"]:
            return Check(name, CheckStatus.WARNING, f"for `act --apply`, let the App write: {', '.join(missing)}")
        return Check(name, CheckStatus.OK, "the App may write contents, issues and pull requests")
    with expected_shape(api.path):
        may_push = (api.optional_json(api.path) or {}).get("permissions", {}).get("push")
    if may_push:
        return Check(name, CheckStatus.OK, "the token's owner may push; the token's own scopes cannot be seen")
    needs = "`act --apply` needs to write contents, issues and pull requests"
    return Check(name, CheckStatus.WARNING, f"{needs}, and GitHub does not confirm that this token may")


def _jenkins(settings: Settings, url: str, own_jobs: Sequence[str], repository: str | None) -> Iterator[Check]:
    source = jenkins_source(settings, url, own_jobs, repository)
    with closing(source.client):
        yield from _recent_logs("Jenkins", source, settings.collect.days)


def _recent_logs(service: str, source: CiSource, days: int) -> Iterator[Check]:
    listed = source.runs(datetime.now(UTC) - timedelta(days=days))
    runs = list(islice((run for run in listed if run.finished), SAMPLE_RUNS))
    yield Check(service, CheckStatus.OK, f"{source.name} answers")
    name = f"{service} logs"
    if not runs:
        advice = "check collect.workflows and collect.branches, or raise collect.days"
        yield Check(name, CheckStatus.FAILED, f"no run has ended in the last {days} days: {advice}")
        return
    # A large run has hundreds of jobs, so start with those that are likely to run tests.
    steps = (
        sorted(source.steps(run), key=lambda step: not step.job or "test" not in step.job.name.lower()) for run in runs
    )
    sample = islice((step for some in steps for step in some[: SAMPLE_DOWNLOADS // 3]), SAMPLE_DOWNLOADS)
    readings: list[FetchedJob] = []
    for step in sample:
        readings += step.settle(step.fetch())
        if with_tests := [each.job for each in readings if any(map(holds_tests, each.reports))]:
            yield Check(
                name, CheckStatus.OK, f"job {with_tests[0].name} holds tests, for platform {with_tests[0].platform}"
            )
            break
    else:
        advice = "Print test results in the log, or upload JUnit XML. To try one job: flakewarden parse JOB_URL"
        read = sum(not reading.gap for reading in readings)
        yield Check(
            name, CheckStatus.FAILED, f"no tests in recent logs (read: {read}, lost: {len(readings) - read}). {advice}"
        )
    yield from (Check(name, CheckStatus.WARNING, warning) for warning in dict.fromkeys(source.warnings))


def _trials(settings: Settings) -> Iterator[Check]:
    executor = executor_for(settings)
    if isinstance(executor, JenkinsExecutor):
        executor.check()
        yield Check("trials", CheckStatus.OK, "the Jenkins job has its parameters")
    elif executor and settings.github_repository:
        yield _trial_workflow(settings, settings.github_repository)
    elif any(platform.runner for platform in settings.platforms.values()):
        yield Check(
            "trials", CheckStatus.WARNING, 'platforms name runners: set trials.executor to "github" or "jenkins"'
        )


def _trial_workflow(settings: Settings, repository: str) -> Check:
    workflow = settings.trials.workflow
    with closing(github_api(settings, repository)) as api, expected_shape(workflow):
        try:
            state = api.json(f"{api.path}/actions/workflows/{workflow}")["state"]
        except Gone:
            return Check("trials", CheckStatus.FAILED, f"merge .github/workflows/{workflow} into the default branch")
        if (granted := api.access.permissions()) is not None and granted.get("actions") != "write":
            return Check("trials", CheckStatus.FAILED, "give the App the permission Actions: write")
    if state != "active":
        return Check("trials", CheckStatus.FAILED, f"{workflow} is {state}: enable it on the repository's Actions page")
    return Check("trials", CheckStatus.OK, f"{workflow} is active")
