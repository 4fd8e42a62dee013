"""Finds the pull requests that touch a test with an open issue, and takes in the verdicts of their own runs.

A trial gives the verdict wherever one can run. A stranger's commit never gets one, so its own run has to serve.
"""

from dataclasses import replace
from datetime import timedelta

from bot.policy.actions import Plan
from bot.policy.forge import Pull
from bot.policy.ledger import CheckedPull, FixCheck, OpenFlake
from bot.policy.markdown import one_line
from bot.policy.markers import short_hash
from bot.policy.situation import Situation
from bot.policy.verification.choice import MAX_VERIFIED_TESTS, claimed_issues, concerned_flakes
from bot.policy.verification.own_run import OwnRun
from bot.policy.verification.trust import may_hold_a_strangers_code
from bot.trials.request import TrialRequest, VerifyOutcome, is_commit

MAX_PULLS = 30  # that are looked at in one go, since each costs requests
MAX_IDLE_TIME = timedelta(days=3)  # a pull request that has not changed for longer is left alone
MAX_LOST_TRIALS = 2  # of one test at one head
MAX_TEXT = 600  # characters of each sentence that is kept


def pulls_to_check(situation: Situation) -> list[Pull]:
    """Gives the pull requests that have changed since the last look, or whose own run is waited for."""
    ledger = situation.ledger
    if not ledger.open_flakes and not ledger.checked_pulls:
        return []
    flakes_hash = _hash_of(ledger.open_flakes)
    changed = []
    waiting = []
    for pull in situation.forge.pulls.values():
        is_idle = pull.updated is None or pull.updated < situation.now - MAX_IDLE_TIME
        if is_idle or not _may_be_checked(situation, pull):
            continue
        checked = ledger.checked_pulls.get(pull.number)
        if checked is None or checked.facts != _facts_of(situation, pull, flakes_hash):
            changed.append(pull)
        elif any(_awaits_own_run(situation, pull, check) for check in checked.checks):
            waiting.append(pull)
    # A verdict that has gone stale must not wait behind pull requests that were never looked at.
    changed.sort(key=lambda pull: not checks_of(situation, pull))
    return changed[:MAX_PULLS] + waiting[:MAX_PULLS]


def check_pull(situation: Situation, pull: Pull, *, asked: bool = False) -> Plan:
    """Brings the ledger's record of one pull request up to date. `asked` means that one of its runs has just ended."""
    ledger = situation.ledger
    if not _may_be_checked(situation, pull):
        return Plan(ledger)
    old = ledger.checked_pulls.get(pull.number)
    facts = _facts_of(situation, pull, _hash_of(ledger.open_flakes))
    checked = old if old and old.facts == facts else _search(situation, pull, old, facts)
    if asked and not checked.checks and not checks_of(situation, pull):
        return Plan(ledger)  # a commit to the ledger after each CI run would get in the cycle's way

    checks = []
    for check in checked.checks:
        may_have_been_rerun = asked and _relies_on_own_run(situation, pull, check)
        if may_have_been_rerun or _awaits_own_run(situation, pull, check):
            own_run = situation.own_run(pull)
            checks.append(_with_own_run(check, own_run, pull.head) if own_run else check)
        else:
            checks.append(check)
    return Plan(ledger.with_checked_pull(pull.number, replace(checked, checks=tuple(checks))))


def checks_of(situation: Situation, pull: Pull) -> tuple[FixCheck, ...]:
    checked = situation.ledger.checked_pulls.get(pull.number)
    return checked.checks if checked else ()


def needs_a_trial(situation: Situation, pull: Pull, check: FixCheck) -> bool:
    if may_hold_a_strangers_code(situation, pull):
        return False
    if _has_a_trials_verdict(pull, check) or check.lost >= MAX_LOST_TRIALS:
        return False
    return check.flake.platform in situation.machines.platforms and situation.policy.daily_minutes > 0


def _has_a_trials_verdict(pull: Pull, check: FixCheck) -> bool:
    return check.judged == pull.head and not check.by_own_run


def _relies_on_own_run(situation: Situation, pull: Pull, check: FixCheck) -> bool:
    return not _has_a_trials_verdict(pull, check) and not needs_a_trial(situation, pull, check)


def _awaits_own_run(situation: Situation, pull: Pull, check: FixCheck) -> bool:
    return check.judged != pull.head and _relies_on_own_run(situation, pull, check)


def _may_be_checked(situation: Situation, pull: Pull) -> bool:
    if not situation.policy.verify_prs or not situation.policy.comments:
        return False
    if pull.closed or pull.locked or not is_commit(pull.head):
        return False
    if pull.number not in situation.ledger.pulls:
        return True
    branch = situation.forge.branch(pull.branch)
    return branch is not None and branch.base is None  # it was the bot's, until a person pushed to it


def _hash_of(flakes: tuple[OpenFlake, ...]) -> str:
    return short_hash(sorted((flake.test, flake.platform, flake.issue, flake.after) for flake in flakes))


def _claims_of(situation: Situation, pull: Pull) -> set[int]:
    return claimed_issues(f"{pull.title}\n{pull.description}", situation.settings.github_repository)


def _facts_of(situation: Situation, pull: Pull, flakes_hash: str) -> str:
    return short_hash(pull.head, pull.base_branch, sorted(_claims_of(situation, pull)), flakes_hash)


def _search(situation: Situation, pull: Pull, old: CheckedPull | None, facts: str) -> CheckedPull:
    flakes = situation.ledger.open_flakes
    comparison = situation.forge.comparison(pull) if flakes else None
    claimed = _claims_of(situation, pull)
    concerned = []
    if comparison:
        concerned = concerned_flakes(
            flakes, claimed, lambda flake: situation.repository.touches(flake, comparison, pull.head)
        )

    earlier = {check.flake.test: check for check in old.checks} if old else {}
    checks = []
    for flake in concerned[:MAX_VERIFIED_TESTS]:
        to_try = _where_it_can_be_tried(situation, flake)
        check = earlier.pop(flake.test, None)
        if check is None or lacked_what_is_known(check.outcome, check.flake, to_try):
            check = FixCheck(flake=to_try)
        if old and old.head != pull.head:
            check = replace(check, lost=0, problem=None)
        checks.append(replace(check, flake=to_try, claimed=flake.issue in claimed))
    # A verdict on this very commit still holds once the issue is closed, or the history is lost.
    checks += [check for check in earlier.values() if check.judged == pull.head]
    checked_tests = {check.flake.test for check in checks}
    return CheckedPull(
        head=pull.head,
        facts=facts,
        base=comparison.base if comparison and checks else None,
        checks=tuple(checks),
        left_out=sum(flake.test not in checked_tests for flake in concerned),
    )


def lacked_what_is_known(outcome: VerifyOutcome | None, tried: OpenFlake | TrialRequest, flake: OpenFlake) -> bool:
    """Whether `verify` could not tell, and `fix` has since found another way to make the test fail."""
    if outcome is None or outcome.verdict != "unknown":
        return False
    return tried.after != flake.after or tried.offset_seeds != flake.offset_seeds


def _where_it_can_be_tried(situation: Situation, flake: OpenFlake) -> OpenFlake:
    """A test may be flaky on several platforms, of which only some have machines."""
    platforms = situation.machines.platforms
    alike = (other for other in situation.ledger.open_flakes if other.test == flake.test)
    return next((other for other in alike if other.platform in platforms), flake)


def _with_own_run(check: FixCheck, own_run: OwnRun, head: str) -> FixCheck:
    """Only a test that the bot chose itself is looked up, so the report can bring in no other."""
    if own_run.report is None:
        problem = "The report of its own run cannot be read. Is flakewarden newer there than the bot is?"
        return replace(check, problem=problem)
    reviewed = next((reviewed for reviewed in own_run.report.tests if reviewed.test == check.flake.test), None)
    if reviewed is None or not (reviewed.outcome or reviewed.problem):
        return replace(check, problem=check.problem or "Its own run did not judge this test. A push starts another.")
    if reviewed.outcome is None:
        return replace(check, problem=_safe_to_store(f"Its own run reports: {reviewed.problem}"))
    return with_outcome(check, reviewed.outcome, head, own_run.url, by_own_run=True)


def with_outcome(check: FixCheck, outcome: VerifyOutcome, head: str, url: str | None, *, by_own_run: bool) -> FixCheck:
    texts = {
        "reason": _safe_to_store(outcome.reason),
        "next_step": _safe_to_store(outcome.next_step),
        "evidence": tuple(map(_safe_to_store, outcome.evidence)),
    }
    kept = outcome.model_copy(update=texts)
    return replace(check, outcome=kept, judged=head, by_own_run=by_own_run, url=url, problem=None)


def _safe_to_store(text: str) -> str:
    return one_line(text, MAX_TEXT)
