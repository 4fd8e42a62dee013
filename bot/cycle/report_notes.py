"""Copies into the history what the report shows of the bot's work, since the report reads no GitHub."""

from collections.abc import Iterator

from bot.history import notes
from bot.history.store import History
from bot.policy.holds import ReenablingProgress, find_held_tests, progress_of
from bot.policy.issues.tracking import issue_numbers
from bot.policy.situation import Situation
from bot.skips.model import Skip
from bot.skips.trial.progress import SkipDecision
from bot.support.strict_json import plain
from collectors.test_ids import file_of


def leave_notes_for_the_report(history: History, situation: Situation, repository_url: str | None) -> None:
    notes.BOT_ACTIONS.write(history, plain(situation.ledger.log))
    notes.ISSUES_BY_TEST.write(history, _issues_by_test(situation, repository_url))
    _copy_quarantine_list(history, situation)
    _copy_skip_trials(history, situation)


def _issues_by_test(situation: Situation, repository_url: str | None) -> dict[str, notes.IssueNote]:
    closed = {record.number for record in situation.ledger.issues.values() if record.settled}
    issues: dict[str, notes.IssueNote] = {}
    for (test, platform), number in issue_numbers(situation).items():
        url = f"{repository_url}/issues/{number}" if repository_url else None
        of_test = issues.setdefault(test, notes.IssueNote(number=number, url=url, by_platform={}))
        of_test["by_platform"][platform] = notes.IssueNote(number=number, url=url, closed=number in closed)
    return issues


def _copy_quarantine_list(history: History, situation: Situation) -> None:
    data = situation.repository.read(situation.settings.quarantine_file) or b""
    text = data.decode(errors="replace")
    copy = notes.QUARANTINE_LIST.read(history)
    if copy is None or copy["text"] != text:
        notes.QUARANTINE_LIST.write(history, {"time": situation.now.isoformat(), "text": text})


def _copy_skip_trials(history: History, situation: Situation) -> None:
    if not any(tracked.tried for tracked in situation.ledger.watches.values()):
        return  # which spares searching the checkout for skips
    from bot.skips.trial.sources import SourceOfTests  # late: it loads the parsers of Python and C++

    sources = SourceOfTests(situation.repository.read)
    known = notes.SKIP_TRIALS.read_all(history, any_version=True)
    for skip, note in _skip_trial_notes(situation):
        earlier = known.get(notes.skip_trial_key(note["platform"], note["key"]))
        if earlier and earlier.get("by") != "bot":
            continue  # what a person's own `skips trial` has counted is left as it is
        if not earlier or not _rests_on(note, earlier):
            note["source"] = sources.record(skip, map(file_of, note["tests"]))
        elif "source" in earlier:
            note["source"] = earlier["source"]
        notes.write_skip_trial(history, note)


def _rests_on(note: notes.SkipTrialNote, earlier: notes.SkipTrialNote) -> bool:
    """Whether a note tells of the same trial as an earlier one, or adds to its clean runs."""
    return note["time"] == earlier["time"] or 0 < earlier["passes"] <= note["passes"]


def _skip_trial_notes(situation: Situation) -> Iterator[tuple[Skip, notes.SkipTrialNote]]:
    for held in find_held_tests(situation):
        if held.skip is None:
            continue
        progress = progress_of(situation, held)
        tracked = progress.watch
        if tracked.tried:
            note = notes.SkipTrialNote(
                by="bot",
                time=plain(tracked.tried),
                key=held.skip.key,
                file=held.skip.file,
                line=held.skip.line,
                platform=held.platform,
                tests=list(held.tests),
                passes=tracked.clean_runs,
                processes=tracked.processes,
                needed=progress.needed,
                failure=tracked.failure,
                problem=None,
                decision=_decision_on(progress).value,
            )
            yield held.skip, note


def _decision_on(progress: ReenablingProgress) -> SkipDecision:
    if progress.watch.failure:
        return SkipDecision.KEEP
    if progress.earned:
        return SkipDecision.REMOVE
    return SkipDecision.MORE_RUNS
