"""The title, the marker and the body of an incident's issue. `templates/github/` has their wording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bot.policy.issues.causes import shows_a_bug
from bot.policy.issues.closing import has_long_been_quiet, is_fixed, is_on_a_retired_platform
from bot.policy.issues.codeowners import CODEOWNERS_PATHS, owners_of
from bot.policy.issues.commands import commands_for
from bot.policy.issues.measured import tracked_in
from bot.policy.issues.topics import MAX_MARKED_CAUSES, MAX_MARKED_KEYS
from bot.policy.ledger import IssueRecord, TrackedTest
from bot.policy.markers import Marker, MarkerKind, short_hash
from bot.policy.situation import Repository, Situation
from bot.support.formatting import cut_end, short_commit
from bot.verdicts.incidents.model import Incident
from bot.verdicts.incidents.repeat_command import command_to_repeat, failure_to_repeat
from bot.verdicts.model import Basis, Occurrence, State, Verdict, cause_key, diagnosis_of
from collectors.test_ids import file_of

MAX_TITLE = 120  # characters
# The most that an issue shows:
MAX_FUNCTIONS = 15
MAX_CASES = 40
MAX_LOGS = 5
MAX_FOLDERS = 3  # of a long path
MAX_OWNERS = 10
MAX_OWNED_TESTS = 5  # whose owners are looked up


@dataclass(frozen=True, slots=True, kw_only=True)
class Function:
    """The cases of one function in an incident."""

    name: str
    cases: list[str]
    platforms: list[str]


class Titles:
    """Gives out titles, so that no two of the bot's issues have the same."""

    def __init__(self, situation: Situation) -> None:
        self._wording = situation.wording
        self._taken = {issue.title for issue in situation.forge.issues.values()}

    def claim(self, incident: Incident, current: str | None = None) -> str:
        """Gives a title for an incident's issue, which may keep its `current` one."""
        plain = self._wording.title(
            "issue",
            incident=incident,
            broken=incident.state is State.BROKEN,
            test=incident.tests[0] if incident.tests else incident.subject,
            others=len(incident.tests[1:]),
            platforms=incident.platforms,
        )
        endings = ("", f" (since {short_commit(incident.first_job.commit)})", f" ({incident.id})")
        for ending in endings:
            title = cut_end(plain, MAX_TITLE - len(ending)) + ending
            if title == current or title not in self._taken:
                break
        self._taken.add(title)
        return title


def marker_for(
    situation: Situation, key: str, record: IssueRecord, incident: Incident, *, title: str, is_over: bool
) -> Marker:
    return Marker(
        kind=MarkerKind.ISSUE,
        key=key,
        made=record.made,
        seen=incident.newest_job.time,
        facts=_facts_of(situation, incident, is_over),
        title=short_hash(title),
        about=record.about[:MAX_MARKED_KEYS],
        incident=record.incident,
        verdict=record.verdict,
        causes=record.causes[:MAX_MARKED_CAUSES],
    )


def _facts_of(situation: Situation, incident: Incident, is_over: bool) -> str:
    """Hashes what is worth an edit of the issue. To change this list is to rewrite every open issue once."""
    last_good = incident.onset.last_good if incident.onset else None
    facts: list[object] = [
        is_over,
        incident.title,
        len(incident.verdicts),
        incident.changed,
        incident.first_job.key,
        last_good.key if last_good else None,
        incident.newest_job.key,
    ]
    for verdict in incident.verdicts[:MAX_FUNCTIONS]:
        tracked = tracked_in(situation, incident, verdict.test, verdict.platform)
        rough_runs = round(8 * math.log1p(verdict.runs + verdict.trial_runs))  # a few more passes are no news
        facts += [verdict.test, verdict.platform, verdict.state.value, len(verdict.sightings), rough_runs]
        facts += [tracked.held, tracked.fix.reason if tracked.fix else None]
        if tracked.fix and tracked.fix.cause:
            facts += [tracked.fix.cause, tracked.fix.seed, tracked.fix.after, tracked.fix.offset_seeds]
    return short_hash(facts)


def text_of(situation: Situation, incident: Incident, *, is_over: bool) -> str:
    if incident.halts:
        return situation.wording.render("halted.md", incident=incident, log_of=situation.assessment.summary_of)
    example = incident.example
    assert example
    functions = list(incident.functions.items())[:MAX_FUNCTIONS]
    leads = [_lead_of(situation, incident, verdicts) for _, verdicts in functions]
    tests = [(verdict, tracked_in(situation, incident, verdict.test, verdict.platform)) for verdict in leads]
    measured_a_bug = any(tracked.fix and tracked.fix.bug for _, tracked in tests)
    alike = _failures_like(example, incident)
    example_last = [*(failure for failure in alike if failure is not example), example]
    logs = _failure_of_each_job(incident)
    repeated = failure_to_repeat(incident)
    understood = _best_understood([tracked for _, tracked in tests])
    subject = understood or tracked_in(situation, incident, repeated.test, repeated.job.platform)
    commands = commands_for(situation, subject)
    replay = commands.replay if incident.state is not State.BROKEN else None  # what was measured was its flake
    return situation.wording.render(
        "issue.md",
        incident=incident,
        cured=is_over,
        endings=_endings(situation, incident.verdicts) if is_over else set(),
        tests=tests,
        functions=[_function(name, verdicts) for name, verdicts in functions],
        more=len(incident.functions) - len(functions),
        cases=incident.tests[:MAX_CASES],
        recent_since=situation.assessment.recent_since,
        log_of=situation.assessment.summary_of,
        signature=example.signature,
        place=_file_and_line(example),
        excerpt=situation.excerpts([example.failure_id]).get(example.failure_id, ""),
        diagnosis=diagnosis_of(example_last),
        bug=shows_a_bug(alike) or measured_a_bug,
        failures=len(logs),
        sightings=logs[:MAX_LOGS],
        command=replay or command_to_repeat(incident),
        command_platform=subject.platform if replay else repeated.job.platform,
        verify_command=commands.verify,
        owners=_owners(situation.repository, leads),
        mention_owners=situation.policy.mention_owners,
    )


def _best_understood(tests: Sequence[TrackedTest]) -> TrackedTest | None:
    """Picks the first test of which `fix` found the cause, or a seed that fails."""
    for tracked in tests:
        if tracked.fix and (tracked.fix.cause or tracked.fix.seed is not None):
            return tracked
    return None


def _failures_like(example: Occurrence, incident: Incident) -> list[Occurrence]:
    """Gives the failures with the example's test, platform and cause."""
    verdict = next(
        verdict
        for verdict in incident.verdicts
        if verdict.test == example.test and verdict.platform == example.job.platform
    )
    return [failure for failure in verdict.sightings if cause_key(failure) == cause_key(example)]


def _file_and_line(failure: Occurrence) -> str | None:
    """Says where a test failed, less the folder that CI happened to check the project out in."""
    file = failure.signature.file
    if not file:
        return None
    own_file = file_of(failure.test)
    *folders, name = file.removeprefix("/").split("/")
    if file.endswith(f"/{own_file}"):
        file = own_file
    elif file.startswith("/") and len(folders) > MAX_FOLDERS + 1:
        file = "/".join(["...", *folders[-MAX_FOLDERS:], name])
    line = failure.signature.line
    return f"{file}:{line}" if line else file


def _lead_of(situation: Situation, incident: Incident, verdicts: Sequence[Verdict]) -> Verdict:
    """Picks the case that speaks for its function: one that was measured, or else the worst."""
    for verdict in verdicts:
        if tracked_in(situation, incident, verdict.test, verdict.platform).fix:
            return verdict
    return verdicts[0]


def _function(name: str, verdicts: Sequence[Verdict]) -> Function:
    cases = list(dict.fromkeys(verdict.test for verdict in verdicts))
    return Function(name=name, cases=cases, platforms=sorted({verdict.platform for verdict in verdicts}))


def _failure_of_each_job(incident: Incident) -> list[Occurrence]:
    """Gives one failure for each job of the incident, the newest first."""
    start = incident.first_job.time
    by_job = {}
    for verdict in incident.verdicts:
        for failure in verdict.sightings:
            if not failure.job.edit and failure.job.time >= start:
                by_job[failure.job.key] = failure
    return sorted(by_job.values(), key=lambda failure: failure.job.time, reverse=True)


def _endings(situation: Situation, verdicts: Sequence[Verdict]) -> set[str]:
    """Gives the template's words for what a reader must know of the evidence that closes the issue."""
    endings = set()
    for verdict in verdicts:
        if verdict.basis is Basis.GONE or is_on_a_retired_platform(situation, verdict):
            endings.add("gone")
        elif not is_fixed(verdict) and has_long_been_quiet(situation, verdict):
            endings.add("quiet")
        if verdict.real_clean_runs < verdict.clean_runs:
            endings.add("implied")
    return endings


def _owners(repository: Repository, verdicts: Sequence[Verdict]) -> list[str]:
    codeowners = _read_codeowners(repository)
    if not codeowners:
        return []
    owners = []
    for verdict in verdicts[:MAX_OWNED_TESTS]:
        path = repository.locate(verdict.test, verdict.sightings[-1].signature.file)
        owners += owners_of(path or file_of(verdict.test), codeowners)
    return list(dict.fromkeys(owners))[:MAX_OWNERS]


def _read_codeowners(repository: Repository) -> str:
    for path in CODEOWNERS_PATHS:
        if data := repository.read(path):
            return data.decode("utf-8-sig", "replace")
    return ""
