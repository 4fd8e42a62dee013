"""Adds a trial's evidence to what earlier trials left in the history, and says what follows from the sum."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bot.history.notes import SKIP_TRIALS, SkipTrialNote, TriedSource, skip_trial_key, write_skip_trial
from bot.history.store import History
from bot.settings.verdicts import ReleaseSettings
from bot.skips.edit.removal import Remover
from bot.skips.model import Skip
from bot.skips.project import SkipProject
from bot.skips.test_index import LIST_IDIOMS, SourceTestIndex
from bot.skips.trial.progress import SkipDecision, SkipEvidence, add_up, decide, runs_needed
from bot.skips.trial.run import try_skips
from bot.skips.trial.sources import SourceOfTests
from bot.trials.model import Trial
from bot.trials.spread import what_is_ruled_out
from collectors.errors import UserError
from collectors.test_ids import file_of, function_name, has_path


@dataclass(frozen=True)
class SkipTrialResult:
    """Where one skip stands after all its trials so far."""

    skip: Skip
    evidence: SkipEvidence
    release: ReleaseSettings

    @property
    def decision(self) -> SkipDecision:
        return decide(self.skip, self.evidence, self.release)

    @property
    def explanation(self) -> str:
        evidence = self.evidence
        if evidence.problem:
            return evidence.problem
        if not evidence.failure:
            return self._counts(evidence)
        partial = evidence.partial
        if partial is None or not partial.is_clean:
            return evidence.failure
        return f"{evidence.failure}; for {', '.join(partial.parts)} alone, {self._counts(partial)}"

    def _counts(self, evidence: SkipEvidence) -> str:
        tests = "its 1 test" if len(evidence.tests) == 1 else f"each of its {len(evidence.tests):,} tests"
        needed = runs_needed(self.skip, evidence, self.release)
        passes = evidence.passes
        processes = evidence.processes
        if passes >= needed:
            ruled_out = what_is_ruled_out(passes, processes)
            sentence = f"{tests} passed {passes:,} runs in {processes} processes, which {ruled_out}"
        else:
            sentence = f"{tests} passed {passes:,} of the {needed:,} runs needed, in {processes} processes"
        if evidence.still_skipped:
            sentence += f"; something else still skips {len(evidence.still_skipped):,} more"
        return sentence

    def note(self, platform: str, source: TriedSource) -> SkipTrialNote:
        """Gives what the history keeps of this result for the report."""
        return SkipTrialNote(
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            key=self.skip.key,
            file=self.evidence.file,
            line=self.skip.line,
            platform=platform,
            tests=list(self.evidence.tests),
            passes=self.evidence.passes,
            processes=self.evidence.processes,
            needed=runs_needed(self.skip, self.evidence, self.release),
            failure=self.evidence.failure,
            problem=self.evidence.problem,
            decision=self.decision.value,
            source=source,
        )

    def document(self) -> dict[str, Any]:
        """Gives the result as `skips trial --json` prints it."""
        return self.evidence.model_dump(mode="json") | {
            "line": self.skip.line,
            "platform": self.skip.platform,
            "needed": runs_needed(self.skip, self.evidence, self.release),
            "decision": self.decision.value,
            "explanation": self.explanation,
        }


def try_and_remember(
    project: SkipProject,
    skips: Sequence[Skip],
    history: History,
    platform: str,
    *,
    python: str | None,
    seconds: float,
    like: Trial,
    reset: bool = False,
    tell: Callable[[SkipTrialResult], None] = lambda result: None,
) -> list[SkipTrialResult]:
    """Tries skips, going on from their earlier trials unless `reset` is set.

    Evidence is stored, and passed to `tell`, as it comes. So a trial that is killed loses little.
    """
    sources = SourceOfTests.under(project.root)
    for skip in skips:
        sources.with_conftests(skip.file)  # now, so that an edit during the trial voids its evidence
    earlier = {} if reset else _stored_evidence(history, platform, skips, sources)
    folder = Path.cwd() if Path.cwd().is_relative_to(project.root) else project.root
    index = SourceTestIndex(project)

    def result_with(skip: Skip, new: SkipEvidence) -> SkipTrialResult:
        return SkipTrialResult(skip, add_up(earlier.get(skip.key), new), project.settings.release)

    def remember(skip: Skip, new: SkipEvidence) -> None:
        result = result_with(skip, new)
        source = sources.record(skip, _files_of(result.evidence.tests, skip, folder, index))
        write_skip_trial(history, result.note(platform, source), result.document())
        tell(result)

    evidence = try_skips(
        project.root, skips, project.settings, python, seconds, earlier, folder=folder, like=like, on_evidence=remember
    )
    return [result_with(skip, new) for skip, new in zip(skips, evidence, strict=True)]


def _files_of(tests: Sequence[str], skip: Skip, folder: Path, index: SourceTestIndex) -> set[str]:
    """Gives the files of a skip's tests, from the project's root. The tests are named from the `folder` they ran in."""
    root = index.project.root
    paths = {folder / file_of(test) for test in tests if has_path(test)}
    files = {Path(os.path.relpath(path, root)).as_posix() for path in paths}
    if skip.idiom in LIST_IDIOMS and not files:  # GoogleTest names no file
        for name in {function_name(test).partition("/")[0] for test in tests}:
            files.update(index.files_defining(name))
    return files


def _stored_evidence(
    history: History, platform: str, skips: Sequence[Skip], sources: SourceOfTests
) -> dict[str, SkipEvidence]:
    notes = SKIP_TRIALS.read_all(history, any_version=True)
    evidence = {}
    for skip in skips:
        key = skip_trial_key(platform, skip.key)
        if key not in notes:
            continue
        try:
            evidence[skip.key] = SkipEvidence.model_validate(notes[key])
        except ValidationError as error:
            message = "the history has trials that this flakewarden cannot read: upgrade it, or use --reset"
            raise UserError(message) from error
        if sources.have_changed(skip, notes[key].get("source")):
            evidence[skip.key] = evidence[skip.key].voided()
    return evidence


def reenabling_edits(project: SkipProject, results: Sequence[SkipTrialResult]) -> dict[str, str]:
    """Gives the edits that take out every skip, or part of one, that can go."""
    going = []
    parts = {}
    for result in results:
        if result.decision is SkipDecision.REMOVE:
            going.append(result.skip)
        elif result.decision is SkipDecision.NARROW:
            assert result.evidence.partial
            going.append(result.skip)
            parts[result.skip.key] = result.evidence.partial.parts
    return Remover(project).edits(going, parts)
