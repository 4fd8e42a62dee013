"""Checks that the workflow's own token may do what each job does with it."""

from collections.abc import Iterator

from bot.onboarding.checks import Check
from bot.onboarding.ci_files.calls import calls_in
from bot.onboarding.ci_files.located_yaml import Table, table_at, text_at
from bot.onboarding.ci_files.mode import CYCLE_WRITES, switch_of
from bot.onboarding.ci_files.reading import CiFile, WorkflowJob
from bot.settings.load import Settings

_BOT_READS = ("actions", "contents", "issues", "pull-requests")
_READS = {("history", "restore"): ("actions",), ("collect",): ("actions",), ("run",): _BOT_READS, ("act",): _BOT_READS}


def check_permissions(file: CiFile, settings: Settings) -> Iterator[Check]:
    if findings := list(_check_writing(file, settings)):  # to write is to read too, so that comes first
        yield from findings
    elif file.is_from_init:  # a file of the owner's may well make do with less
        for job in file.jobs:
            yield from _check_reading(file, job)


def _check_writing(file: CiFile, settings: Settings) -> Iterator[Check]:
    switch = switch_of(file)
    if switch is None or not switch.is_on or switch.job is None or not _uses_workflows_token(switch.step):
        return
    permissions = file.permissions_of(switch.job)
    if permissions in (None, "write-all"):
        return
    missing = [name for name in switch.writes if table_at(permissions).get(name) != "write"]
    starts_jobs = settings.trials.executor == "github" or settings.policy.rerun_failed_jobs
    if switch.writes == CYCLE_WRITES and not starts_jobs:
        missing = [name for name in missing if name != "actions"]
    if missing:
        unless = "Unless the bot has a token of its own, add" if "||" in _token_of(switch.step) else "Add"
        lines = ", ".join(f"`{name}: write`" for name in missing)
        yield file.warning(f"the job {switch.job.name} applies, but may not write. {unless} {lines} to its permissions")


def _check_reading(file: CiFile, job: WorkflowJob) -> Iterator[Check]:
    permissions = file.permissions_of(job)
    if not isinstance(permissions, dict):  # only a table takes away what it does not name
        return
    missing = [name for name in sorted(_reads_of(file, job)) if permissions.get(name) not in ("read", "write")]
    if missing:
        lines = ", ".join(f"`{name}: read`" for name in missing)
        yield file.warning(f"the job {job.name} may not read all that it needs. Add {lines} to its permissions")


def _reads_of(file: CiFile, job: WorkflowJob) -> set[str]:
    reads = set()
    for inputs in job.checkouts:
        if "token" not in inputs and "ssh-key" not in inputs:
            reads.add("contents")
    for call in calls_in(file):
        if call.job != job or not _uses_workflows_token(call.step):
            continue
        for command, needed in _READS.items():
            if tuple(call.arguments[: len(command)]) == command:
                reads.update(needed)
    return reads


def _token_of(step: Table | None) -> str:
    return text_at(table_at(step, "env"), "GITHUB_TOKEN")


def _uses_workflows_token(step: Table | None) -> bool:
    token = _token_of(step)
    return "github.token" in token or "secrets.GITHUB_TOKEN" in token
