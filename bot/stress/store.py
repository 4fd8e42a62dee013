"""A trial's outcome, as the history keeps it."""

import os
import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from bot.settings.load import project_root
from bot.support.git import GitError, git
from bot.tolerances.decide.jumps import with_jumps_marked
from bot.trials.model import TrialOutcome, TrialRun
from bot.trials.project import Project
from collectors.records import Job, Origin, Outcome, ParsedFile, Result

if TYPE_CHECKING:
    from bot.history.store import History

_EXCERPTS = 20  # for each test: later failures keep only their signature and seed


def report_of(outcome: TrialOutcome) -> ParsedFile:
    """A Result for each test that really ran. A void trial says nothing."""
    if outcome.void:
        return ParsedFile()
    results, skipped = [], []
    for test, runs in outcome.by_test().items():
        if real := [run for run in runs if run.passed or run.failed]:
            results.append(_result(test, real))
        elif runs and test not in outcome.unsettled:
            skipped.append(test)
    return ParsedFile(skipped=tuple(skipped), results=tuple(results), seconds=outcome.seconds, name="trial")


def _result(test: str, runs: Sequence[TrialRun]) -> Result:
    failures = [run.failure for run in with_jumps_marked(runs) if run.failure]
    return Result(
        test,
        Outcome.FAILED if runs[-1].failed else Outcome.PASSED,
        (*failures[:_EXCERPTS], *(replace(failure, excerpt="") for failure in failures[_EXCERPTS:])),
        passes=len(runs) - len(failures),
        seconds=sum(run.seconds for run in runs) / len(runs),
    )


def store_outcome(
    history: "History", outcome: TrialOutcome, project: Project, platform: str, code: tuple[str | None, str]
) -> None:
    """Adds it as one job, unless it says nothing. Give as `code` what `code_of` said before the trial began."""
    report = report_of(outcome)
    if not report.results and not report.skipped:
        return
    commit, edit = code
    name = uuid.uuid4().hex
    job = Job(
        run=f"{Origin.LOCAL}-{name}",
        time=datetime.now(UTC),
        platform=platform,
        name="trial",
        branch=_branch(project),
        commit=commit,
        edit=edit,
        origin=Origin.LOCAL,
        seconds=outcome.seconds,
    )
    results = tuple(replace(result, test=_from_root(result.test, project)) for result in report.results)
    skipped = tuple(_from_root(test, project) for test in report.skipped)
    history.add(job, [replace(report, results=results, skipped=skipped, digest=name)])


def _branch(project: Project) -> str | None:
    try:
        return git(project.folder, "branch", "--show-current") or None
    except GitError:
        return None


def _from_root(test: str, project: Project) -> str:
    """One spelling, whichever folder the trial ran in."""
    file, separator, rest = test.partition("::")
    if not separator or not file.endswith(".py"):
        return test
    return os.path.relpath(project.folder / file, project_root(project.folder)) + separator + rest
