"""Where a page can send its reader for a commit or a log."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from bot.history.store import History
from bot.report.filters import web_address
from bot.settings.load import Settings
from bot.support.remotes import repository_on
from bot.verdicts.assessment import Assessment
from collectors.records import Job, JobKey

_PUBLIC_GITHUB = "https://github.com"
_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_ISSUE_NUMBER = re.compile(r"#[0-9]{1,9}")
_REPOSITORY = re.compile(r"[\w.-]+/[\w.-]+")
_ACTIONS_RUN = re.compile(r"(?P<server>https?://[^/]+)/(?P<repository>[\w.-]+/[\w.-]+)/actions/runs/\d")


@dataclass(frozen=True, kw_only=True)
class Links:
    """Each method returns an address that is safe to link, or None."""

    repository_url: str | None = None
    local_logs: Mapping[JobKey, str] = field(default_factory=dict)  # from the report's folder

    def commit(self, job: Job) -> str | None:
        if self.repository_url and _is_hash(job.commit):
            return f"{self.repository_url}/commit/{job.commit}"
        return None

    def comparison(self, earlier: Job, later: Job) -> str | None:
        """Return the page that lists the commits between two jobs."""
        if self.commit(earlier) and self.commit(later) and earlier.commit != later.commit:
            return f"{self.repository_url}/compare/{earlier.commit}...{later.commit}"
        return None

    def pull_request(self, job: Job) -> str | None:
        if self.repository_url and job.pr is not None:
            return f"{self.repository_url}/pull/{job.pr}"
        return None

    def issue(self, reference: str) -> str | None:
        """`reference` is an address, or a number in the project's own repository, as in `#12`."""
        if self.repository_url and _ISSUE_NUMBER.fullmatch(reference):
            return f"{self.repository_url}/issues/{reference.removeprefix('#')}"
        return web_address(reference)

    def log(self, job: Job, root: str) -> str | None:
        """`root` is the way from the page up to the report's folder."""
        if job.url:
            return web_address(job.url)
        if job.key in self.local_logs:
            return root + self.local_logs[job.key]
        return None


def find_repository_url(assessment: Assessment, history: History, settings: Settings, root: Path) -> str | None:
    """Return the project's address on GitHub, from the settings, the history, its jobs' links or the git remote."""
    run = _newest_actions_run(assessment)
    server = run["server"] if run else _configured_server()
    repository = settings.github_repository or history.repository()
    if not repository and run:
        repository = run["repository"]
    if not repository:
        repository = repository_on(urlsplit(server).netloc, root)
    if repository and _REPOSITORY.fullmatch(repository):
        return web_address(f"{server}/{repository}")
    return None


def _newest_actions_run(assessment: Assessment) -> re.Match[str] | None:
    for summary in reversed(assessment.jobs):
        run = _ACTIONS_RUN.match(web_address(summary.job.url) or "")
        if run and not summary.job.fork:
            return run
    return None


def _configured_server() -> str:
    """Return the GitHub whose API is at `GITHUB_API_URL`: `https://HOST/api/v3`, or `https://api.HOST`."""
    api_url = web_address(os.environ.get("GITHUB_API_URL"))
    if api_url is None:
        return _PUBLIC_GITHUB
    api = urlsplit(api_url)
    return f"{api.scheme}://{api.netloc.removeprefix('api.')}"


def _is_hash(commit: str | None) -> bool:
    return commit is not None and _COMMIT.fullmatch(commit) is not None
