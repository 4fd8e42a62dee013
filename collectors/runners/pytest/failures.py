"""Adds pytest's three accounts of its failures up to one.

The progress lines ("shown"), the sections under FAILURES and the short summary ("listed") may each be missing, and a
test may print lines that look like any of them. The closing counts say which to believe.
"""

from collections import Counter, defaultdict, deque
from itertools import chain

from collectors.records import Failure, Outcome
from collectors.runners.core.session import UNEXPLAINED
from collectors.runners.pytest import names
from collectors.runners.pytest.progress import FailureEvent
from collectors.runners.pytest.sections import failure_of_lost_worker
from collectors.runners.pytest.session import FailureSection, PytestSession

_MARK_OF = {"FAILED": "F", "ERROR": "E", "RERUN": "R"}


def failure_events(session: PytestSession) -> list[FailureEvent]:
    """Gives one event for each failure that is believed. Where they do not match the counts, it flags the run."""
    counted_failures = counted_errors = None
    if session.counts is not None:
        counted_failures = session.counts["failed"]
        counted_errors = max(0, session.counts["error"] - len(session.uncollected))
    failures = _believed_events(session, "FAILED", counted_failures)
    errors = _believed_events(session, "ERROR", counted_errors)
    reruns = _believed_events(session, "RERUN", None)
    return reruns + failures + errors


def _believed_events(session: PytestSession, word: str, counted: int | None) -> list[FailureEvent]:
    # By their ending, so that SUBFAILED is among the FAILED.
    shown = [event for event in session.progress.events if event.word.endswith(word)]
    listed = [event for event in session.summary_failures if event.word.endswith(word)]
    if len(listed) == counted and not session.is_verbose:
        return listed
    if len(listed) == counted and _titles(listed) == _titles(shown):
        return listed  # older versions give paths from the root folder here, and from the current one there

    events = _union(listed, shown)
    if counted is None:
        return events + _only_in_sections(session, word, events, counted)
    if len(events) > counted:
        # A message of several lines may hold what looks like another entry of the summary.
        confirmed = _union(_confirmed(session, listed, shown), shown)
        if confirmed and len(confirmed) == counted:
            events = confirmed
    elif len(events) < counted:
        events += _only_in_sections(session, word, events, counted)

    if not events and session.progress.marks.counts[_MARK_OF[word]] == counted:
        session.run.unnamed_failed += counted  # --tb=no with no summary
    else:
        session.run.check_failures(counted, len(events))
    return events


def _titles(events: list[FailureEvent]) -> Counter[str]:
    return Counter(names.title_of(event.test) for event in events)


def _union(listed: list[FailureEvent], shown: list[FailureEvent]) -> list[FailureEvent]:
    """The listed events, and then the shown ones that are not among them. One test may have several."""
    unmatched = Counter(event.test for event in listed)
    events = list(listed)
    for event in shown:
        if unmatched[event.test]:
            unmatched[event.test] -= 1
        else:
            events.append(event)
    return events


def _confirmed(session: PytestSession, listed: list[FailureEvent], shown: list[FailureEvent]) -> list[FailureEvent]:
    """The listed events whose test also has a section or a progress line."""
    titles = {_title_of_test(section) for section in session.sections}
    titles.update(_titles(shown))
    return [event for event in listed if names.title_of(event.test) in titles]


def _only_in_sections(
    session: PytestSession, word: str, events: list[FailureEvent], counted: int | None
) -> list[FailureEvent]:
    """Makes an event for each section that has none yet."""
    sections = [section for section in session.sections if section.word == word]
    if counted is not None and len(sections) > counted:
        sections = [section for section in sections if section.path or not section.is_doubtful]
    # Marks and sections come in the same order, so if they are as many, a section's file is its mark's.
    files = session.progress.marks.files_of_failures.get(_MARK_OF[word], [])
    if len(files) != len(sections):
        files = [None] * len(sections)
    unmatched = _titles(events)
    new_events = []
    for section, file in zip(sections, files, strict=True):
        title = _title_of_test(section)
        if unmatched[title]:
            unmatched[title] -= 1
        elif section.title:
            node = section.node or names.node_of(names.without_subtest_label(section.title), file or section.path)
            new_events.append(FailureEvent(node, word))
    return new_events


def _title_of_test(section: FailureSection) -> str:
    """What `names.title_of` gives for the section's test."""
    if section.node:
        return names.title_of(section.node)
    return names.without_subtest_label(section.title).removeprefix("[doctest] ")


def record_failures(session: PytestSession, events: list[FailureEvent]) -> None:
    """Adds each event to the run as a failed try, with the best text that there is for it."""
    run = session.run
    seconds = {event.test: event.seconds for event in session.progress.events}
    last_tries: dict[str, list[Failure]] = {}
    for event, section in zip(events, _section_of_each(session, events), strict=True):
        failure = _failure_of(session, event, section)
        if event.word == "RERUN":
            tries = run.fail(event.test, failure, seconds.get(event.test))
            tries.outcome = Outcome.PASSED  # unless its last try fails too
        elif event.test in last_tries and "failed subtest" in failure.excerpt[:200]:
            continue  # it only counts the subtests' failures, which are there already
        else:
            last_tries.setdefault(event.test, []).append(failure)
    for test, failures in last_tries.items():
        run.fail_once(test, failures, seconds.get(test))


def _failure_of(session: PytestSession, event: FailureEvent, section: FailureSection | None) -> Failure:
    if section and section.failure is not UNEXPLAINED:
        return section.failure
    if section and not event.message:
        return UNEXPLAINED
    if "crashed while running" in event.message:
        return failure_of_lost_worker(session, event.test, event.message)
    return session.budget.failure(event.message)


def _section_of_each(session: PytestSession, events: list[FailureEvent]) -> list[FailureSection | None]:
    """Finds each event's section: by title, in order where titles repeat, and for the rest by order alone."""
    titles_of_events = _titles(events)
    unused: dict[tuple[str, str], deque[int]] = defaultdict(deque)  # indexes of sections, by word and title
    for index, section in enumerate(session.sections):
        title = section.title if section.title in titles_of_events else _title_of_test(section)
        unused[section.word, title].append(index)

    found: list[FailureSection | None] = []
    for event in events:
        indexes = unused[event.word.removeprefix("SUB"), names.title_of(event.test)]
        found.append(session.sections[indexes.popleft()] if indexes else None)

    left_over = [session.sections[index] for index in sorted(chain.from_iterable(unused.values()))]
    for word in ("FAILED", "ERROR"):
        sections = [section for section in left_over if section.word == word]
        lacking = [index for index, event in enumerate(events) if event.word.endswith(word) and found[index] is None]
        if len(sections) == len(lacking):
            for index, section in zip(lacking, sections, strict=True):
                found[index] = section
    return found
