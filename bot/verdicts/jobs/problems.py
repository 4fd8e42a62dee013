"""What keeps a job's files, taken together, from being the whole story of its tests."""

from bot.verdicts.snapshot import StoredFile, StoredJob
from collectors.logs.unread import failed_job
from collectors.records import Flaw, Job, Problem

_BAD_ENDS = {"failure", "timed_out", "cancelled", "aborted", "unstable"}  # the last two are Jenkins' words
_HIDE_NO_FAILURE = {Flaw.NO_TESTS, Flaw.CUT_SHORT, Flaw.STOPPED_EARLY, Flaw.COLLECTION_ERROR}

FileProblem = tuple[str, Problem]  # with its file's name


def ended_badly(job: Job) -> bool:
    """Say whether CI reports that the job failed or was stopped."""
    return job.conclusion in _BAD_ENDS


def has_failed(stored: StoredJob) -> bool:
    """Say whether the job failed, by the word of CI or of a runner that is not understood."""
    if ended_badly(stored.job):
        return True
    return any(problem.flaw is Flaw.UNKNOWN_RUN for file in stored.files for problem in file.problems)


def problems_of_files(stored: StoredJob, has_tests: bool) -> list[FileProblem]:
    """Return the problems of a job's files. Beside a file with tests, one with none is no problem."""
    numbered = [(rank, file.name, problem) for file in stored.files for rank, problem in enumerate(file.problems)]
    if not numbered:
        return []
    # Each file's first problem comes before any file's second, so that a list which is cut still names every bad file.
    numbered.sort(key=lambda entry: (entry[2].flaw is Flaw.NO_TESTS, entry[0], entry[1]))
    problems = [(name, problem) for _, name, problem in numbered]
    made_up_for = set()
    if has_tests:
        made_up_for.add(Flaw.NO_TESTS)
    if _names_a_retry(stored):  # as a JUnit file does, beside a log that only counts them
        made_up_for.add(Flaw.UNNAMED_RETRIES)
    return [(name, problem) for name, problem in problems if problem.flaw not in made_up_for]


def _names_a_retry(stored: StoredJob) -> bool:
    flawless = [file for file in stored.files if not file.problems]
    return any(result.passes and result.failures for file in flawless for result in file.results)


def may_name_false_passes(problems: list[FileProblem], has_only_unnamed_failures: bool) -> bool:
    """Say whether a test that the job names as passed may also have failed in it."""
    flaws = {problem.flaw for _, problem in problems}
    if Flaw.UNNAMED_RETRIES in flaws:
        return True
    return has_only_unnamed_failures and Flaw.COLLECTION_ERROR not in flaws


def unexplained_end(job: Job) -> FileProblem:
    """Return the problem of a job that ended badly, although its files show nothing wrong."""
    return "its result", failed_job(f"has the result {job.conclusion}")


def hides_failures(file: StoredFile) -> bool:
    """Say whether a test may have failed in the file without being named."""
    if file.unnamed_failed:
        return True
    return any(problem.flaw not in _HIDE_NO_FAILURE for problem in file.problems)
