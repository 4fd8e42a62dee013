"""Checks that GitHub would accept each job, and that its clone has the commits that its scripts name."""

import re
from collections.abc import Iterator

from bot.onboarding.checks import Check
from bot.onboarding.ci_files.located_yaml import Table, table_at, text_at, texts_in
from bot.onboarding.ci_files.reading import CiFile, WorkflowJob

_ORDERING_KEYS = ("parallel", "wait", "wait-all", "cancel")  # a step with one of these runs nothing itself
_PARENT_COMMIT = re.compile(r"\bHEAD(?:\^(?!\{)|~)")
_FETCHING = re.compile(r"\bgit\b.*\b(?:fetch|clone|pull)\b")


def check_steps(file: CiFile) -> Iterator[Check]:
    for job in file.jobs:
        for fault in _faults_of_job(job, file):
            yield file.failure(f"GitHub would refuse the whole file: {fault}")
        yield from _check_clone(file, job)
    if "pull_request_target" in file.events and file.job_that_runs("flakewarden stress --changed HEAD^"):
        fault = "on `pull_request_target` it tests the base, or else runs a fork's code beside your secrets"
        yield file.failure(f"{fault}. Use `pull_request`")


def _faults_of_job(job: WorkflowJob, file: CiFile) -> Iterator[str]:
    for needed in texts_in(job.table.get("needs")):
        if needed not in table_at(file.workflow, "jobs"):
            yield f"the job {job.name} needs {needed}, and there is no such job. Put it back, or correct `needs`"
    if "uses" in job.table:  # it calls another workflow
        return
    if not job.table.get("runs-on"):
        yield f"the job {job.name} has no `runs-on`. Name its runner"
    steps = job.table.get("steps")
    if not steps or not isinstance(steps, list):
        yield f"the job {job.name} has no list of steps. Put them back, or delete the job"
        return
    for number, step in enumerate(steps, start=1):
        if fault := _fault_of_step(table_at(step)):
            keys = texts_in(step)
            place = f"the step at line {keys[0].line}" if keys else f"step {number} of the job {job.name}"
            yield f"{place} {fault}"


def _fault_of_step(step: Table) -> str | None:
    if any(key in step for key in _ORDERING_KEYS):
        return None
    if "run" in step and "uses" in step:
        return "has both `run` and `uses`. Make two steps of it"
    if not text_at(step, "run").strip() and not text_at(step, "uses"):
        return "has nothing under `run` or `uses`. Fill one in, or delete the step"
    if "run" in step and "with" in step:
        return "has `with`, which is only for `uses`. Give the script its values under `env`"
    return None


def _check_clone(file: CiFile, job: WorkflowJob) -> Iterator[Check]:
    scripts = "\n".join(text_at(step, "run") for step in job.steps)
    if not job.checkouts or _FETCHING.search(scripts):  # the owner gets the commits in another way
        return
    depth = text_at(job.checkouts[-1], "fetch-depth") or "1"
    is_shallow = depth.isdigit() and depth != "0"
    if is_shallow and "--contains HEAD" in scripts:
        fault = f"the clone of the job {job.name} lacks the branches to look for its commit in"
        yield file.failure(f"{fault}. Give its checkout `fetch-depth: 0`")
    elif _PARENT_COMMIT.search(scripts) and all(_has_one_commit(inputs) for inputs in job.checkouts):
        fault = f"the clone of the job {job.name} lacks the base to compare with"
        yield file.failure(f"{fault}. Give its checkout `fetch-depth: 2`")


def _has_one_commit(inputs: Table) -> bool:
    return text_at(inputs, "fetch-depth") in ("", "1")
