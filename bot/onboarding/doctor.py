"""Checks of the set-up, each ending with what to do. They write nothing to any service."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice

from bot.collect.sources import actions_source, github_api, jenkins_source, sources_of
from bot.executors.choose import executor_for
from bot.executors.jenkins import JenkinsExecutor
from bot.history.notes import LAST_COLLECTION
from bot.history.store import open_history
from bot.onboarding.checks import Check, CheckStatus
from bot.onboarding.ci_files.calls import FindRefusal
from bot.onboarding.ci_files.examine import check_ci_files
from bot.onboarding.ci_files.mode import switch_of
from bot.onboarding.ci_files.reading import read_ci_files
from bot.policy.pulls.obstacles import BRANCH_FOLDER, BRANCH_IN_THE_WAY, PULLS_ARE_OFF
from bot.quarantine.entries import load_list
from bot.settings.files import project_root
from bot.settings.load import Settings, load_settings
from collectors.errors import UserError
from collectors.masking.text import mask
from collectors.records import holds_tests
from collectors.sources.actions.api import GitHubApi
from collectors.sources.http import Gone, expected_shape
from collectors.sources.source import CiRun, CiSource, Download

MAX_SAMPLED_RUNS = 10
MAX_SAMPLED_DOWNLOADS = 30
MAX_SAMPLED_DOWNLOADS_OF_A_RUN = 10
MIN_QUOTA = 100  # requests; fewer get a warning
_PERMISSIONS_TO_WRITE = ("contents", "issues", "pull_requests")


def examine(
    find_refusal: FindRefusal, github: str | None = None, jenkins: Sequence[str] = (), *, offline: bool = False
) -> Iterator[Check]:
    """Makes each check in turn. `github` and `jenkins` are the sources that the command line names, if any."""
    try:
        settings = load_settings()
    except UserError as error:
        yield Check("settings", CheckStatus.FAILED, str(error))
        return
    yield _check_settings(settings)
    yield from _guarded("CI files", check_ci_files(project_root(), settings, find_refusal))
    yield from _guarded("quarantine list", _check_quarantine_list(settings))
    if offline:
        return
    yield from _guarded("history", _check_history(github or settings.github_repository))  # it may be on a server
    yield from _guarded("sources", _check_sources(settings, github, jenkins))
    yield from _guarded("trials", _check_trials(settings))


def _guarded(name: str, checks: Iterator[Check]) -> Iterator[Check]:
    """Runs a generator of checks. An error ends it with one failed check, so that the later ones are still made."""
    try:
        yield from checks
    except (UserError, OSError) as error:
        yield Check(name, CheckStatus.FAILED, mask(str(error)))


def _check_settings(settings: Settings) -> Check:
    if settings.repository == "OWNER/NAME":
        return Check("settings", CheckStatus.FAILED, "`repository` is still the sample. Write your own there")
    return Check("settings", CheckStatus.OK, "valid")


def _check_history(repository: str | None) -> Iterator[Check]:
    with open_history() as history:
        if repository and history.repository():
            history.claim(repository)  # refuses another's, and changes nothing
        last = LAST_COLLECTION.read(history)
    if not last:
        yield Check("history", CheckStatus.OK, "not collected yet")
    elif last["ok"]:
        yield Check("history", CheckStatus.OK, f"last collected at {last['time'][:16]} UTC")
    else:
        advice = "Once that is mended, run `flakewarden collect`"
        yield Check("history", CheckStatus.WARNING, f"the last collection failed: {last['errors'][0]}. {advice}")


def _check_quarantine_list(settings: Settings) -> Iterator[Check]:
    if entries := load_list(settings, project_root()):
        yield Check("quarantine list", CheckStatus.OK, f"entries: {len(entries)}")


def _check_sources(settings: Settings, github: str | None, jenkins: Sequence[str]) -> Iterator[Check]:
    repository, job_urls = sources_of(settings, github, jenkins)
    if repository:
        yield from _guarded("GitHub", _check_github(settings, repository))
    for url in job_urls:
        yield from _guarded("Jenkins", _check_jenkins(settings, url, jenkins, repository))


def _check_github(settings: Settings, repository: str) -> Iterator[Check]:
    source = actions_source(settings, repository)
    with closing(source.api) as api:
        if not api.access.token():
            raise UserError(f"no credentials, and GitHub gives logs to no one without them. {api.advice}")
        yield from _check_recent_logs("GitHub", source, settings.collect.days)
        if not _only_watches(settings):
            yield _check_write_access(api)
        yield _check_pull_requests(api)
        if api.remaining is not None:
            yield _check_quota(api.remaining)


def _only_watches(settings: Settings) -> bool:
    """Whether the CI files run the bot, and none of them lets it write. A token that only reads is right for that."""
    files, _ = read_ci_files(project_root(), settings)
    switches = [switch for file in files if (switch := switch_of(file))]
    return bool(switches) and not any(switch.is_on or switch.is_uncertain for switch in switches)


def _check_quota(remaining: int) -> Check:
    left = f"requests left this hour: {remaining}"
    if remaining >= MIN_QUOTA:
        return Check("GitHub quota", CheckStatus.OK, left)
    return Check("GitHub quota", CheckStatus.WARNING, f"{left}. Wait an hour, or give the bot a token of its own")


def _check_write_access(api: GitHubApi) -> Check:
    """Says whether `act --apply` could write. GitHub tells an App its permissions, but not a token its scopes."""
    name = "GitHub writing"
    app_permissions = api.access.permissions()
    if app_permissions is not None:
        missing = [permission for permission in _PERMISSIONS_TO_WRITE if app_permissions.get(permission) != "write"]
        if missing:
            return Check(name, CheckStatus.WARNING, f"for `act --apply`, let the App write: {', '.join(missing)}")
        return Check(name, CheckStatus.OK, "the App may write contents, issues and pull requests")
    with expected_shape(api.path):
        repository = api.optional_json(api.path) or {}
        may_push = repository.get("permissions", {}).get("push")
    if may_push:
        return Check(name, CheckStatus.OK, "the token's owner may push; the token's own scopes cannot be seen")
    advice = "To watch, it need not. Before --apply, let it write contents, issues and pull requests"
    return Check(name, CheckStatus.WARNING, f"GitHub does not confirm that this token may write. {advice}")


def _check_pull_requests(api: GitHubApi) -> Check:
    name = "GitHub pull requests"
    with expected_shape(api.path):
        repository = api.optional_json(api.path) or {}
        if repository.get("has_pull_requests") is False:
            return Check(name, CheckStatus.WARNING, f"the bot can open none. {PULLS_ARE_OFF} Turn them on there")
    try:
        branch = api.optional_json(f"{api.path}/git/ref/heads/{BRANCH_FOLDER}")
    except UserError as error:  # a token that reads only Actions is enough to collect
        advice = "Before --apply, let the token read contents"
        return Check(name, CheckStatus.WARNING, f"the branches could not be read: {mask(str(error))}. {advice}")
    if branch:
        return Check(name, CheckStatus.WARNING, f"the bot can open none. {BRANCH_IN_THE_WAY}")
    return Check(name, CheckStatus.OK, "they are turned on, and no branch is in the way of the bot's")


def _check_jenkins(settings: Settings, url: str, named_jobs: Sequence[str], repository: str | None) -> Iterator[Check]:
    source = jenkins_source(settings, url, named_jobs, repository)
    with closing(source.client):
        yield from _check_recent_logs("Jenkins", source, settings.collect.days)


def _check_recent_logs(service: str, source: CiSource, days: int) -> Iterator[Check]:
    listed = source.runs(datetime.now(UTC) - timedelta(days=days))
    finished = (run for run in listed if run.finished)
    runs = list(islice(finished, MAX_SAMPLED_RUNS))
    yield Check(service, CheckStatus.OK, f"{source.name} answers")

    name = f"{service} logs"
    if not runs:
        advice = "check collect.workflows and collect.branches, or raise collect.days"
        yield Check(name, CheckStatus.FAILED, f"no run has ended in the last {days} days: {advice}")
        return
    yield _look_for_tests(name, islice(_downloads_to_sample(source, runs), MAX_SAMPLED_DOWNLOADS))
    for warning in dict.fromkeys(source.warnings):  # each only once
        yield Check(name, CheckStatus.WARNING, warning)


def _downloads_to_sample(source: CiSource, runs: list[CiRun]) -> Iterator[Download]:
    # A large run has hundreds of jobs, so start with those that are likely to run tests.
    for run in runs:
        downloads = sorted(source.downloads(run), key=_is_named_for_tests, reverse=True)
        yield from downloads[:MAX_SAMPLED_DOWNLOADS_OF_A_RUN]


def _is_named_for_tests(download: Download) -> bool:
    return download.job is not None and "test" in download.job.name.lower()


def _look_for_tests(name: str, downloads: Iterable[Download]) -> Check:
    """Fetches logs until one holds tests. None is stored."""
    read = 0
    lost = 0
    for download in downloads:
        for fetched in download.settle(download.fetch()):
            if any(holds_tests(file) for file in fetched.files):
                job = fetched.job
                return Check(name, CheckStatus.OK, f"job {job.name} holds tests, for platform {job.platform}")
            if fetched.gap:
                lost += 1
            else:
                read += 1
    advice = "Print test results in the log, or upload JUnit XML. To try one job: flakewarden parse JOB_URL"
    return Check(name, CheckStatus.FAILED, f"no tests in recent logs (read: {read}, lost: {lost}). {advice}")


def _check_trials(settings: Settings) -> Iterator[Check]:
    executor = executor_for(settings)
    if isinstance(executor, JenkinsExecutor):
        executor.check()
        yield Check("trials", CheckStatus.OK, "the Jenkins job has its parameters")
    elif executor and settings.github_repository:
        yield _check_trial_workflow(settings, settings.github_repository)
    elif any(platform.runner for platform in settings.platforms.values()):
        advice = 'platforms name runners: set trials.executor to "github" or "jenkins"'
        yield Check("trials", CheckStatus.WARNING, advice)


def _check_trial_workflow(settings: Settings, repository: str) -> Check:
    workflow = settings.trials.workflow
    with closing(github_api(settings, repository)) as api, expected_shape(workflow):
        try:
            state = api.json(f"{api.path}/actions/workflows/{workflow}")["state"]
        except Gone:
            return Check("trials", CheckStatus.FAILED, f"merge .github/workflows/{workflow} into the default branch")
        app_permissions = api.access.permissions()
        if app_permissions is not None and app_permissions.get("actions") != "write":
            return Check("trials", CheckStatus.FAILED, "give the App the permission Actions: write")
    if state != "active":
        return Check("trials", CheckStatus.FAILED, f"{workflow} is {state}: enable it on the repository's Actions page")
    return Check("trials", CheckStatus.OK, f"{workflow} is active")
