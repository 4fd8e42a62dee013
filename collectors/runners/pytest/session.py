"""What a pytest session printed, and how its three accounts of the failures add up to one.

The progress lines, the sections under FAILURES and the short summary may each be missing, and a test may print
lines that look like any of them. The closing counts say which to believe.
"""

import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from collectors.records import Failure, Flaw, Kind, Outcome, Selection
from collectors.runners.core.crashes import stack_dumps, stated_cause, sudden_failure
from collectors.runners.core.session import UNEXPLAINED, MemoryBudget, Relation, RunnerSession
from collectors.runners.pytest import names
from collectors.runners.pytest.progress import FailureEvent, PytestProgress

_LOST_WORKER = re.compile(r"crashed while running")
_SUBTEST_LABEL = re.compile(r" (?:\[|\(\w+=|\(<subtest>)")


@dataclass(frozen=True, slots=True)
class FailureSection:
    word: str  # FAILED, ERROR or RERUN
    title: str
    failure: Failure
    path: str | None = None
    node: str | None = None  # where the text gives it
    teardown: bool = False
    doubtful: bool = False  # it came in another section's captured output


@dataclass(slots=True)
class PytestSession:
    run: RunnerSession
    budget: MemoryBudget
    progress: PytestProgress
    announced: bool = False  # its first line was seen
    verbose: bool = False
    root: str = ""
    selected: int | None = None
    deselected: int = 0
    filters: str = ""  # the command's -m, -k and --deselect
    partial: bool = False  # it is a shard, a retry, or was given single tests
    sections: list[FailureSection] = field(default_factory=list)
    summary: list[FailureEvent] = field(default_factory=list)
    summary_passes: list[str] = field(default_factory=list)
    summary_skips: list[str] = field(default_factory=list)
    uncollected: dict[str, str] = field(default_factory=dict)  # file: why
    interruption: str = ""
    counts: Counter[str] | None = None
    reporting: bool = False  # the tests are over


def conclude(session: PytestSession, ending: str) -> None:
    run, progress = session.run, session.progress
    running, output = progress.running, str(progress.output)
    progress.settle()
    if session.counts is None and not session.announced and progress.complete and not progress.noisy:
        session.counts = _counts_of_marks(progress.marks)  # -qq prints no closing line
    events = _failures(session)
    _lay_failures(session, events)
    if session.counts is None:
        _lay_sudden_end(session, running, output, ending)
    else:
        _check_passes(session, session.counts, events)
        _check_wholeness(session, session.counts)
    for path, why in session.uncollected.items():
        run.flag(Flaw.COLLECTION_ERROR, f"pytest could not collect {path}" + (f": {why}" if why else ""))
    run.unnamed_failed += len(session.uncollected)
    run.selection = _selection(session)
    _settle_passes(session, events)


def _selection(session: PytestSession) -> Selection | None:
    if session.run.relation is Relation.RETRY:
        return None  # whether a job needed one says nothing of which tests it has
    counts = session.counts or Counter()
    deselected = counts["deselected"] or session.deselected
    filtered_in_workers = session.filters and session.progress.distributed  # xdist does not count what it leaves out
    if not (deselected or filtered_in_workers):
        return None
    return Selection(session.filters, session.selected or _tests_run(counts), deselected)


def _tests_run(counts: Counter[str]) -> int:
    return sum(counts[word] for word in ("passed", "failed", "error", "skipped", "xfailed", "xpassed"))


def _counts_of_marks(marks: Counter[str]) -> Counter[str] | None:
    if not marks:
        return None
    return Counter(passed=marks["."], failed=marks["F"], error=marks["E"], skipped=marks["s"] + marks["x"] + marks["X"])


def _failures(session: PytestSession) -> list[FailureEvent]:
    counts = session.counts
    failed = _choose(session, "FAILED", counts["failed"] if counts is not None else None)
    errors = _choose(
        session, "ERROR", max(0, counts["error"] - len(session.uncollected)) if counts is not None else None
    )
    return _choose(session, "RERUN", None) + failed + errors


def _choose(session: PytestSession, word: str, counted: int | None) -> list[FailureEvent]:
    shown = [event for event in session.progress.events if event.word.endswith(word)]
    listed = [event for event in session.summary if event.word.endswith(word)]
    if len(listed) == counted and not session.verbose:
        return listed
    if len(listed) == counted and _titles(listed) == _titles(shown):
        return listed  # older versions give paths from the root folder here, and from the current one there
    events = _union(listed, shown)
    if counted is not None and len(events) > counted:
        # A message of several lines may hold what looks like another entry of the summary.
        titles = {_plain_title(section) for section in session.sections} | {names.title_of(each.test) for each in shown}
        confirmed = _union([event for event in listed if names.title_of(event.test) in titles], shown)
        events = confirmed if confirmed and len(confirmed) == counted else events
    if counted is None or len(events) < counted:
        events += _only_in_sections(session, word, events, counted)
    if counted is not None and len(events) != counted:
        marked = session.progress.marks["F" if word == "FAILED" else "E"]
        if len(events) < counted and marked == counted and not events:
            session.run.unnamed_failed += counted  # --tb=no with no summary
        else:
            session.run.check_failures(counted, len(events))
    return events


def _titles(events: list[FailureEvent]) -> Counter[str]:
    return Counter(names.title_of(event.test) for event in events)


def _union(listed: list[FailureEvent], shown: list[FailureEvent]) -> list[FailureEvent]:
    spare = Counter(event.test for event in listed)
    events = list(listed)
    for event in shown:
        spare[event.test] -= 1
        if spare[event.test] < 0:
            events.append(event)
    return events


def _only_in_sections(
    session: PytestSession, word: str, events: list[FailureEvent], counted: int | None
) -> list[FailureEvent]:
    sections = [section for section in session.sections if section.word == word]
    if counted is not None and len(sections) > counted:
        sections = [section for section in sections if not section.doubtful or section.path]
    files = session.progress.failing_files.get(word[0], [])
    if len(files) != len(sections):
        files = [None] * len(sections)
    titles = _titles(events)
    found = []
    for section, file in zip(sections, files, strict=True):
        title = _plain_title(section)
        titles[title] -= 1
        if titles[title] < 0 and section.title:
            node = section.node or names.node_of(_without_label(section.title), file or section.path)
            found.append(FailureEvent(node, word))
    return found


def _without_label(title: str) -> str:
    """A subtest's title is its test's, and a label."""
    for label in list(_SUBTEST_LABEL.finditer(title))[:20]:
        head = title[: label.start()]
        if head.count("[") == head.count("]") and head != "[doctest]" and (head[-1:] == "]" or " " not in head):
            return head
    return title


def _plain_title(section: FailureSection) -> str:
    return names.title_of(section.node) if section.node else _without_label(section.title).removeprefix("[doctest] ")


def _explanations(session: PytestSession, events: list[FailureEvent]) -> list[FailureSection | None]:
    """Each event's section: by title, in order where titles repeat, and for the rest by order alone."""
    by_title: dict[tuple[str, str], deque[FailureSection]] = defaultdict(deque)
    wanted = {names.title_of(event.test) for event in events}
    for section in session.sections:
        by_title[section.word, section.title if section.title in wanted else _plain_title(section)].append(section)
    found: list[FailureSection | None] = []
    for event in events:
        queue = by_title[event.word.removeprefix("SUB"), names.title_of(event.test)]
        found.append(queue.popleft() if queue else None)
    for word in ("FAILED", "ERROR"):
        left = {id(section) for (kind, _), queue in by_title.items() if kind == word for section in queue}
        spare = [section for section in session.sections if id(section) in left]
        bare = [at for at, event in enumerate(events) if event.word.endswith(word) and found[at] is None]
        if len(spare) == len(bare):
            for at, section in zip(bare, spare, strict=True):
                found[at] = section
    return found


def _lay_failures(session: PytestSession, events: list[FailureEvent]) -> None:
    run = session.run
    seconds = {event.test: event.seconds for event in session.progress.events}
    last_tries: dict[str, list[Failure]] = defaultdict(list)
    for event, section in zip(events, _explanations(session, events), strict=True):
        if section and (section.failure is not UNEXPLAINED or not event.message):
            failure = section.failure
        elif _LOST_WORKER.search(event.message):
            failure = lost_worker(session, event.test, event.message)
        else:
            failure = session.budget.failure(event.message)
        if event.word == "RERUN":
            run.fail(event.test, failure, seconds.get(event.test)).outcome = Outcome.PASSED
        elif not (last_tries[event.test] and "failed subtest" in failure.excerpt[:200]):
            last_tries[event.test].append(failure)
    for test, failures in last_tries.items():
        run.fail_once(test, failures, seconds.get(test))


def lost_worker(session: PytestSession, test: str, text: str) -> Failure:
    frame = f" in {names.function_of(test)}\n"
    dump = next((dump for dump in reversed(session.progress.dumps) if frame in dump + "\n"), "")
    return session.budget.failure(f"{dump}\n{text}", stated_cause(dump) or Kind.CRASH)


def _lay_sudden_end(session: PytestSession, running: str | None, output: str, ending: str) -> None:
    run, progress = session.run, session.progress
    if not (session.announced or run.has_tests or progress.marks):
        return  # a stray line looked like pytest's
    dump = "".join(stack_dumps(output))
    test = None if session.reporting else running or names.running_test(dump, session.root)
    half_a_verdict = output.strip() and any(word.startswith(output.strip()) for word in ("PASSED", "SKIPPED", "XFAIL"))
    if half_a_verdict or (progress.distributed and not stated_cause(output + ending)):
        test = None
    if test and (failure := sudden_failure(session.budget, dump or output, ending)):
        run.fail(test, failure).outcome = Outcome.FAILED
    if not progress.noisy:
        named = sum(tries.outcome is Outcome.FAILED for name, tries in run.failed.items() if name != test)
        run.unnamed_failed += max(0, progress.marks["F"] + progress.marks["E"] - named)
    run.passed.fill_to(progress.marks["."])
    run.skipped.fill_to(progress.marks["s"] + progress.marks["x"])
    if session.interruption:
        run.flag(Flaw.STOPPED_EARLY, f"pytest stopped early: {session.interruption}")
    run.cut_short(test or progress.file)


def _check_passes(session: PytestSession, counts: Counter[str], events: list[FailureEvent]) -> None:
    run, progress = session.run, session.progress
    shown, passed = run.passed.total, counts["passed"]
    if shown > passed or (session.verbose and shown + progress.unresolved < passed):
        run.check_count("passed", passed, shown)
    elif progress.marks and session.announced and not (progress.noisy or progress.distributed or shown):
        run.check_count("passed", passed, progress.marks["."])
        if not progress.marks["u"] and counts["failed"] < progress.marks["F"]:
            run.check_count("failed", counts["failed"], progress.marks["F"])
    if not shown:
        run.passed.add(session.summary_passes[:passed])
    run.skipped.add([test for test in session.summary_skips if test not in run.skipped.counts])
    # A test that passes and then fails in teardown, or in a subtest, is counted twice by pytest.
    in_call = {names.title_of(event.test) for event in events if event.word == "FAILED"}
    twice = {section.title for section in session.sections if section.teardown and section.title not in in_call}
    twice |= {names.title_of(event.test) for event in events if event.word == "SUBFAILED"} - in_call
    retried = [test for test, tries in run.failed.items() if tries.outcome is Outcome.PASSED]
    unshown = sum(test not in run.passed.counts and test not in run.skipped.counts for test in retried)
    run.passed.fill_to(passed - unshown - (0 if run.passed.total else len(twice)))
    run.skipped.fill_to(counts["skipped"] + counts["xfailed"] + counts["xpassed"])


def _check_wholeness(session: PytestSession, counts: Counter[str]) -> None:
    run, progress = session.run, session.progress
    ran = _tests_run(counts)
    short = session.selected is not None and ran < session.selected
    reached_end = progress.complete if progress.metered else session.selected is not None and not short
    if session.interruption and not (reached_end and "stopping after" in session.interruption):
        run.flag(Flaw.STOPPED_EARLY, f"pytest stopped early: {session.interruption}")
    elif ran and not reached_end and short and (progress.metered or counts["failed"] or counts["error"]):
        run.flag(Flaw.STOPPED_EARLY, f"pytest ran {ran} of {session.selected} tests")
    if run.problems or run.unnamed_failed or session.uncollected:
        return
    if run.relation is Relation.RETRY and ran == counts["passed"] + counts["failed"] + counts["error"]:
        run.retried = ran
    if session.partial or short or run.passed.counts:
        return
    if session.announced and progress.files:
        run.covered = [file for file, any_passed in progress.files.items() if any_passed]
    elif session.announced or (progress.marks and not progress.files):
        run.cover_whole_suite()


def _settle_passes(session: PytestSession, events: list[FailureEvent]) -> None:
    """A test that was run again ends as its last try did."""
    run = session.run
    late = {event.test for event in events if event.word in ("ERROR", "SUBFAILED")}
    for test, tries in run.failed.items():
        if tries.outcome is Outcome.FAILED:
            tries.passes = 0 if test in late or not session.verbose else run.passed.counts[test]
        elif test in run.passed.counts or (test not in run.skipped.counts and _all_failures_named(session)):
            tries.passes = max(1, run.passed.counts[test])
        else:
            tries.outcome = Outcome.SKIPPED if test in run.skipped.counts else Outcome.FAILED


def _all_failures_named(session: PytestSession) -> bool:
    return session.counts is not None and not session.run.unnamed_failed and not session.interruption
