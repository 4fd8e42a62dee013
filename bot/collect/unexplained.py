"""Points out the jobs that failed or were stopped, and in which no failing test was read."""

from bot.support.formatting import counted
from bot.verdicts.jobs.problems import ended_badly
from collectors.records import Job, JobKey, holds_a_failed_test, holds_tests
from collectors.sources.source import FetchedJob


class UnexplainedJobs:
    """Is shown what a collection stores. A job's log comes first, and an artifact can explain it later."""

    def __init__(self) -> None:
        self._jobs: dict[JobKey, Job] = {}
        self._with_tests: set[JobKey] = set()

    def add(self, fetched: FetchedJob, has_logs: bool) -> None:
        job = fetched.job
        if any(map(holds_a_failed_test, fetched.files)):
            self._jobs.pop(job.key, None)
        elif has_logs and fetched.files and ended_badly(job):
            self._jobs[job.key] = job
            if any(map(holds_tests, fetched.files)):
                self._with_tests.add(job.key)

    def warning(self) -> str | None:
        """Gives one line for them all. Its example ran tests, if any did: the others may only lint or build."""
        if not self._jobs:
            return None
        example = max(self._jobs.values(), key=lambda job: job.key in self._with_tests)
        return (
            f"No failing test was read in {counted(len(self._jobs), 'job')} that failed or stopped, such as "
            f"{example.name} of run {example.run}. Such a job clears no test. If a test failed there, have the job "
            f"publish JUnit XML. To see what was read: flakewarden parse {example.url or 'LOG'}"
        )
