"""Turns a trial's outcome into the records that the history keeps."""

import os
import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from bot.fix.tolerances.decide.jumps import with_jumps_marked
from bot.settings.files import project_root
from bot.support.git import GitError, git
from bot.trials.model import TrialOutcome, TrialRun
from bot.trials.project import Project
from collectors.records import Job, Origin, Outcome, ParsedFile, Result
from collectors.test_ids import file_of, has_path

if TYPE_CHECKING:  # SQLAlchemy takes long to import, and a trial that is not stored needs none of it
    from bot.history.store import History

_MAX_EXCERPTS = 20  # for each test: later failures keep only their signature and seed


def report_of(outcome: TrialOutcome) -> ParsedFile:
    """Returns the outcome as if it were read from a log. An invalid trial says nothing, nor does a set-aside test."""
    if outcome.invalid:
        return ParsedFile()
    set_aside = outcome.unsettled
    results = []
    skipped = []
    for test, runs in outcome.by_test().items():
        counted = [run for run in runs if run.conclusive]
        if counted:
            results.append(_result(test, counted))
        elif runs and test not in set_aside:
            skipped.append(test)
    return ParsedFile(skipped=tuple(skipped), results=tuple(results), seconds=outcome.seconds, name="trial")


def _result(test: str, runs: Sequence[TrialRun]) -> Result:
    failures = [run.failure for run in with_jumps_marked(runs) if run.failure]
    shortened = [replace(failure, excerpt="") for failure in failures[_MAX_EXCERPTS:]]
    return Result(
        test=test,
        outcome=Outcome.FAILED if runs[-1].failed else Outcome.PASSED,
        failures=(*failures[:_MAX_EXCERPTS], *shortened),
        passes=len(runs) - len(failures),
        seconds=sum(run.seconds for run in runs) / len(runs),
    )


def store_outcome(
    history: "History", outcome: TrialOutcome, project: Project, platform: str, code: tuple[str | None, str]
) -> None:
    """Adds a trial as one job, unless it says nothing. Give as `code` what `code_of` said before the trial began."""
    parsed = report_of(outcome)
    if not parsed.results and not parsed.skipped:
        return
    commit, edit = code
    unique_id = uuid.uuid4().hex
    job = Job(
        run=f"{Origin.LOCAL}-{unique_id}",
        time=datetime.now(UTC),
        platform=platform,
        name="trial",
        branch=_branch(project),
        commit=commit,
        edit=edit,
        origin=Origin.LOCAL,
        seconds=outcome.seconds,
    )
    results = tuple(replace(result, test=_from_root(result.test, project)) for result in parsed.results)
    skipped = tuple(_from_root(test, project) for test in parsed.skipped)
    history.add(job, [replace(parsed, results=results, skipped=skipped, digest=unique_id)])


def _branch(project: Project) -> str | None:
    try:
        return git(project.folder, "branch", "--show-current") or None
    except GitError:
        return None


def _from_root(test: str, project: Project) -> str:
    """Spells a test's path from the project's root, so that it has one id whichever folder the trial ran in."""
    file = file_of(test)
    if file == test or not has_path(test):  # a whole command, or another program's test
        return test
    return os.path.relpath(project.folder / file, project_root(project.folder)) + test.removeprefix(file)
