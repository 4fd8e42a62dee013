"""What a run and its jobs mean: whose code was tested, and which jobs really ran."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any

from collectors.records import EVERY_PLATFORM, Job
from collectors.sources.source import CiRun

SOURCE = "github"
TRIAL_TITLE = "flakewarden trial"
PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target", "pull_request_review", "pull_request_review_comment")
_TEST_THEIR_HEAD = ("push", "schedule", "merge_group")
# GitHub files these under the default branch. But as a rule they check it out, and then fetch a pull request's code,
# build or test results.
_OFTEN_TEST_STRANGERS = ("issue_comment", "workflow_run", "repository_dispatch")


def moment(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def workflow_file(facts: dict[str, Any]) -> str:
    return str(facts.get("path", "")).partition("@")[0].rpartition("/")[2]


def workflow_name(facts: dict[str, Any]) -> str:
    return str(facts.get("name") or workflow_file(facts))


def is_ours(facts: dict[str, Any]) -> bool:
    by_title = str(facts.get("display_title", "")).startswith(TRIAL_TITLE) and not _is_titled_by_a_person(facts)
    return by_title or fnmatchcase(workflow_file(facts), "flakewarden[-.]*")


def _is_titled_by_a_person(facts: dict[str, Any]) -> bool:
    return facts.get("event") in ("push", *PULL_REQUEST_EVENTS)  # the commit's or the pull request's title


def is_pull_request(facts: dict[str, Any]) -> bool:
    return facts.get("event") in PULL_REQUEST_EVENTS


def describe_run(facts: dict[str, Any], repository: str, default_branch: str | None) -> CiRun:
    head_repository, branch, proposed = facts["head_repository"], facts.get("head_branch"), is_pull_request(facts)
    if head_repository:
        fork = head_repository.lower() != (facts["repository"] or repository).lower()
    else:  # a fork that has been deleted
        fork = proposed and not facts["pull_requests"]
    # A push lists the open pull requests from its branch, which says nothing of the default branch's runs.
    on_side_branch = facts.get("event") == "push" and branch not in (default_branch, "main", "master")
    pr = next(iter(facts["pull_requests"]), None) if proposed or on_side_branch else None
    if fork or (proposed and pr is None):  # a fork's `main` is not ours
        branch = f"{(head_repository or '').partition('/')[0]}:{branch}"
    job = Job(
        run=str(facts["id"]),
        time=moment(facts.get("run_started_at") or facts["created_at"]),
        attempt=int(facts.get("run_attempt", 1)),
        platform=EVERY_PLATFORM,
        name=EVERY_PLATFORM,
        branch=branch,
        commit=facts.get("head_sha"),
        pr=pr,
        head=facts.get("head_sha") if proposed or pr else None,
        fork=fork,
        url=facts.get("html_url"),
        source=SOURCE,
    )
    return CiRun(job, facts.get("status", "completed") == "completed", facts, moment(facts["created_at"]))


def with_tested_code(job: Job, event: str, merges: Sequence[tuple[str, ...]], checked_out: str | None) -> Job:
    """`merges` are the log's (merge, head) lines, and `checked_out` is the commit that the log's reader found."""
    is_head = bool(checked_out and job.commit and job.commit.startswith(checked_out))
    if event in PULL_REQUEST_EVENTS:
        merge = next((merge for merge, head in merges if head == job.head), None)
        if merge:
            return replace(job, commit=checked_out if checked_out and checked_out.startswith(merge) else merge)
        if is_head:
            return job
        return replace(job, edit=f"merge-{job.run}")  # with a base that only this run's attempts are sure to share
    if event in _TEST_THEIR_HEAD or is_head or not (checked_out or event in _OFTEN_TEST_STRANGERS):
        return job
    return replace(job, commit=None, fork=True)  # it chose what to check out, which may be anyone's code


def may_be_a_strangers(event: str, trusted_events: Sequence[str], fetched_a_pull_request: bool) -> bool:
    """Whatever commit its checkout step logged."""
    if event in (*PULL_REQUEST_EVENTS, *_TEST_THEIR_HEAD):
        return False
    return fetched_a_pull_request or (event in _OFTEN_TEST_STRANGERS and event not in trusted_events)


def executions(attempts: Iterable[Iterable[dict[str, Any]]]) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """Each job that ran, once, with its attempt and a name that is its own within that attempt.

    A partial rerun lists the jobs that it left alone again, under new ids but with their old times.
    """
    earlier: set[tuple[Any, ...]] = set()
    for attempt, listed in enumerate(attempts, 1):
        jobs = sorted({job["id"]: job for job in listed}.values(), key=lambda job: int(job["id"]))
        names: Counter[str] = Counter()
        for job in jobs:
            names[name := str(job["name"])] += 1
            if _ran(job) and execution_of(job) not in earlier:
                yield attempt, name if names[name] == 1 else f"{name} #{names[name]}", job
        earlier.update(execution_of(job) for job in jobs if job.get("started_at"))


def is_still_ending(job: dict[str, Any], now: datetime) -> bool:
    """A run can be listed as over before its last job is. One that stays so for a day never will be."""
    return job.get("status") == "in_progress" and now - moment(job["started_at"]) < timedelta(days=1)


def execution_of(job: dict[str, Any]) -> tuple[Any, ...]:
    return job["name"], job.get("started_at"), job.get("completed_at")


def _ran(job: dict[str, Any]) -> bool:
    never_started = job.get("conclusion") == "cancelled" and job.get("steps") == [] and not job.get("runner_name")
    return job.get("conclusion") not in (None, "skipped", "action_required") and not never_started
