"""A topic is an incident as the bot sees it: with the tests that it may act on, and the keys that its issue holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from bot.policy.issues.causes import ActionableCause, trusted_failures
from bot.policy.keys import key_of, tracking_key
from bot.policy.ledger import IssueRecord
from bot.policy.markers import short_hash
from bot.verdicts.assessment import Assessment
from bot.verdicts.identity.functions import function_of
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import RECENT_FAILURES, State, Verdict, cause_key
from collectors.records import Job

# What the ledger keeps of an issue. A larger incident is followed by a sample of its tests.
MAX_KEYS = 1000
MAX_CAUSES = 100
# What its marker keeps, which only has to make up for a lost ledger.
MAX_MARKED_KEYS = 50
MAX_MARKED_CAUSES = 10

MAX_UNLUCKY_STREAK = 9  # failures in a row that may still be a flake's bad luck


@dataclass(frozen=True)
class Topic:
    incident: Incident
    due: tuple[Verdict, ...]  # all of its verdicts: those that only one branch or edit shows are left out of a topic

    @property
    def reason(self) -> str:
        """One sentence on why it is an incident."""
        return self.due[0].reason if self.due else self.incident.halts[0].problem

    @cached_property
    def job_keys(self) -> list[str]:
        """The hashes by which an issue lists its stopped jobs."""
        return [_key_of_job(stopped.jobs[0].job) for stopped in self.incident.halts]

    @cached_property
    def keys(self) -> set[str]:
        """The hashes by which an issue lists its tests, or its jobs."""
        return {key_of(verdict) for verdict in self.due} | set(self.job_keys)

    @cached_property
    def causes(self) -> tuple[str, ...]:
        """The keys of the ways in which it fails now, that of its example first."""
        if not self.incident.example:
            return ()
        newest = 1 if self.incident.state is State.BROKEN else RECENT_FAILURES
        counts: Counter[str] = Counter()
        for verdict in self.due:
            counts.update(cause_key(failure) for failure in verdict.telling_failures()[-newest:])
        usual = [key for key, _ in counts.most_common(MAX_CAUSES)]
        return tuple(dict.fromkeys([cause_key(self.incident.example), *usual]))[:MAX_CAUSES]

    @property
    def may_be_bad_luck(self) -> bool:
        """Whether it is a breakage so short that a flake could have caused it."""
        if self.incident.state is not State.BROKEN or not self.due:
            return False
        return all(len(verdict.telling_failures()) <= MAX_UNLUCKY_STREAK for verdict in self.due)

    def share_in(self, record: IssueRecord, shared: int) -> float:
        """Gives how much of this topic an issue lists, given that they have `shared` tests in common."""
        comparable = len(self.keys)
        if len(record.about) >= MAX_MARKED_KEYS:
            # The issue may list only a sample, which is of the lowest keys. It says nothing of higher ones.
            highest = max(record.about)
            comparable = sum(key <= highest for key in self.keys)
        return shared / max(comparable, 1)


class Topics:
    """All topics, and the ways to look them up."""

    def __init__(self, assessment: Assessment, causes: Mapping[str, ActionableCause]) -> None:
        self._assessment = assessment
        self._causes = causes

    @cached_property
    def by_id(self) -> dict[str, Topic]:
        """The topics by their incident's id, the costliest first."""
        # Verdicts are told apart by identity, since hashing one would walk through all its failures.
        due_ids = {id(verdict) for cause in self._causes.values() for verdict in cause.due}
        topics = {}
        for incident in self._assessment.incidents:
            due = tuple(verdict for verdict in incident.verdicts if id(verdict) in due_ids)
            if incident.halts or len(due) == len(incident.verdicts):
                topics[incident.id] = Topic(incident, due)
            elif due:
                cut_down = replace(self._assessment.as_one_incident(due, ()), id=incident.id)
                topics[incident.id] = Topic(cut_down, due)
        return topics

    def of(self, verdict: Verdict) -> Topic | None:
        incident = self._assessment.incident_of(verdict)
        return self.by_id.get(incident.id) if incident else None

    def of_issue(self, record: IssueRecord) -> Topic | None:
        return self.by_id.get(record.incident) if record.incident else None

    def of_function(self, verdict: Verdict) -> list[Topic]:
        """Gives the topics that have any case of the test's function, on its platform."""
        return self._by_function.get((function_of(verdict.test), verdict.platform), [])

    def tests_of(self, record: IssueRecord) -> list[Verdict]:
        """Gives the verdicts of an issue's tests, as far as the history still has their failures."""
        distinct = {}
        for key in record.about:
            for verdict in self._verdicts_by_key.get(key, ()):
                distinct[id(verdict)] = verdict
        return list(distinct.values())

    def jobs_of(self, record: IssueRecord) -> list[Job]:
        """Gives a run of each job, for an issue about stopped jobs."""
        return [self._jobs_by_key[key] for key in record.about if key in self._jobs_by_key]

    def shared_with(self, record: IssueRecord) -> Counter[str]:
        """Counts, by a topic's id, the tests or jobs that it has in common with an issue."""
        shared: Counter[str] = Counter()
        for verdict in self.tests_of(record):
            if topic := self.of(verdict):
                shared[topic.incident.id] += 1
                continue
            # Its parameters may be spelt anew, or the failure may have moved to another case.
            for sibling in self.of_function(verdict):
                if sibling.causes[0] in record.causes:
                    shared[sibling.incident.id] += 1
        for key in record.about:
            if key in self._ids_by_stopped_job:
                shared[self._ids_by_stopped_job[key]] += 1
        if record.incident in self.by_id:
            shared.setdefault(record.incident, 0)
        return shared

    @cached_property
    def _by_function(self) -> dict[tuple[str, str], list[Topic]]:
        by_function = defaultdict(list)
        for topic in self.by_id.values():
            for key in {(function_of(verdict.test), verdict.platform) for verdict in topic.due}:
                by_function[key].append(topic)
        return by_function

    @cached_property
    def _verdicts_by_key(self) -> dict[str, list[Verdict]]:
        """A verdict is listed under each spelling, since an issue may be older than a test's present name."""
        by_key = defaultdict(list)
        for verdict in self._assessment.verdicts:
            if trusted_failures(verdict):
                for spelling in self._assessment.spellings_of(verdict.test):
                    by_key[tracking_key(spelling, verdict.platform)].append(verdict)
        return by_key

    @cached_property
    def _jobs_by_key(self) -> dict[str, Job]:
        jobs = (summary.job for summary in self._assessment.jobs if summary.on_default_branch)
        newest = {(job.platform, job.name): job for job in jobs}
        return {_key_of_job(job): job for job in newest.values()}

    @cached_property
    def _ids_by_stopped_job(self) -> dict[str, str]:
        return {key: incident_id for incident_id, topic in self.by_id.items() for key in topic.job_keys}


def _key_of_job(job: Job) -> str:
    return short_hash("job", job.name, job.platform)


def sample(keys: Iterable[str]) -> tuple[str, ...]:
    """Picks the keys that an issue lists. It takes the lowest, so that they change little as tests come and go."""
    return tuple(sorted(set(keys))[:MAX_KEYS])
