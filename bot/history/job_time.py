"""How long a job took, where only its files say."""

from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta

from collectors.records import ParsedFile, holds_tests
from collectors.test_ids import own_name

JUNIT = ("junit",)  # the `runners` of a JUnit file


def seconds_of_files(files: Iterable[ParsedFile]) -> float | None:
    """Add up the times of a job's files. What both its logs and its JUnit files tell of counts once."""
    timed = {file.digest: file for file in files if file.seconds}.values()
    logs = [file for file in timed if file.runners != JUNIT]
    reports = [file for file in timed if file.runners == JUNIT]
    if not logs or not reports:
        return _total(timed) or None
    in_logs = {name for log in logs for name in _own_names(log)}
    apart = {report.digest for report in reports if _ran_apart(report, logs, in_logs)}
    beside_logs = _total(report for report in reports if report.digest not in apart)
    return max(_total(logs), beside_logs) + _total(report for report in reports if report.digest in apart)


def seconds_with_more_files(
    seconds: float, earlier_runners: Collection[tuple[str, ...]], new_files: Sequence[ParsedFile]
) -> float:
    """Return the time of a job that gains files. Of its earlier files, only their runners are known."""
    added = seconds_of_files(new_files) or 0
    are_junit = {runners == JUNIT for runners in (*earlier_runners, *(file.runners for file in new_files))}
    if len(are_junit) == 1:
        return seconds + added
    return max(seconds, added)  # a log and a JUnit file may tell of the same tests


def _total(files: Iterable[ParsedFile]) -> float:
    return sum(file.seconds or 0 for file in files)


def _own_names(file: ParsedFile) -> set[str]:
    return {own_name(test) for test in (*file.passed, *(result.test for result in file.results))}


def _ran_apart(report: ParsedFile, logs: Sequence[ParsedFile], in_logs: set[str]) -> bool:
    """Say whether the logs show that the JUnit file is of a run that none of them has."""
    for log in logs:
        if log.unnamed_passed or not holds_tests(log):
            return False  # it does not say which tests it ran
        if log.time and report.time and log.time <= report.time < log.time + timedelta(seconds=log.seconds or 0):
            return False
    return in_logs.isdisjoint(_own_names(report))
