"""Turns the notes on a pytest session into its results, and decides whether they are the whole story."""

from collections import Counter

from collectors.records import Flaw, Outcome, Selection
from collectors.runners.core.crashes import stack_dumps, stated_cause, sudden_failure
from collectors.runners.core.session import Relation
from collectors.runners.pytest import names, retries
from collectors.runners.pytest.failures import failure_events, record_failures
from collectors.runners.pytest.progress import FailureEvent
from collectors.runners.pytest.ranks import join_ranks
from collectors.runners.pytest.session import PytestSession


def conclude(session: PytestSession, ending: str) -> None:
    """Completes `session.run`. `ending` is what was said from outside about how the run ended."""
    join_ranks(session)
    run, progress = session.run, session.progress
    running_test = progress.running_test
    last_output = str(progress.output)
    progress.end_test()
    if session.counts is None:
        session.counts = _counts_of_marks(session)

    retries.name_retried_tries(session)
    events = failure_events(session)
    retries.check_retries_are_named(session, has_named_retries=any(event.word == "RERUN" for event in events))
    record_failures(session, events)
    if session.counts is None:
        _conclude_cut_short(session, running_test, last_output, ending)
    else:
        _check_passes(session, session.counts)
        _count_unnamed(session, session.counts, events)
        _check_for_early_stop(session, session.counts)
        _note_what_is_covered(session, session.counts)
    for path, reason in session.uncollected.items():
        detail = f"pytest could not collect {path}"
        run.flag(Flaw.COLLECTION_ERROR, f"{detail}: {reason}" if reason else detail)
        run.unnamed_failed += 1
    run.selection = _selection(session)
    _settle_last_tries(session, events)


def _counts_of_marks(session: PytestSession) -> Counter[str] | None:
    """With -qq there is no closing line. Clean marks that reach 100% stand in for it."""
    marks = session.progress.marks
    if session.is_announced or not session.progress.is_complete:
        return None
    if marks.are_noisy or not marks.counts:
        return None
    counts = marks.counts
    return Counter(
        passed=counts["."],
        failed=counts["F"],
        error=counts["E"],
        skipped=counts["s"] + counts["x"] + counts["X"],
        rerun=counts["R"],
    )


def _tests_run(counts: Counter[str]) -> int:
    return sum(counts[word] for word in ("passed", "failed", "error", "skipped", "xfailed", "xpassed"))


def _conclude_cut_short(session: PytestSession, running_test: str | None, output: str, ending: str) -> None:
    run, marks = session.run, session.progress.marks
    if not (session.is_announced or run.has_tests or marks.counts):
        return  # a stray line looked like pytest's
    dump = "".join(stack_dumps(output))
    blamed = None
    if _may_blame_a_test(session, output, ending):
        blamed = running_test or names.running_test(dump, session.root)
    if blamed:
        failure = sudden_failure(session.budget, dump or output, ending)
        if failure:
            run.fail(blamed, failure).outcome = Outcome.FAILED

    if not marks.are_noisy:
        named = [test for test in run.still_failing() if test != blamed]
        run.unnamed_failed += max(0, marks.counts["F"] + marks.counts["E"] - len(named))
    run.passed.fill_to(marks.counts["."])
    run.skipped.fill_to(marks.counts["s"] + marks.counts["x"])
    if session.interruption:
        run.flag(Flaw.STOPPED_EARLY, f"pytest stopped early: {session.interruption}")
    run.cut_short(blamed or marks.file)


def _may_blame_a_test(session: PytestSession, output: str, ending: str) -> bool:
    """Whether the run's sudden end can be laid at the test that was running."""
    if session.tests_are_over:
        return False
    last_words = output.strip()
    if last_words and any(word.startswith(last_words) for word in ("PASSED", "SKIPPED", "XFAIL")):
        return False  # the log was cut in the middle of a good verdict
    if session.progress.is_distributed:
        return stated_cause(output + ending) is not None  # a test can end its worker, but hardly the whole run
    return True


def _check_passes(session: PytestSession, counts: Counter[str]) -> None:
    """Compares the closing counts with the progress lines, where those can be counted."""
    run, progress, marks = session.run, session.progress, session.progress.marks
    shown = run.passed.total
    counted = counts["passed"]
    is_missing_passes = session.is_verbose and shown + progress.lost_verdicts < counted
    if shown > counted or is_missing_passes:
        run.check_count("passed", counted, shown)
        return
    if shown or not marks.counts or not session.is_announced:
        return
    if marks.are_noisy or progress.is_distributed:
        return
    run.check_count("passed", counted, marks.counts["."])
    has_failed_subtests = marks.counts["u"] > 0
    if not has_failed_subtests and counts["failed"] < marks.counts["F"]:
        run.check_count("failed", counts["failed"], marks.counts["F"])


def _count_unnamed(session: PytestSession, counts: Counter[str], events: list[FailureEvent]) -> None:
    """Adds the passes and skips that the summary names, and then those that were only counted."""
    run = session.run
    passed = counts["passed"]
    if not run.passed.total:
        run.passed.add(session.summary_passes[:passed])
    run.skipped.add([test for test in session.summary_skips if test not in run.skipped.counts])

    for test, tries in run.failed.items():
        is_named = test in run.passed.counts or test in run.skipped.counts
        if tries.outcome is Outcome.PASSED and not is_named:
            passed -= 1  # its pass on a rerun is part of its own result
    if not run.passed.total:
        passed -= len(_counted_twice(session, events))
    run.passed.fill_to(passed)
    run.skipped.fill_to(counts["skipped"] + counts["xfailed"] + counts["xpassed"])


def _counted_twice(session: PytestSession, events: list[FailureEvent]) -> set[str]:
    """The titles of tests that pytest counts as passed, though they failed in teardown or in a subtest."""
    in_teardown = {section.title for section in session.sections if section.in_teardown}
    in_subtest = {names.title_of(event.test) for event in events if event.word == "SUBFAILED"}
    in_call = {names.title_of(event.test) for event in events if event.word == "FAILED"}
    return (in_teardown | in_subtest) - in_call


def _ran_too_few(session: PytestSession, counts: Counter[str]) -> bool:
    return session.selected is not None and _tests_run(counts) < session.selected


def _check_for_early_stop(session: PytestSession, counts: Counter[str]) -> None:
    progress = session.progress
    ran_too_few = _ran_too_few(session, counts)
    ran_all_selected = session.selected is not None and not ran_too_few
    reached_end = progress.is_complete if progress.has_meter else ran_all_selected

    if session.interruption:
        if reached_end and "stopping after" in session.interruption:
            return  # -x stopped it at the very last test
        session.run.flag(Flaw.STOPPED_EARLY, f"pytest stopped early: {session.interruption}")
        return
    # pytest 3 does not say that it stopped.
    tests_run = _tests_run(counts)
    if reached_end or not ran_too_few or not tests_run:
        return
    if progress.has_meter or counts["failed"] or counts["error"]:
        session.run.flag(Flaw.STOPPED_EARLY, f"pytest ran {tests_run} of {session.selected} tests")


def _note_what_is_covered(session: PytestSession, counts: Counter[str]) -> None:
    """Notes what a flawless run lets others infer about the passes that it does not name."""
    run, marks = session.run, session.progress.marks
    if run.problems or run.unnamed_failed or session.uncollected:
        return
    tests_run = _tests_run(counts)
    skipped_none = tests_run == counts["passed"] + counts["failed"] + counts["error"]
    if run.relation is Relation.RETRY and skipped_none:
        run.retried = tests_run

    if session.is_partial or _ran_too_few(session, counts) or run.passed.counts:
        return
    if not marks.has_passes:  # no file is named, as with -q
        if session.is_announced or marks.counts:
            run.cover_whole_suite()
    elif session.is_announced:  # else the log may have begun in the middle of a file
        run.covered = [file for file, has_passes in marks.has_passes.items() if has_passes]


def _selection(session: PytestSession) -> Selection | None:
    if session.run.relation is Relation.RETRY:
        return None  # whether a job needed one says nothing of which tests it has
    counts = session.counts or Counter()
    deselected = counts["deselected"] or session.deselected
    filtered_in_workers = session.filters and session.progress.is_distributed  # xdist does not count what it leaves out
    if not (deselected or filtered_in_workers):
        return None
    return Selection(session.filters, selected=session.selected or _tests_run(counts), deselected=deselected)


def _settle_last_tries(session: PytestSession, events: list[FailureEvent]) -> None:
    """Gives each test that failed its number of passes. One that was run again ends as its last try did."""
    run = session.run
    failed_outside_call = {event.test for event in events if event.word in ("ERROR", "SUBFAILED")}
    all_failures_are_named = session.counts is not None and not run.unnamed_failed and not session.interruption
    for test, tries in run.failed.items():
        if tries.outcome is Outcome.FAILED:
            # A PASSED before a failed teardown is no pass.
            can_count_passes = session.is_verbose and test not in failed_outside_call
            tries.passes = run.passed.counts[test] if can_count_passes else 0
        elif test in run.passed.counts:
            tries.passes = run.passed.counts[test]
        elif test in run.skipped.counts:
            tries.outcome = Outcome.SKIPPED
        elif all_failures_are_named:
            tries.passes = 1  # its last try is not among the failures
        else:
            tries.outcome = Outcome.FAILED
