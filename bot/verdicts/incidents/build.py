"""Makes one `Incident` of a group of failing tests, or of stopped jobs."""

import hashlib
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from pyroaring import BitMap

from bot.verdicts.incidents import wording
from bot.verdicts.incidents.changes import (
    MAX_JOBS_COMPARED,
    Environment,
    JobSetup,
    changes_at_onset,
    changes_between_flakes,
)
from bot.verdicts.incidents.likely_bug import bug_in_a_breakage, bug_in_a_flake
from bot.verdicts.incidents.model import Cost, EnvironmentChange, Incident, StoppedJob
from bot.verdicts.incidents.start import earlier_failures, earliest_member, new_way_of
from bot.verdicts.incidents.ties import FailingTest, failing_test
from bot.verdicts.jobs.ordering import on_default
from bot.verdicts.judging.run_history import RunHistory
from bot.verdicts.model import RECENT_FAILURES, Occurrence, Onset, State, Verdict, cause_key
from collectors.platforms import without_shard
from collectors.records import Job, JobKey, Origin
from collectors.signatures import NOISE_FACTOR, error_size, telling_words

MAX_PASSES_COMPARED = 30  # with a flake's failures


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What the incidents need to know beyond the verdicts."""

    default_branch: str
    recent_since: datetime
    min_mass_failure_tests: int  # with so many, a lasting mass failure outranks all else
    environments: Mapping[JobKey, Environment]  # only for the platforms where they are not all the same
    run_history_of: Callable[[Verdict], RunHistory]


def incident_of_tests(members: list[FailingTest], around: Surroundings) -> Incident:
    """Describe a group of tests. Its main function is the one with the most cases, of those that CI still runs."""
    function_by_test = {member.verdict.test: member.function for member in members}
    cases = Counter(function_by_test.values())
    running = {member.function for member in members if member.verdict.is_running}
    members = sorted(
        members, key=lambda member: (member.function not in running, -cases[member.function], member.function)
    )
    main_function = members[0].function
    lead = _most_typical([member for member in members if member.function == main_function])
    state = lead.verdict.state
    earliest = earliest_member(members)
    onset = earliest.verdict.onset

    bug = bug_in_a_breakage(members) if onset else bug_in_a_flake(members)
    example = lead.usual
    if bug and not onset:
        example = bug
    recent = [*lead.failures[-RECENT_FAILURES:], *(member.usual for member in members)]
    alike = [failure.signature for failure in recent if failure.fingerprint == example.fingerprint]

    changed = _changes(earliest.verdict if onset else lead.verdict, around)
    if onset and state is State.BROKEN:
        next_step = wording.step_for_broken_tests(onset, changed, example, bug=bug, new_way=new_way_of(lead))
    elif onset:
        # The breakage has ended, so what changed when it began is no advice now.
        next_step = wording.step_for_a_flake(lead.verdict, (), example.signature, is_bug=False)
    else:
        next_step = wording.step_for_a_flake(lead.verdict, changed, example.signature, is_bug=bug is not None)

    return Incident(
        id=id_of(*_lasting_traits(lead, onset)),
        state=state,
        subject=wording.subject_of(
            wording.short_name(main_function), cases[main_function], other_functions=len(cases) - 1
        ),
        what=wording.what_happens(example.signature, alike),
        verdicts=tuple([member.verdict for member in members]),
        onset=onset,
        first_failure=earliest.failures[0],
        example=example,
        likely_bug=bug,
        earlier=tuple(earlier_failures(earliest)),
        cost=_cost(members, around),
        changed=changed,
        next_step=next_step,
    )


def as_one_incident(verdicts: Iterable[Verdict], causes: Container[str], around: Surroundings) -> Incident:
    """Describe tests that were once an incident by their failures of those causes, whatever they are now."""
    members = []
    for verdict in verdicts:
        failures = verdict.telling_failures()
        if not any(cause_key(failure) in causes for failure in failures):
            # Its verdict is now about something else.
            of_those_causes = [failure for failure in verdict.sightings if cause_key(failure) in causes]
            failures = of_those_causes or failures
        members.append(failing_test(verdict, failures))
    return incident_of_tests(members, around)


def incident_of_stopped_jobs(stopped_jobs: list[StoppedJob], around: Surroundings) -> Incident:
    """Describe jobs that stopped getting through their tests at one commit."""
    lead = stopped_jobs[0]
    first = lead.jobs[0].job
    onset = Onset(
        first_bad=first, last_good=lead.last_good, unread=0, outage=None, is_mass_failure=True, is_first_run=False
    )

    def setup_of(job: Job) -> JobSetup:
        return JobSetup(job.commit, around.environments.get(job.key, ()))

    passing = [setup_of(lead.last_good)] if lead.last_good else []
    changed = changes_at_onset(passing, [setup_of(summary.job) for summary in lead.jobs[:MAX_JOBS_COMPARED]])

    first_jobs = [stopped.jobs[0].job for stopped in stopped_jobs]
    names = sorted({without_shard(job.name) or job.platform for job in first_jobs})
    # Only the reason is told: where no file can be collected, it is chance which one the log names.
    reason = lead.problem.partition(": ")[2].strip() or lead.problem.partition("; ")[0]
    red_jobs = sum(summary.job.time >= around.recent_since for stopped in stopped_jobs for summary in stopped.jobs)
    return Incident(
        id=id_of("halt", first.commit or first.run),  # issues store this id, so the word stays
        state=State.BROKEN,
        subject=f"The tests of {wording.subject_of(names[0], 1, len(names) - 1)} do not finish",
        what=wording.in_few_words(reason),
        halts=tuple(stopped_jobs),
        onset=onset,
        cost=Cost(red_jobs),
        changed=changed,
        next_step=wording.step_for_an_onset(onset, changed),
    )


def id_of(*parts: object) -> str:
    return hashlib.sha256(" ".join(map(str, parts)).encode(errors="replace")).hexdigest()[:8]


def _lasting_traits(lead: FailingTest, onset: Onset | None) -> tuple[object, ...]:
    """Return what stays the same, as far as anything does, while an incident's tests are fixed one by one."""
    if not onset:
        return lead.function, lead.verdict.was
    start = onset.first_bad.commit or onset.first_bad.run
    if onset.is_mass_failure:
        return start, "mass failure"
    if words := telling_words(lead.usual.signature):
        return start, words
    if onset.is_first_run:
        return start, lead.function  # every old breakage has that start
    return start, lead.usual.signature.kind


def _most_typical(members: Sequence[FailingTest]) -> FailingTest:
    """Return the first member that fails as most do."""
    fingerprints = [member.usual.fingerprint for member in members]
    [(commonest, _)] = Counter(fingerprints).most_common(1)
    return members[fingerprints.index(commonest)]


def _cost(members: Sequence[FailingTest], around: Surroundings) -> Cost:
    """Count the default branch's jobs that the tests turned red lately, and the pull requests that they blocked."""
    red_jobs = set()
    blocked_pulls = set()
    for member in members:
        verdict = member.verdict
        since = around.recent_since
        if verdict.onset:
            since = max(since, verdict.onset.first_bad.time)
        for failure in (*verdict.sightings, *verdict.excused):
            job = failure.job
            if job.time < since or job.origin is not Origin.CI:
                continue
            if failure.passes:
                continue  # a retry kept the job green
            if job.pr is not None:
                # Any other failure there is the pull request's own.
                if failure.flip or _is_its_usual_failure(failure, member):
                    blocked_pulls.add(job.pr)
            elif not failure.excuse and on_default(job, around.default_branch):
                red_jobs.add(job.key)
    return Cost(red_jobs=len(red_jobs), blocked_pulls=len(blocked_pulls))


def _is_its_usual_failure(failure: Occurrence, member: FailingTest) -> bool:
    """A far larger error at the same assertion is a pull request's own bug."""
    if failure.fingerprint != member.usual.fingerprint:
        return False
    size = error_size(failure.signature)
    usual_sizes = [error_size(usual.signature) or 0 for usual in member.failures[-RECENT_FAILURES:]]
    return not size or not any(usual_sizes) or size <= NOISE_FACTOR * max(usual_sizes)


def _changes(verdict: Verdict, around: Surroundings) -> tuple[EnvironmentChange, ...]:
    """Return what differs in the environment between the test's passing and failing jobs."""
    if verdict.sightings[-1].job.key not in around.environments:
        return ()
    history = around.run_history_of(verdict)
    if not verdict.onset:
        return _changes_of_a_flake(history)
    # A test that is no longer broken may have failed briefly since its breakage.
    streak = history.default_streaks[-1] if verdict.state is State.BROKEN else history.breakages[-1]
    earlier_passes = [index for index in history.passing & history.platform.default if index < streak.jobs[0]]
    passing = _setups(history, reversed(earlier_passes[-MAX_JOBS_COMPARED:]))
    return changes_at_onset(passing, _setups(history, streak.jobs[:MAX_JOBS_COMPARED]))


def _changes_of_a_flake(history: RunHistory) -> tuple[EnvironmentChange, ...]:
    failing = list(history.failed & history.platform.ci)[-MAX_JOBS_COMPARED:]
    if not failing:
        return ()
    # An upgrade before its first failure, or after its last, would set the two sides apart as well.
    meanwhile = history.clean & history.platform.ci & BitMap(range(failing[0], failing[-1]))
    passing = list(meanwhile)[-MAX_PASSES_COMPARED:]
    return changes_between_flakes(_setups(history, passing), _setups(history, failing))


def _setups(history: RunHistory, indexes: Iterable[int]) -> list[JobSetup]:
    jobs = [history.platform.jobs[index] for index in indexes]
    return [JobSetup(merged.job.commit, merged.environments) for merged in jobs]
