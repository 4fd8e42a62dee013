"""Writes a quarantine pull request: an entry for each test, or a skip where no entry can serve."""

import shlex
from dataclasses import dataclass, replace
from datetime import date

from bot.policy.issues.causes import ActionableCause, trusted
from bot.policy.issues.tracking import issue_of
from bot.policy.markers import watch_key
from bot.policy.pulls.proposals import PullDraft
from bot.policy.situation import Files, Situation
from bot.quarantine.entries import QuarantineEntry, with_entry
from bot.quarantine.new_entries import entry_for, with_retry
from bot.quarantine.sizes import needs_a_retry
from bot.quarantine.statements import trail_of
from bot.verdicts.model import Occurrence, Verdict
from collectors.errors import UserError
from collectors.records import NO_PLATFORM, Kind, Signature
from collectors.signatures import looks_like_a_bug, suspected_bugs


@dataclass(frozen=True, slots=True)
class QuarantineChoice:
    """How one test is to be held back."""

    verdict: Verdict
    entry: QuarantineEntry | None  # None: a skip
    why_skip: str | None  # "crash" or "settings"
    gated: bool
    everywhere: bool = False


def choose(situation: Situation, case: ActionableCause, verdict: Verdict) -> QuarantineChoice:
    """Raises UserError if neither can be written. For an entry it reads no file, so it is cheap to ask."""
    own = case.of(verdict)
    jobs = (one for one in situation.assessment.jobs if one.job.platform == verdict.platform)
    gated = any(one.gated and one.on_default_branch for one in jobs)
    why_skip = _why_skip(situation, own[-1].signature)
    # A skip hides every failure of its test, where an entry hides only the known one.
    if why_skip and not suspected_bugs([one.signature for one in trusted(verdict)]):
        try:
            return QuarantineChoice(
                verdict, None, why_skip, gated, _skip_must_hold_everywhere(situation, case, verdict)
            )
        except UserError:
            if why_skip == "crash":
                raise
    noise = [one.signature for one in _noise_among(own)]
    platform = None if verdict.platform == NO_PLATFORM else verdict.platform  # which `gate` is never told
    entry = entry_for(verdict.test, platform, noise)
    if needs_a_retry(noise[-1]):
        entry = with_retry(entry, verdict.rate)
    return QuarantineChoice(verdict, entry, None, gated)


def _why_skip(situation: Situation, signature: Signature) -> str | None:
    # A TimeoutError that the code raises is a failure like another. In a hang, the runner has to end the test.
    is_hang = signature.kind is Kind.TIMEOUT and signature.exception in (None, "Failed")
    if is_hang or signature.kind is Kind.CRASH:
        return "crash"
    return "settings" if situation.policy.prefer_skips else None


def _skip_must_hold_everywhere(situation: Situation, case: ActionableCause, verdict: Verdict) -> bool:
    """A skip with no condition will do only for a test that is flaky wherever it runs."""
    situation.repository.locate(verdict.test, case.of(verdict)[-1].signature.file)  # which it remembers
    try:
        situation.repository.with_skips([(verdict.test, verdict.platform)], "flaky")
    except UserError:
        flaky_on = {one.platform for one in (*case.due, verdict) if one.test == verdict.test}
        runs_on = {one.platform for one in situation.assessment.verdicts_of(verdict.test) if one.runs}
        if not runs_on <= flaky_on:
            raise
        situation.repository.with_skips([(verdict.test, None)], "flaky")
        return True
    return False


def _noise_among(failures: list[Occurrence]) -> list[Occurrence]:
    """All of them if each looks like a bug, which only a person's asking gets this far."""
    return [one for one in failures if not looks_like_a_bug(one.signature)] or failures


def draft_quarantine(
    situation: Situation, case: ActionableCause, chosen: list[QuarantineChoice], day: date
) -> PullDraft:
    choices = [_completed(situation, case, choice, day) for choice in chosen]
    first = choices[0].verdict
    issue, reference = issue_of(situation, first), _reference(situation, first)
    reason = f"flakewarden: flaky, see {reference}" if reference else "flakewarden: flaky"
    skips = [(one.verdict.test, None if one.everywhere else one.verdict.platform) for one in choices if not one.entry]
    files = situation.repository.with_skips(list(dict.fromkeys(skips)), reason) if skips else {}
    files |= _with_entries(situation, [one.entry for one in choices if one.entry])
    if not files:
        raise UserError("it is skipped there already.")
    verdicts = {watch_key(one.verdict.test, one.verdict.platform): one.verdict for one in choices}
    tests = tuple(dict.fromkeys(verdict.test for verdict in verdicts.values()))
    platforms = sorted({verdict.platform for verdict in verdicts.values()})
    asked = situation.asked("quarantine")
    ungated = sorted({one.verdict.platform for one in choices if one.entry and not one.gated})
    text = situation.wording.render(
        "quarantine.md",
        choices=choices,
        issue=issue and issue.number,
        sightings=case.sightings[:-4:-1],
        ungated=ungated,
        gate_command=shlex.join(["flakewarden", "gate", "--platform", (ungated or platforms)[0], "--", "pytest"]),
        asked_by=sorted({asked[key].by for key in verdicts if key in asked}),
    )
    title = situation.wording.title("quarantine", skip=len(skips) == len(choices), tests=tests, platforms=platforms)
    watches = {}
    for key, verdict in verdicts.items():
        watch = situation.watch(verdict.test, verdict.platform)
        file = situation.repository.locate(verdict.test, case.of(verdict)[-1].signature.file)
        watches[key] = replace(watch, file=file, insisted=key in asked and bool(watch.fix and watch.fix.bug))
    return PullDraft(title, text, files, watches, tests)


def _completed(situation: Situation, case: ActionableCause, choice: QuarantineChoice, day: date) -> QuarantineChoice:
    """Adds to an entry its issue, its date, and its statements as they were at the commit that failed."""
    if choice.entry is None:
        return choice
    known = _noise_among(case.of(choice.verdict))[-1]
    trail = trail_of(known.signature, lambda path: situation.repository.read(path, known.job.commit))
    trail = trail or trail_of(known.signature, situation.repository.read)  # GitHub may have lost that commit
    statements = trail.statements if trail else ()
    facts = {"issue": _reference(situation, choice.verdict), "date": day, "statements": statements}
    return replace(choice, entry=choice.entry.model_copy(update=facts))


def _reference(situation: Situation, verdict: Verdict) -> str | None:
    issue = issue_of(situation, verdict)
    return f"#{issue.number}" if issue and issue.number > 0 else None


def _with_entries(situation: Situation, entries: list[QuarantineEntry]) -> Files:
    path = situation.settings.quarantine_file
    text = (situation.repository.read(path) or b"").decode()
    for entry in entries:
        text = with_entry(text, entry)
    return {path: text.encode()} if entries else {}
