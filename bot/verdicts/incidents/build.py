"""Turns groups of failing tests, and halted jobs, into incidents."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pyroaring import BitMap

from bot.verdicts.identity.functions import name_of
from bot.verdicts.incidents import wording
from bot.verdicts.incidents.changes import JOBS_COMPARED, JobSetup, Stored, changes_at_onset, changes_between_flakes
from bot.verdicts.incidents.grouping import FailingTest, group, member_of, usual_failure
from bot.verdicts.incidents.model import Cost, EnvironmentChange, Incident, StoppedJob
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.judging.run_history import RunHistory
from bot.verdicts.model import RECENT_FAILURES, Occurrence, Onset, State, Verdict, cause_key
from collectors.platforms import without_shard
from collectors.records import Job, Origin
from collectors.signatures import a_suspected_bug, telling_words


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What the incidents need to know beyond the verdicts."""

    default_branch: str
    recent_since: datetime
    mass_failures: int  # tests, from which a lasting mass failure outranks all else
    environments: Mapping[Hashable, Stored]  # by `Job.key`, for the platforms where they are not all the same
    record_of: Callable[[Verdict], RunHistory]


def find_incidents(verdicts: Iterable[Verdict], halts: Iterable[StoppedJob], around: Surroundings) -> list[Incident]:
    """The costliest first. Give the verdicts worst first."""
    by_state = defaultdict(list)
    for verdict in verdicts:
        by_state[verdict.state].append(verdict)
    incidents = [_of_tests(members, around) for alike in by_state.values() for members in group(alike)]
    incidents += [_of_halts(alike, around) for alike in _group_halts(halts)]
    incidents.sort(key=lambda incident: _rank(incident, around))
    return _told_apart(incidents)


def as_one_incident(verdicts: Iterable[Verdict], causes: Container[str], around: Surroundings) -> Incident:
    """Tests that were once an incident, told by their failures of those causes, whatever has become of them since."""
    members = []
    for verdict in verdicts:
        telling = verdict.telling_failures()
        if not any(cause_key(one) in causes for one in telling):
            telling = [one for one in verdict.sightings if cause_key(one) in causes] or telling
        members.append(member_of(verdict, telling))
    return _of_tests(members, around)


def _rank(incident: Incident, around: Surroundings) -> tuple[object, ...]:
    tests, is_running = len(incident.verdicts), incident.is_running
    is_mass_failure = incident.onset is not None and incident.onset.is_mass_failure and tests >= around.mass_failures
    is_the_worst_kind = bool(incident.halts) or (is_mass_failure and incident.state is State.BROKEN and is_running)
    cost = incident.cost.red_jobs + incident.cost.blocked_pulls
    return not is_the_worst_kind, not is_running, -cost, incident.state is not State.BROKEN, -tests


def _of_tests(members: list[FailingTest], around: Surroundings) -> Incident:
    cases = Counter(function for function, _ in {(member.function, member.verdict.test) for member in members})
    members = sorted(members, key=lambda member: (-cases[member.function], member.function))
    main = members[0].function
    lead = usual_failure([member for member in members if member.function == main])
    state = lead.verdict.state
    earliest = min(members, key=_began)
    onset, first = earliest.verdict.onset, earliest.failures[0]
    bug = None if onset else _suspected_bug(members)
    example = bug or lead.usual
    recent = (*lead.failures[-RECENT_FAILURES:], *(member.usual for member in members))
    alike = [one.signature for one in recent if one.fingerprint == example.fingerprint]
    changed = _changes(earliest.verdict if onset else lead.verdict, around)
    if onset and state is State.BROKEN:
        step = wording.step_for_a_breakage(onset, changed, example.signature)
    else:
        step = wording.step_for_a_flake(state, () if onset else changed, example.signature, bug is not None)
    return Incident(
        id=_id_of(*_lasting_traits(lead, onset)),
        state=state,
        subject=wording.subject_of(name_of(main), cases[main], len(cases) - 1),
        what=wording.what_happens(example.signature, alike),
        verdicts=tuple([member.verdict for member in members]),
        onset=onset,
        first_failure=first,
        example=example,
        cost=_cost(members, around),
        changed=changed,
        next_step=step,
    )


def _lasting_traits(lead: FailingTest, onset: Onset | None) -> tuple[object, ...]:
    """What stays the same, as far as anything does, while an incident's tests are fixed one by one."""
    if not onset:
        return lead.function, lead.verdict.was
    start, signature = onset.first_bad.commit or onset.first_bad.run, lead.usual.signature
    if onset.is_mass_failure:
        return start, "mass failure"
    return start, telling_words(signature) or (lead.function if onset.is_first_run else signature.kind)


def _began(member: FailingTest) -> tuple[datetime, bool]:
    onset = member.verdict.onset
    return member.failures[0].job.time, not (onset and onset.last_good)


def _suspected_bug(members: Sequence[FailingTest]) -> Occurrence | None:
    """A rare NaN must not read like the noise around it."""
    for member in members[:RECENT_FAILURES]:
        recent = member.failures[-RECENT_FAILURES:]
        if bug := a_suspected_bug([one.signature for one in recent]):
            return next(one for one in reversed(recent) if one.signature is bug)
    return None


def _cost(members: Sequence[FailingTest], around: Surroundings) -> Cost:
    red_jobs, blocked_pulls = set(), set()
    for member in members:
        verdict = member.verdict
        since = max(around.recent_since, verdict.onset.first_bad.time) if verdict.onset else around.recent_since
        for one in (*verdict.sightings, *verdict.excused):
            job = one.job
            if job.time < since or one.passes or job.origin is not Origin.CI:
                continue
            if job.pr is not None and (one.flip or one.fingerprint == member.usual.fingerprint):
                blocked_pulls.add(job.pr)
            elif not one.excuse and on_default(job, around.default_branch):
                red_jobs.add(job.key)
    return Cost(len(red_jobs), len(blocked_pulls))


def _changes(verdict: Verdict, around: Surroundings) -> tuple[EnvironmentChange, ...]:
    if verdict.sightings[-1].job.key not in around.environments:
        return ()
    record = around.record_of(verdict)

    def environments(places: Iterable[int]) -> list[JobSetup]:
        return [JobSetup(record.job(place).commit, record.platform.jobs[place].environments) for place in places]

    if verdict.onset:
        streak = (record.default_spells if verdict.state is State.BROKEN else record.breakages)[-1].places
        passing = [place for place in record.passing & record.platform.default if place < streak[0]]
        return changes_at_onset(environments(passing[::-1][:JOBS_COMPARED]), environments(streak[:JOBS_COMPARED]))
    failing = list(record.failed & record.platform.ci)[-JOBS_COMPARED:]
    if not failing:
        return ()
    # An upgrade before its first failure, or after its last, would set the two sides apart as well.
    meanwhile = record.clean & record.platform.ci & BitMap(range(failing[0], failing[-1]))
    return changes_between_flakes(environments(list(meanwhile)[-3 * JOBS_COMPARED :]), environments(failing))


def _group_halts(halts: Iterable[StoppedJob]) -> list[list[StoppedJob]]:
    """Shards and platforms that stopped at one commit have one cause."""
    groups = defaultdict(list)
    for halt in halts:
        first = halt.jobs[0].job
        groups[first.commit or first.run].append(halt)
    return list(groups.values())


def _of_halts(halts: list[StoppedJob], around: Surroundings) -> Incident:
    lead = halts[0]
    first = lead.jobs[0].job
    onset = Onset(
        first_bad=first, last_good=lead.last_good, unread=0, outage=None, is_mass_failure=True, is_first_run=False
    )

    def environments(jobs: Iterable[Job | None]) -> list[JobSetup]:
        return [JobSetup(job.commit, around.environments.get(job.key, ())) for job in jobs if job]

    failing = environments(summary.job for summary in lead.jobs[:JOBS_COMPARED])
    changed = changes_at_onset(environments([lead.last_good]), failing)
    names = sorted({without_shard(halt.jobs[0].job.name) or halt.jobs[0].job.platform for halt in halts})
    # Only the reason: which file could not be collected is chance, where none can.
    reason = lead.problem.partition(": ")[2].strip() or lead.problem.partition("; ")[0]
    return Incident(
        id=_id_of("halt", first.commit or first.run),
        state=State.BROKEN,
        subject=f"The tests of {wording.subject_of(names[0], 1, len(names) - 1)} do not finish",
        what=wording.in_few_words(reason),
        halts=tuple(halts),
        onset=onset,
        cost=Cost(sum(summary.job.time >= around.recent_since for halt in halts for summary in halt.jobs)),
        changed=changed,
        next_step=wording.step_for_a_breakage(onset, changed, None),
    )


def _id_of(*parts: object) -> str:
    return hashlib.sha256(" ".join(map(str, parts)).encode(errors="replace")).hexdigest()[:8]


def _told_apart(incidents: list[Incident]) -> list[Incident]:
    """Gives those that would share a title their class or file, and those that would share an id another."""
    titles, ids = Counter(incident.title for incident in incidents), Counter(incident.id for incident in incidents)
    found = []
    for incident in incidents:
        if ids[incident.id] > 1:
            incident = replace(incident, id=_id_of(incident.id, incident.state, incident.platforms, incident.tests[:1]))
        if titles[incident.title] > 1 and incident.verdicts:
            functions = incident.functions
            main, cases = next(iter(functions.items()))
            holder = main.split("::")[-2:][0].rpartition("/")[2]
            name = f"{holder}::{name_of(main)}" if "::" in main else main
            subject = wording.subject_of(name, len({case.test for case in cases}), len(functions) - 1)
            incident = replace(incident, subject=subject)
        found.append(incident)
    return found
