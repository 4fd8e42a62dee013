"""Checks that a passing run still makes the test's assertions, and that none of them failed on the way. Pure."""

from collections import Counter
from collections.abc import Collection, Sequence

from bot.support.formatting import counted
from bot.trials.model import TrialRun
from bot.verify.model import FixVerdict, Objection, hidden
from bot.verify.observed import Observation, ReachedCheck, observations_of_passes


def only_waits(before: Sequence[Observation], after: Sequence[Observation]) -> bool:
    """Tells a poll from a retry: it looks again and again at the work of a thread, and does not start that work anew.

    The runs are passes in which the calls were watched.
    """
    threads = min((observation.threads_started for observation in before), default=0)
    if not threads or any(observation.threads_started > threads for observation in after):
        return False
    old_calls = _most_calls(before)
    repeated = [name for name, calls in _most_calls(after).items() if calls > old_calls.get(name, 1)]
    return len(repeated) <= 1


def _most_calls(observations: Sequence[Observation]) -> dict[str, int]:
    """Returns how often a run calls each function of the code under test, at most."""
    calls: dict[str, int] = {}
    for observation in observations:
        for name, target in observation.targets.items():
            if target.is_result_under_test:
                calls[name] = max(calls.get(name, 0), target.calls)
    return calls


def find_swallowed_failure(old_runs: Sequence[TrialRun], new_runs: Sequence[TrialRun]) -> Objection | None:
    """Looks for a failure in some passing runs. One that is in all of them is meant to happen."""
    signatures = [run.failure.signature for run in old_runs if run.failure]
    errors = {(signature.exception or "").rpartition(".")[2] for signature in signatures}
    if _swallowed_now_and_then(observations_of_passes(old_runs), errors):
        return None  # the test always did that
    for place, runs in _swallowed_now_and_then(observations_of_passes(new_runs), errors).items():
        return hidden(
            f"The code at {place} failed in {counted(runs, 'run')} that passed all the same: "
            "the failure is caught or retried.",
            "Let it fail the test, and fix what makes it fail.",
        )
    return None


def _swallowed_now_and_then(observations: Sequence[Observation], errors: Collection[str]) -> dict[str, int]:
    runs: Counter[str] = Counter()
    for observation in observations:
        places = [check.place for check in observation.checks if check.failed]
        places += [place for place, error in observation.caught.items() if error in errors]
        runs.update(list(dict.fromkeys(places)))
    return {place: count for place, count in runs.items() if count < len(observations)}


def find_accepted_failure(
    passes: Sequence[Observation], failures: Sequence[Observation], after: Sequence[Observation]
) -> Objection | None:
    """Looks for an assertion that wanted one exact value, and now also takes the one that it failed on.

    The same items in another order are no other value. All that ran `after` the change passed.
    """
    for failure in failures:
        for check in failure.checks:
            rejected = _unordered_values(check.subject, [failure]) if check.failed else set()
            wanted = _unordered_values(check.subject, passes)
            # Where the right value is the same in every run, no reference of the test's own can have been at fault.
            if len(wanted) == 1 and (rejected - wanted) & _unordered_values(check.subject, after):
                return Objection(
                    FixVerdict.BLUNTED,
                    f"The value that the base rejects at {check.place} still comes up, and the test now accepts it.",
                    "Fix what gives that value. If it is right too, have a person say so.",
                )
    return None


def _unordered_values(name: str, observations: Sequence[Observation]) -> set[int]:
    return {observation.targets[name].unordered for observation in observations if name in observation.targets}


def find_lost_check(before: Sequence[Observation], after: Sequence[Observation]) -> Objection | None:
    """Looks for runs that assert less than those at the base. A new assertion may stand in for an old one."""
    usual = _usual_calls(before)
    checks = {check.code: check for observation in before for check in observation.checks}
    elements = min(map(_elements_checked, before), default=0)
    shortfalls = [lost for observation in after if (lost := _lost_in(observation, usual, checks, elements))]
    if not shortfalls:
        return None
    lost = shortfalls[0]
    if len(shortfalls) < len(after):
        return hidden(
            f"{len(shortfalls):,} of {len(after):,} passing runs skip an assertion that the base makes at "
            f"{lost.place}: the test steps round some inputs.",
            "Check every input that is drawn. If some are no fair inputs, do not draw them.",
        )
    calls = _calls_in(after[0])[lost.code]
    if calls:
        what = f"is now made {counted(calls, 'time')} in a run, and not {usual[lost.code]:,}"
    else:
        what = "is gone or no longer reached, and no other takes its place"
    return hidden(
        f"The assertion that the base has at {lost.place} {what}.", "Put it back, and fix what makes it fail."
    )


def _calls_in(observation: Observation) -> Counter[str]:
    calls: Counter[str] = Counter()
    for check in observation.checks:
        calls[check.code] += check.calls
    return calls


def _usual_calls(observations: Sequence[Observation]) -> Counter[str]:
    """Returns how often every run makes each assertion, at least."""
    by_run = [_calls_in(observation) for observation in observations]
    usual: Counter[str] = Counter()
    for code in dict.fromkeys(code for calls in by_run for code in calls):
        counts = [calls[code] for calls in by_run]
        # If the count depends on the draw, a run with the change may well go below the least that was seen.
        usual[code] = counts[0] if len(set(counts)) == 1 else min(*counts, 1)
    return +usual


def _elements_checked(observation: Observation) -> int:
    subjects = {check.subject for check in observation.checks}
    return sum(target.calls * target.size for name, target in observation.targets.items() if name in subjects)


def _lost_in(
    observation: Observation, usual: Counter[str], checks: dict[str, ReachedCheck], elements: int
) -> ReachedCheck | None:
    calls = _calls_in(observation)
    missing = usual - calls
    stand_ins = (calls - usual).total()
    # One new assertion can do the work of two old ones about the same value, such as a lower and an upper bound.
    needed: dict[str, int] = {}
    for code, count in missing.items():
        subject = checks[code].subject or code
        needed[subject] = max(needed.get(subject, 0), count)
    if sum(needed.values()) <= stand_ins:
        return None
    is_loop_made_one_call = stand_ins >= len(needed) and _elements_checked(observation) >= elements
    if is_loop_made_one_call:
        return None
    new_subjects = {check.subject for check in observation.checks if check.code not in usual}
    lost = [checks[code] for code in missing]
    return next((check for check in lost if check.subject not in new_subjects), lost[0])
