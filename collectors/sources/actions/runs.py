"""What GitHub's facts about a run mean: whose run it is, and of which branch and pull request."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from collectors.records import EVERY_PLATFORM, Job
from collectors.sources.actions.replies import RunFacts
from collectors.sources.source import CiRun

SOURCE = "github"
TRIAL_TITLE = "flakewarden trial"
PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target", "pull_request_review", "pull_request_review_comment")
USUAL_DEFAULT_BRANCHES = ("main", "master")


@dataclass(frozen=True, kw_only=True)
class ActionsRun(CiRun):
    facts: RunFacts


def parse_timestamp(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def workflow_path(run: Mapping[str, object]) -> str:
    """Gives `.github/workflows/ci.yml` for a run whose path is `.github/workflows/ci.yml@main`."""
    return str(run.get("path", "")).partition("@")[0]


def workflow_file(run: Mapping[str, object]) -> str:
    return workflow_path(run).rpartition("/")[2]


def is_pull_request(facts: RunFacts) -> bool:
    return facts.get("event") in PULL_REQUEST_EVENTS


def is_ours(facts: RunFacts) -> bool:
    """Whether a run is of one of flakewarden's own workflows, or a trial. Those are never read as CI."""
    if fnmatchcase(workflow_file(facts), "flakewarden[-.]*"):
        return True
    if facts.get("event") in ("push", *PULL_REQUEST_EVENTS):  # its title is a commit's or a pull request's
        return False
    return str(facts.get("display_title", "")).startswith(TRIAL_TITLE)


def describe_run(facts: RunFacts, repository: str, default_branch: str | None) -> ActionsRun:
    fork = _is_from_a_fork(facts, repository)
    pr = _pull_request_number(facts, default_branch)
    branch = facts.get("head_branch")
    if fork or (is_pull_request(facts) and pr is None):  # a fork's `main` is not ours
        owner = (facts["head_repository"] or "").partition("/")[0]
        branch = f"{owner}:{branch}"
    commit = facts.get("head_sha")
    job = Job(
        run=str(facts["id"]),
        time=parse_timestamp(facts.get("run_started_at") or facts["created_at"]),
        attempt=int(facts.get("run_attempt", 1)),
        platform=EVERY_PLATFORM,
        name=EVERY_PLATFORM,
        branch=branch,
        commit=commit,
        pr=pr,
        head=commit if is_pull_request(facts) or pr else None,
        fork=fork,
        url=facts.get("html_url"),
        source=SOURCE,
    )
    finished = facts.get("status", "completed") == "completed"
    return ActionsRun(job=job, finished=finished, created=parse_timestamp(facts["created_at"]), facts=facts)


def _is_from_a_fork(facts: RunFacts, repository: str) -> bool:
    if head_repository := facts["head_repository"]:
        return head_repository.lower() != (facts["repository"] or repository).lower()
    # A fork that has been deleted has no name. The run of a fork lists no pull request.
    return is_pull_request(facts) and not facts["pull_requests"]


def _pull_request_number(facts: RunFacts, default_branch: str | None) -> int | None:
    if not facts["pull_requests"]:
        return None
    if is_pull_request(facts):
        return facts["pull_requests"][0]
    # A push lists the open pull requests from its branch, which says nothing of the default branch's runs.
    on_side_branch = facts.get("head_branch") not in (default_branch, *USUAL_DEFAULT_BRANCHES)
    if facts.get("event") == "push" and on_side_branch:
        return facts["pull_requests"][0]
    return None
