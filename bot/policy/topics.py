"""A topic is an incident as the bot sees it: with the tests that it may act on, and the keys that its issue holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from bot.ledger import IssueRecord
from bot.policy.cases import Case, trusted
from bot.policy.markers import short_hash, watch_key
from bot.verdicts.assessment import Assessment
from bot.verdicts.functions import function_of
from bot.verdicts.identity import parts
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import RECENT_FAILURES, State, Verdict, cause_key
from collectors.records import Job

MOST_KEYS = 50  # of an issue's tests, in the ledger and in its marker: a sample of a large incident is enough
MOST_CAUSES = 10


@dataclass(frozen=True)
class Topic:
    incident: Incident
    due: tuple[Verdict, ...]  # those that are the project's problem, and not only one branch's

    @cached_property
    def about(self) -> tuple[str, ...]:
        halted = [key_of_job(halt.jobs[0].job) for halt in self.incident.halts]
        return sample([*halted, *map(key_of, self.due)])

    @cached_property
    def causes(self) -> tuple[str, ...]:
        """The ways in which it fails now, that of its example first."""
        if not self.incident.example:
            return ()
        most = 1 if self.incident.state is State.BROKEN else RECENT_FAILURES
        recent = (one for verdict in self.due for one in verdict.telling_failures()[-most:])
        usual = [key for key, _ in Counter(map(cause_key, recent)).most_common(MOST_CAUSES)]
        return tuple(dict.fromkeys([cause_key(self.incident.example), *usual]))[:MOST_CAUSES]


class Topics:
    def __init__(self, assessment: Assessment, cases: Mapping[str, Case]) -> None:
        self._assessment, self._cases = assessment, cases

    @cached_property
    def by_id(self) -> dict[str, Topic]:
        """The costliest first."""
        due = {id(verdict) for case in self._cases.values() for verdict in case.due}
        topics = (
            Topic(incident, tuple(verdict for verdict in incident.verdicts if id(verdict) in due))
            for incident in self._assessment.incidents
        )
        return {topic.incident.id: topic for topic in topics if topic.due or topic.incident.halts}

    def of(self, verdict: Verdict) -> Topic | None:
        incident = self._assessment.incident_of(verdict)
        return self.by_id.get(incident.id) if incident else None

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
        if record.verdict is None:  # filed for a cause, of whose tests it lists only twenty
            for case in filter(None, map(self._cases.get, record.causes)):
                since = {id(verdict): case.of(verdict)[0].job.time for verdict in case.due}
                found += [one for one in case.due if not record.settled or since[id(one)] <= record.settled]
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
                by_key[short_hash(parts(spelling)[-2:])].append(verdict)  # as ledger 1 and its markers have it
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
    return tuple(sorted(set(keys))[:MOST_KEYS])
