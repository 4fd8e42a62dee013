"""Whether a run of the tests is green once quarantined tests' known failures are set aside. Pure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from bot.quarantine.entries import Entry
from bot.quarantine.watching import Watched
from bot.verdicts.identity import parts, same_test
from collectors.records import Failure, Outcome, Result

# The exit status by which a runner says "tests failed" and nothing worse. The outermost one in the output decides.
_WRAPPERS = {"bazel": 3, "ctest": 8}
_CATCH2_TESTS_FAILED = 42


@dataclass(frozen=True, slots=True)
class Ruling:
    status: int
    passed: tuple[str, ...]  # quarantined tests that ran, and never failed
    excused: tuple[tuple[str, Entry], ...]
    objections: tuple[str, ...]  # why it stays red


def rule(run: Watched, entries: Sequence[Entry], platform: str | None) -> Ruling:
    report = run.report
    failed_once = {result.test for result in report.results if result.failures}
    entries_of = _match(entries, {*run.passed, *report.skipped, *failed_once})
    passed = tuple(
        test for test in run.passed if test not in failed_once and any(e.holds_on(platform) for e in entries_of(test))
    )
    if run.status == 0:
        return Ruling(0, passed, (), ())
    failed = [result for result in report.results if result.outcome is Outcome.FAILED]
    excused, objections = [], list(_objections_to_run(run, bool(failed)))
    for result in failed:
        verdict = _excuse(result, entries_of(result.test), platform)
        if isinstance(verdict, Entry):
            excused.append((result.test, verdict))
        else:
            objections.append(f"{result.test}: {verdict}")
    return Ruling(run.status if objections else 0, passed, tuple(excused), tuple(objections))


def _match(entries: Sequence[Entry], tests: set[str]) -> Callable[[str], list[Entry]]:
    """An entry is for the test that it spells, or else for the only one that it could be a spelling of."""
    names = {parts(entry.test)[-1] for entry in entries}
    namesakes = defaultdict(list)
    for test in tests:
        if (name := parts(test)[-1]) in names:
            namesakes[name].append(test)
    matched: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        fitting = [test for test in namesakes[parts(entry.test)[-1]] if same_test(test, entry.test)]
        exact = [test for test in fitting if parts(test) == parts(entry.test)]
        for test in exact or (fitting if len(fitting) == 1 else ()):
            matched[test].append(entry)
    return lambda test: matched.get(test, [])


def _objections_to_run(run: Watched, has_failures: bool) -> Iterable[str]:
    report = run.report
    yield from (problem.detail for problem in report.problems)
    if report.unnamed_failed:
        yield f"the output counts {report.unnamed_failed} failed that it does not name"
    if run.other_fault:
        yield f'the output also says "{run.other_fault}"'
    if not has_failures:
        yield f"the command exited with status {run.status}, but no test failed"
    elif not _means_tests_failed(run):
        yield f'exit status {run.status} is not the runner\'s "tests failed"'


def _means_tests_failed(run: Watched) -> bool:
    runners = run.report.runners
    if wrapped := [status for runner, status in _WRAPPERS.items() if runner in runners]:
        return run.status == wrapped[0]
    if "catch2" in runners:  # older versions exit with the number of failures
        return run.status in (_CATCH2_TESTS_FAILED, sum(len(result.failures) for result in run.report.results))
    return run.status == 1


def _excuse(result: Result, entries: Sequence[Entry], platform: str | None) -> Entry | str:
    """An entry that excuses it, if every failed try has one; or else the objection."""
    here = [entry for entry in entries if entry.holds_on(platform)]
    if not here:
        elsewhere = ", ".join(sorted({str(entry.platform) for entry in entries}))
        this = f"this is {platform}" if platform else "neither --platform nor FLAKEWARDEN_PLATFORM is set"
        return f"it is quarantined only on {elsewhere}, and {this}" if entries else "it is not quarantined"
    found: Entry | str = "the output does not show why it failed"
    earlier = [failure for failure in result.failures[:-1] if failure != Failure()]  # a retry may print nothing
    for failure in (*earlier, *result.failures[-1:]):
        excusing = [entry for entry in here if entry.excuses(failure.signature)]
        if not excusing:
            return "; ".join(dict.fromkeys(str(entry.objection(failure.signature)) for entry in here))
        found = excusing[0]
    return found
