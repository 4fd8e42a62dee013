"""A topic is an incident as the bot sees it: with the tests that it may act on, and the keys that its issue holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from bot.policy.issues.causes import ActionableCause, trusted
from bot.policy.ledger import IssueRecord
from bot.policy.markers import short_hash, watch_key
from bot.verdicts.assessment import Assessment
from bot.verdicts.identity.functions import function_of
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import RECENT_FAILURES, State, Verdict, cause_key
from collectors.records import Job

MAX_KEYS = 1000  # of an issue's tests in the ledger: of a larger incident, a sample is kept
MARKED_KEYS = 50  # in its marker, which only has to make up for a lost ledger
MAX_CAUSES, MARKED_CAUSES = 100, 10
LONGEST_BAD_LUCK = 10  # failures in a row


@dataclass(frozen=True)
class Topic:
    incident: Incident
    due: tuple[Verdict, ...]  # all of its verdicts: those that only one branch or edit shows are left out of a topic

    @cached_property
    def keys(self) -> set[str]:
        """The hashes by which an issue lists its tests, or its jobs."""
        return {*map(key_of, self.due), *(key_of_job(halt.jobs[0].job) for halt in self.incident.halts)}

    @property
    def may_be_bad_luck(self) -> bool:
        """Whether it is a breakage so short that a flake could have caused it."""
        if self.incident.state is not State.BROKEN or not self.due:
            return False
        return all(len(verdict.telling_failures()) < LONGEST_BAD_LUCK for verdict in self.due)

    def share_in(self, record: IssueRecord, shared: int) -> float:
        """How much of this topic an issue lists, given that it has so many of its tests."""
        is_a_sample = len(record.about) >= MARKED_KEYS
        last = max(record.about, default="")
        return shared / max(1, sum(key <= last for key in self.keys) if is_a_sample else len(self.keys))

    @cached_property
    def causes(self) -> tuple[str, ...]:
        """The ways in which it fails now, that of its example first."""
        if not self.incident.example:
            return ()
        most = 1 if self.incident.state is State.BROKEN else RECENT_FAILURES
        recent = (one for verdict in self.due for one in verdict.telling_failures()[-most:])
        usual = [key for key, _ in Counter(map(cause_key, recent)).most_common(MAX_CAUSES)]
        return tuple(dict.fromkeys([cause_key(self.incident.example), *usual]))[:MAX_CAUSES]


class Topics:
    def __init__(self, assessment: Assessment, cases: Mapping[str, ActionableCause]) -> None:
        self._assessment, self._cases = assessment, cases

    @cached_property
    def by_id(self) -> dict[str, Topic]:
        """The costliest first."""
        due = {id(verdict) for case in self._cases.values() for verdict in case.due}
        topics = {}
        for incident in self._assessment.incidents:
            own = tuple(verdict for verdict in incident.verdicts if id(verdict) in due)
            if incident.halts or len(own) == len(incident.verdicts):
                topics[incident.id] = Topic(incident, own)
            elif own:
                topics[incident.id] = Topic(replace(self._assessment.as_one_incident(own, ()), id=incident.id), own)
        return topics

    def of(self, verdict: Verdict) -> Topic | None:
        incident = self._assessment.incident_of(verdict)
        return self.by_id.get(incident.id) if incident else None

    def of_issue(self, record: IssueRecord) -> Topic | None:
        return self.by_id.get(record.incident) if record.incident else None

    def of_function(self, verdict: Verdict) -> list[Topic]:
        """Those that have any case of the test's function, on its platform."""
        return self._by_function.get((function_of(verdict.test), verdict.platform), [])

    @cached_property
    def _by_function(self) -> dict[tuple[str, str], list[Topic]]:
        by_function = defaultdict(list)
        for topic in self.by_id.values():
            for key in {(function_of(verdict.test), verdict.platform) for verdict in topic.due}:
                by_function[key].append(topic)
        return by_function

    def tests_of(self, record: IssueRecord) -> list[Verdict]:
        """Those that an issue is about, as far as the history still has their failures."""
        found = [verdict for key in record.about for verdict in self._verdicts_by_key.get(key, ())]
        return list({id(verdict): verdict for verdict in found}.values())

    def jobs_of(self, record: IssueRecord) -> list[Job]:
        """For an issue about jobs that do not finish, a run of each."""
        return [self._jobs_by_key[key] for key in record.about if key in self._jobs_by_key]

    def shared_with(self, record: IssueRecord) -> Counter[str]:
        """By id, the topics that have some of an issue's tests or jobs, and how many."""
        shared: Counter[str] = Counter()
        for verdict in self.tests_of(record):
            if topic := self.of(verdict):
                shared[topic.incident.id] += 1
            else:  # its parameters may be spelt anew, or the failure may have moved to another case
                shared.update(one.incident.id for one in self.of_function(verdict) if one.causes[0] in record.causes)
        shared.update(self._halts_by_key[key] for key in record.about if key in self._halts_by_key)
        if record.incident in self.by_id:
            shared.setdefault(record.incident, 0)
        return shared

    @cached_property
    def _verdicts_by_key(self) -> dict[str, list[Verdict]]:
        """Under each spelling, since an issue may be older than a test's present name."""
        by_key = defaultdict(list)
        for verdict in filter(trusted, self._assessment.verdicts):
            for spelling in self._assessment.spellings_of(verdict.test):
                by_key[watch_key(spelling, verdict.platform)].append(verdict)
        return by_key

    @cached_property
    def _jobs_by_key(self) -> dict[str, Job]:
        jobs = {(one.job.platform, one.job.name): one.job for one in self._assessment.jobs if one.on_default_branch}
        return {key_of_job(job): job for job in jobs.values()}

    @cached_property
    def _halts_by_key(self) -> dict[str, str]:
        topics = self.by_id.items()
        return {key_of_job(halt.jobs[0].job): name for name, topic in topics for halt in topic.incident.halts}


def key_of(verdict: Verdict) -> str:
    return watch_key(verdict.test, verdict.platform)


def key_of_job(job: Job) -> str:
    return short_hash("job", job.name, job.platform)


def sample(keys: Iterable[str]) -> tuple[str, ...]:
    """The lowest, so that it changes little as tests come and go."""
    return tuple(sorted(set(keys))[:MAX_KEYS])
