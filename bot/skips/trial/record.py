"""A trial's evidence added to what earlier ones left in the history, and what follows from the sum."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bot.history.notes import SKIP_TRIALS, SkipTrialNote, skip_trial_key, write_skip_trial
from bot.history.store import History
from bot.settings.verdicts import ReleaseSettings
from bot.skips.edit.removal import Remover
from bot.skips.model import Skip
from bot.skips.project import SkipProject
from bot.skips.trial.progress import SkipDecision, SkipEvidence, add_up, decide, runs_needed
from bot.skips.trial.run import try_skips
from bot.trials.model import Trial
from bot.trials.spread import what_is_ruled_out
from collectors.errors import UserError


@dataclass(frozen=True)
class SkipTrialResult:
    skip: Skip
    evidence: SkipEvidence  # of all calls so far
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
        if not partial or partial.failure or partial.problem:
            return evidence.failure
        return f"{evidence.failure}; for {', '.join(partial.parts)} alone, {self._counts(partial)}"

    def _counts(self, evidence: SkipEvidence) -> str:
        tests = "its 1 test" if len(evidence.tests) == 1 else f"each of its {len(evidence.tests):,} tests"
        needed = runs_needed(self.skip, evidence, self.release)
        said = f"{tests} passed {evidence.passes:,} of the {needed:,} runs needed, in {evidence.processes} processes"
        if evidence.passes >= needed:
            said = f"{tests} passed {evidence.passes:,} runs in {evidence.processes} processes"
            said += f", which {what_is_ruled_out(evidence.passes, evidence.processes)}"
        asleep = len(evidence.still_skipped)
        return said + (f"; something else still skips {asleep:,} more" if asleep else "")

    def note(self, platform: str) -> SkipTrialNote:
        """Return what the history keeps of this result for the report."""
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
        )

    def document(self) -> dict[str, Any]:
        return self.evidence.model_dump(mode="json") | {
            "line": self.skip.line,
            "platform": self.skip.platform,
            "needed": runs_needed(self.skip, self.evidence, self.release),
            "decision": self.decision.value,
            "explanation": self.explanation,
        }


def try_and_remember(
    tree: SkipProject,
    skips: Sequence[Skip],
    history: History,
    platform: str,
    *,
    python: str | None,
    seconds: float,
    like: Trial,
    reset: bool = False,
    tell: Callable[[SkipTrialResult], None] = lambda finding: None,
) -> list[SkipTrialResult]:
    """Evidence is stored as it comes, so a trial that is killed loses little."""
    stored = {} if reset else SKIP_TRIALS.read_all(history, any_version=True)
    earlier = {skip.key: _load(stored[key]) for skip in skips if (key := skip_trial_key(platform, skip.key)) in stored}

    def finding(skip: Skip, evidence: SkipEvidence) -> SkipTrialResult:
        return SkipTrialResult(skip, add_up(earlier.get(skip.key), evidence), tree.settings.release)

    def remember(skip: Skip, evidence: SkipEvidence) -> None:
        found = finding(skip, evidence)
        write_skip_trial(history, found.note(platform), found.document())
        tell(found)

    folder = Path.cwd() if Path.cwd().is_relative_to(tree.root) else tree.root
    new = try_skips(
        tree.root, skips, tree.settings, python, seconds, earlier, folder=folder, like=like, on_evidence=remember
    )
    return [finding(skip, evidence) for skip, evidence in zip(skips, new, strict=True)]


def _load(note: object) -> SkipEvidence:
    try:
        return SkipEvidence.model_validate(note)
    except ValidationError as error:
        raise UserError(
            "the history has trials that this flakewarden cannot read: upgrade it, or use --reset"
        ) from error


def released(tree: SkipProject, findings: Sequence[SkipTrialResult]) -> dict[str, str]:
    """The edits that take out all that can go."""
    going = [one for one in findings if one.decision in (SkipDecision.REMOVE, SkipDecision.NARROW)]
    parts = {one.skip.key: one.evidence.partial.parts for one in going if one.evidence.failure and one.evidence.partial}
    return Remover(tree).edits([one.skip for one in going], parts)
