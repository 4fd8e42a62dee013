"""An incident in a few words: which tests, how they fail, and what to do next."""

import re
from collections.abc import Sequence

from bot.support.formatting import counted, cut_end, cut_start, short_commit
from bot.verdicts.identity.functions import function_of, name_of
from bot.verdicts.incidents.model import EnvironmentChange, Incident, NewWay
from bot.verdicts.model import Basis, Occurrence, Onset, State, Verdict, blames_the_machine
from collectors.records import Kind, Signature
from collectors.signatures import is_unexpected_pass, looks_like_a_bug, steady_words
from collectors.test_ids import is_native

MAX_NAME_LENGTH = 44
MAX_WHAT_LENGTH = 70
LONG_PAUSE_DAYS = 7  # between two jobs, in which the machine may have changed

_BY_KIND = {
    Kind.TOLERANCE: "not equal to tolerance",
    Kind.BOUND: "past its limit",
    Kind.EXACT: "values are not equal",
    Kind.NAN: "NaN or infinity",
    Kind.SHAPE: "wrong shape",
    Kind.GRADIENT: "gradients differ",
}
_WITHOUT_A_MESSAGE = {Kind.TIMEOUT: "times out", Kind.CRASH: "crashes"}
_FOLDERS = re.compile(r"(?<![\w.-])(?:(?:/[\w.@+~-]+){1,40}/|[A-Za-z]:(?:\\[\w.@+~-]+){1,40}\\)(?=[\w.])")
# What compilers and harnesses put before the cause: "a.cc:3:9: error: ", "failed, ERROR on proc 0: ".
_PREAMBLE = re.compile(r"^.{0,80}?\b(?:ERROR|error)(?: [\w ]{1,20})?: (?=.{12})|^(?:failed|FAILED)[,:] (?=.{12})")


def short_name(test: str) -> str:
    """Return a function's own name. In GoogleTest that says little without its suite."""
    function = function_of(test)
    return function if is_native(function) and "/" not in function else name_of(function)


def subject_of(name: str, cases: int, other_functions: int) -> str:
    """Name an incident's tests, as in "test_zoom (16 cases) and 1 more"."""
    subject = cut_start(name, MAX_NAME_LENGTH)
    if cases > 1:
        subject += f" ({cases:,} cases)"
    if other_functions:
        subject += f" and {other_functions:,} more"
    return subject


def what_happens(signature: Signature, alike: Sequence[Signature]) -> str:
    """Say how a test fails, without what differs between the `alike` failures, so that it reads the same tomorrow."""
    if is_unexpected_pass(signature):
        return "expected failure now passes"
    if signature.kind in _BY_KIND:
        return _BY_KIND[signature.kind]
    message = _with_exception(_steady_message(signature, alike), signature)
    if not message:
        return _WITHOUT_A_MESSAGE.get(signature.kind, "fails with no message")
    return cut_end(message, MAX_WHAT_LENGTH)


def _steady_message(signature: Signature, alike: Sequence[Signature]) -> str:
    message = _tidy(signature.message)
    source = " ".join(str(signature.details.get("source", "")).split())
    is_bare_assert = not message or message.startswith("assert ")
    if is_bare_assert and source.startswith("assert "):
        return source  # `assert False` says less than the statement
    if any(_tidy(other.message) != message for other in alike):
        return steady_words(message).replace("#", "N")
    return message


def _with_exception(message: str, signature: Signature) -> str:
    exception = (signature.exception or "").rpartition(".")[2]
    if not message:
        return exception
    if not exception or exception in message or exception == "AssertionError":
        return message
    return f"{exception}: {message}"


def in_few_words(message: str) -> str:
    return cut_end(_tidy(message), MAX_WHAT_LENGTH)


def _tidy(message: str) -> str:
    """Put a message on one line, without folders, a preamble, a doubled word or a closing mark."""
    message = " ".join(message.split())
    message = _FOLDERS.sub("", message)
    message = _PREAMBLE.sub("", message)
    message = re.sub(r"^(\w+): \1$", r"\1", message)
    return message.rstrip(".:")


def step_for_broken_tests(
    onset: Onset,
    changed: Sequence[EnvironmentChange],
    example: Occurrence,
    *,
    bug: Occurrence | None,
    new_way: NewWay | None,
) -> str:
    if bug and not looks_like_a_bug(example.signature):
        # The title tells of the example, so the advice has to tell of the bug.
        name = cut_start(short_name(bug.test), MAX_NAME_LENGTH)
        warning = f"Loosen nothing: {name} has a failure that looks like a real bug."
        return f"{warning} {step_for_an_onset(onset, changed)}"
    if is_unexpected_pass(example.signature):
        return "Remove the mark that expects it to fail, or narrow its condition."
    if blames_the_machine(example.signature):
        return "Look at the machine and its network, not at the tests."
    if new_way:
        return _step_for_a_new_way(new_way)
    return step_for_an_onset(onset, changed)


def _step_for_a_new_way(new_way: NewWay) -> str:
    before = new_way.last_before.commit
    first = new_way.first.commit
    since = f"It failed in another way until {new_way.first.time:%Y-%m-%d}"
    if before and first and before != first:
        return f"{since}. For this failure, read `git log {short_commit(before)}..{short_commit(first)}`."
    return f"{since}. Compare its first log with the newest."


def step_for_an_onset(onset: Onset, changed: Sequence[EnvironmentChange]) -> str:
    """Return how to find what broke some tests, or stopped a job."""
    bad = onset.first_bad
    good = onset.last_good
    if not good:
        return "Read its first failure: no pass is on record, so there is nothing to bisect."
    if not (bad.commit and good.commit):
        return "Compare the last good log with the first bad one. Give `ingest` their commits to get a range."
    if good.commit == bad.commit:
        if changed:
            return f"Undo the change of {changed[0].name} to test it."
        return "Look for a change outside the code."
    commits = f"`git log {short_commit(good.commit)}..{short_commit(bad.commit)}`"
    if changed:
        return f"Rule out the change of {changed[0].name}, then read {commits}."
    days = (bad.time - good.time).days
    if days >= LONG_PAUSE_DAYS:
        return f"Read {commits}, and ask what changed on the machine in those {days} days."
    return f"Read {commits}."


def step_for_a_flake(lead: Verdict, changed: Sequence[EnvironmentChange], signature: Signature, is_bug: bool) -> str:
    """Return the advice for tests that are not broken now."""
    state = lead.state
    if state is State.FIXED:
        return "Nothing: it has stopped failing."
    if changed:
        return f"Look at the machines with {changed[0].name} {changed[0].after or 'missing'}: it fails only there."
    if blames_the_machine(signature):
        return "Look at the machine and its network, not at the tests."
    if lead.basis is Basis.TRIAL:
        return "Read its failure: it failed every run of a trial, so it is broken unless that machine is."
    if is_bug:
        return "Loosen nothing: it looks like a real bug. Find a failing run with `flakewarden stress`."
    if lead.basis is Basis.STREAK_ENDED:
        return "It has passed since it was broken. Wait for more runs, or settle it now with `flakewarden stress`."
    if state is State.SUSPECT:
        return "Wait for more runs, or settle it now with `flakewarden stress`."
    if signature.kind is Kind.TOLERANCE:
        return "Measure its error with `flakewarden fix`."
    return "Repeat it with `flakewarden stress`, and compare a failing run with a passing one."


def since_in_words(incident: Incident) -> str:
    day = f"{incident.first_job.time:%Y-%m-%d}"
    onset = incident.onset
    if not onset:
        newest = f"{incident.newest_job.time:%Y-%m-%d}"
        return f"on {day}" if newest == day else f"since {day}, last on {newest}"
    if not onset.first_bad.commit:
        return f"since {day}"
    bad = short_commit(onset.first_bad.commit)
    if onset.is_first_run:
        return f"since the history begins ({bad}, {day})"
    if not (onset.last_good and onset.last_good.commit):
        return f"since {bad} ({day})"
    if onset.last_good.commit == onset.first_bad.commit:
        return f"since {day} at {bad}, where it had passed"
    unread = f", {counted(onset.unread, 'job')} unread between" if onset.unread else ""
    return f"since {bad} ({day}; last good {short_commit(onset.last_good.commit)}{unread})"


def cost_in_words(incident: Incident) -> str:
    words = [counted(incident.cost.red_jobs, "red job")]
    if incident.cost.blocked_pulls:
        words.append(f"{counted(incident.cost.blocked_pulls, 'pull request')} blocked")
    if not incident.is_running:
        words.append("no longer run")
    return ", ".join(words)
