"""Which code an Actions job tested, and whether it can have been a stranger's.

GitHub files a run under one commit, but a workflow can check out any other. So the event and the log decide.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from collectors.records import Job
from collectors.sources.actions.runs import PULL_REQUEST_EVENTS

_EVENTS_THAT_TEST_THEIR_HEAD = ("push", "schedule", "merge_group")
# GitHub files these under the default branch. But as a rule they check it out, and then fetch a pull request's code,
# build or test results.
_EVENTS_THAT_OFTEN_TEST_STRANGERS = ("issue_comment", "workflow_run", "repository_dispatch")


@dataclass(frozen=True, kw_only=True)
class LoggedCheckout:
    """What a job's log says of its code. The defaults stand for a log that has not been read."""

    commit: str | None = None  # what the checkout step printed, perhaps shortened
    merges: Sequence[tuple[str, ...]] = ()  # the merge commit and the head, of each "Merge ... into ..." line
    fetched_a_pull_request: bool = False


def with_tested_code(job: Job, event: str, checkout: LoggedCheckout, trusted_events: Sequence[str]) -> Job:
    """Corrects the commit and the trust that a job has from its run."""
    if event in PULL_REQUEST_EVENTS:
        return _with_merge(job, checkout)
    if event in _EVENTS_THAT_TEST_THEIR_HEAD:
        return job
    if _may_test_a_stranger(job, event, checkout, trusted_events):
        return replace(job, commit=None, fork=True)
    return job


def _with_merge(job: Job, checkout: LoggedCheckout) -> Job:
    """A pull request's job tests a merge with the base branch, unless it checks out the head itself."""
    for merge, head in checkout.merges:
        if head == job.head:
            if checkout.commit and checkout.commit.startswith(merge):  # the same commit, in more digits
                return replace(job, commit=checkout.commit)
            return replace(job, commit=merge)
    if _checked_out_own_commit(job, checkout):
        return job
    return replace(job, edit=f"merge-{job.run}")  # with a base that only this run's attempts are sure to share


def _may_test_a_stranger(job: Job, event: str, checkout: LoggedCheckout, trusted_events: Sequence[str]) -> bool:
    if checkout.fetched_a_pull_request:  # whatever commit its checkout step logged
        return True
    if event in _EVENTS_THAT_OFTEN_TEST_STRANGERS:  # the settings must vouch for it, and the log must bear them out
        return event not in trusted_events or not _checked_out_own_commit(job, checkout)
    if not checkout.commit:
        return False
    return not _checked_out_own_commit(job, checkout)  # it chose what to check out, which may be anyone's code


def _checked_out_own_commit(job: Job, checkout: LoggedCheckout) -> bool:
    if not checkout.commit or not job.commit:
        return False
    return job.commit.startswith(checkout.commit)
