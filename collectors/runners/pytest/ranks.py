"""One session that several processes print into one stream, as MPI's ranks do when their lines have no tags.

A verdict then lands beside another rank's test, so the progress lines cannot be believed. Each rank's failures and its
closing line can.
"""

from collections import Counter

from collectors.runners.core.session import OutcomeCounts, Tries
from collectors.runners.pytest.progress import PytestProgress
from collectors.runners.pytest.session import FailureSection, PytestSession


def join_ranks(session: PytestSession) -> None:
    """Makes the notes on several ranks those of one session, in which a test has failed if it did on any rank."""
    run = session.run
    finished = len(session.counts_of_ranks)
    if 0 < finished < session.ranks:
        run.cut_short()
    if finished < 2:
        return  # the others may as well have been sessions that died at their start
    run.passed = OutcomeCounts(session.budget)
    run.skipped = OutcomeCounts(session.budget)
    session.progress = PytestProgress(run)
    session.is_verbose = False
    session.summary_passes = list(dict.fromkeys(session.summary_passes))
    session.summary_failures = list({(event.test, event.word): event for event in session.summary_failures}.values())
    session.retried_tries = list({(one.name, one.failure.signature): one for one in session.retried_tries}.values())
    session.sections = _one_of_each(session.sections)

    counts = Counter(max(session.counts_of_ranks, key=lambda counts: counts["failed"] + counts["error"]))
    for word in ("FAILED", "ERROR"):
        listed = sum(event.word == word for event in session.summary_failures)
        in_sections = sum(section.word == word and not section.is_doubtful for section in session.sections)
        on_other_ranks = max(0, max(listed, in_sections) - counts[word.lower()])
        counts[word.lower()] += on_other_ranks
        counts["passed"] = max(0, counts["passed"] - on_other_ranks)
    session.counts = counts


def _one_of_each(sections: list[FailureSection]) -> list[FailureSection]:
    joined: dict[tuple[str, str], FailureSection] = {}
    for section in sections:
        first = joined.setdefault((section.word, section.title), section)
        tries = Tries([first.failure])
        tries.take_from_a_copy(Tries([section.failure]))
        joined[section.word, section.title] = first._replace(
            failure=tries.failures[-1], path=first.path or section.path
        )
    return list(joined.values())
