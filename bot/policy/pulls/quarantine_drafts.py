"""Writes a quarantine pull request: an entry for each test, or a skip where no entry can serve."""

import shlex
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum

from bot.policy.issues.causes import ActionableCause, trusted_failures
from bot.policy.issues.tracking import issue_of
from bot.policy.keys import key_of
from bot.policy.ledger import CommandVerb, TrackedTest
from bot.policy.pulls.proposals import MAX_LOGS, PullDraft
from bot.policy.situation import Files, Situation
from bot.quarantine.entries import QuarantineEntry, with_entry
from bot.quarantine.new_entries import entry_for, with_retry
from bot.quarantine.sizes import needs_a_retry
from bot.quarantine.statements import trail_of
from bot.verdicts.model import Occurrence, Verdict
from collectors.errors import UserError
from collectors.records import NO_PLATFORM, Kind, Signature
from collectors.signatures import looks_like_a_bug, suspected_bugs


class WhySkip(StrEnum):
    """Why a test gets a skip, and not an entry. `quarantine.md` has the words for each value."""

    CRASH = "crash"  # or a hang, which the gate cannot excuse
    SETTINGS = "settings"


@dataclass(frozen=True, slots=True, kw_only=True)
class QuarantineChoice:
    """How one test is to be held. `quarantine.md` reads these fields."""

    verdict: Verdict
    gated: bool  # the gate has been seen in that platform's logs
    entry: QuarantineEntry | None = None  # None: a skip
    why_skip: WhySkip | None = None
    everywhere: bool = False  # the skip has no condition


def choose(situation: Situation, cause: ActionableCause, verdict: Verdict) -> QuarantineChoice:
    """Chooses an entry or a skip, or raises UserError. For an entry it reads no file, so it is cheap to ask."""
    failures = cause.failures_of(verdict)
    on_platform = (summary for summary in situation.assessment.jobs if summary.job.platform == verdict.platform)
    gated = any(summary.gated and summary.on_default_branch for summary in on_platform)

    why_skip = _why_skip(situation, failures[-1].signature)
    # A skip hides every failure of its test, where an entry hides only the known one.
    if why_skip and not suspected_bugs([failure.signature for failure in trusted_failures(verdict)]):
        try:
            everywhere = _must_skip_everywhere(situation, cause, verdict)
        except UserError:
            if why_skip is WhySkip.CRASH:
                raise
            # The skip was only preferred, so an entry will do.
        else:
            return QuarantineChoice(verdict=verdict, gated=gated, why_skip=why_skip, everywhere=everywhere)

    noise = [failure.signature for failure in _noise_among(failures)]
    platform = None if verdict.platform == NO_PLATFORM else verdict.platform  # which `gate` is never told
    entry = entry_for(verdict.test, platform, noise)
    if needs_a_retry(noise[-1]):
        entry = with_retry(entry, verdict.rate)
    return QuarantineChoice(verdict=verdict, gated=gated, entry=entry)


def _why_skip(situation: Situation, signature: Signature) -> WhySkip | None:
    # A TimeoutError that the code raises is a failure like another. In a hang, the runner has to end the test.
    is_hang = signature.kind is Kind.TIMEOUT and signature.exception in (None, "Failed")
    if is_hang or signature.kind is Kind.CRASH:
        return WhySkip.CRASH
    if situation.policy.prefer_skips:
        return WhySkip.SETTINGS
    return None


def _must_skip_everywhere(situation: Situation, cause: ActionableCause, verdict: Verdict) -> bool:
    """Tries out a test's skip, and says whether it must have no condition. Raises UserError if none will do."""
    _locate(situation, cause, verdict)  # which the repository remembers for the edit
    try:
        situation.repository.with_skips([(verdict.test, verdict.platform)], "flaky")
    except UserError:
        # A skip with no condition will do only for a test that is flaky wherever it runs.
        flaky_on = {other.platform for other in (*cause.due, verdict) if other.test == verdict.test}
        runs_on = {other.platform for other in situation.assessment.verdicts_of(verdict.test) if other.runs}
        if not runs_on <= flaky_on:
            raise
        situation.repository.with_skips([(verdict.test, None)], "flaky")
        return True
    return False


def _locate(situation: Situation, cause: ActionableCause, verdict: Verdict) -> str | None:
    return situation.repository.locate(verdict.test, cause.failures_of(verdict)[-1].signature.file)


def _noise_among(failures: list[Occurrence]) -> list[Occurrence]:
    """Leaves out the failures that look like a bug. If all do, which takes a person's asking, it gives them all."""
    noise = [failure for failure in failures if not looks_like_a_bug(failure.signature)]
    return noise or failures


def draft_quarantine(
    situation: Situation, cause: ActionableCause, chosen: list[QuarantineChoice], day: date
) -> PullDraft:
    choices = [_completed(situation, cause, choice, day) for choice in chosen]
    files = _with_skips(situation, choices) | _with_entries(situation, choices)
    if not files:
        raise UserError("it is skipped there already.")

    verdicts = {key_of(choice.verdict): choice.verdict for choice in choices}
    tests = tuple(dict.fromkeys(verdict.test for verdict in verdicts.values()))
    platforms = sorted({verdict.platform for verdict in verdicts.values()})
    ungated = sorted({choice.verdict.platform for choice in choices if choice.entry and not choice.gated})
    example_platform = ungated[0] if ungated else platforms[0]
    commands = situation.asked_to(CommandVerb.QUARANTINE)
    issue = issue_of(situation, choices[0].verdict)
    text = situation.wording.render(
        "quarantine.md",
        choices=choices,
        issue=issue.number if issue else None,
        sightings=cause.failures[::-1][:MAX_LOGS],
        ungated=ungated,
        gate_command=shlex.join(["flakewarden", "gate", "--platform", example_platform, "--", "pytest"]),
        asked_by=sorted({commands[key].by for key in verdicts if key in commands}),
    )
    only_skips = not any(choice.entry for choice in choices)
    title = situation.wording.title("quarantine", skip=only_skips, tests=tests, platforms=platforms)
    tracked = {key: _tracked(situation, cause, verdict, asked=key in commands) for key, verdict in verdicts.items()}
    return PullDraft(title=title, text=text, files=files, tracked=tracked, tests=tests)


def _tracked(situation: Situation, cause: ActionableCause, verdict: Verdict, *, asked: bool) -> TrackedTest:
    tracked = situation.tracked(verdict.test, verdict.platform)
    measured_a_bug = tracked.fix is not None and tracked.fix.bug
    return replace(tracked, file=_locate(situation, cause, verdict), insisted=asked and measured_a_bug)


def _completed(situation: Situation, cause: ActionableCause, choice: QuarantineChoice, day: date) -> QuarantineChoice:
    """Adds to an entry its issue, its date, and its statements as they were at the commit that failed."""
    if choice.entry is None:
        return choice
    known = _noise_among(cause.failures_of(choice.verdict))[-1]
    trail = trail_of(known.signature, lambda path: situation.repository.read(path, known.job.commit))
    if not trail:  # GitHub may have lost that commit
        trail = trail_of(known.signature, situation.repository.read)
    facts = {
        "issue": _issue_reference(situation, choice.verdict),
        "date": day,
        "statements": trail.statements if trail else (),
    }
    return replace(choice, entry=choice.entry.model_copy(update=facts))


def _issue_reference(situation: Situation, verdict: Verdict) -> str | None:
    issue = issue_of(situation, verdict)
    if issue is None or issue.number <= 0:  # a dry run makes up numbers below zero
        return None
    return f"#{issue.number}"


def _with_skips(situation: Situation, choices: list[QuarantineChoice]) -> Files:
    targets = []
    for choice in choices:
        if choice.entry is None:
            platform = None if choice.everywhere else choice.verdict.platform
            targets.append((choice.verdict.test, platform))
    if not targets:
        return {}
    reason = "flakewarden: flaky"
    if reference := _issue_reference(situation, choices[0].verdict):
        reason += f", see {reference}"
    return situation.repository.with_skips(list(dict.fromkeys(targets)), reason)


def _with_entries(situation: Situation, choices: list[QuarantineChoice]) -> Files:
    entries = [choice.entry for choice in choices if choice.entry]
    if not entries:
        return {}
    path = situation.settings.quarantine_file
    text = (situation.repository.read(path) or b"").decode()
    for entry in entries:
        text = with_entry(text, entry)
    return {path: text.encode()}
