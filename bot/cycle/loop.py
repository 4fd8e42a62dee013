"""One cycle: each step of the policy in turn, with the ledger stored before its actions are carried out.

Storing the ledger takes the lock, so only one bot acts at a time. The stored ledger lists the coming actions as
unconfirmed, in case this cycle is killed. A cycle with nothing to record writes nothing.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from bot.cycle.performers import Performer, StartedTrial, Written
from bot.policy.actions import Action, ForgeError, ForgeRateLimited, ForgeRefused, Plan, StartTrial
from bot.policy.commands.replies import plan_replies
from bot.policy.commands.take import take_commands
from bot.policy.comments.plan import plan_comments
from bot.policy.digest import plan_digest
from bot.policy.forge import Branch, Comment, Pull
from bot.policy.issues.plan import plan_issues
from bot.policy.ledger import MAX_LOG_ENTRIES, ActionKind, Ledger, LedgerBusy, LogEntry, PendingTrial
from bot.policy.markdown import one_line
from bot.policy.old_secrets import plan_masking
from bot.policy.own_posts import record_post
from bot.policy.pulls.plan import plan_pulls
from bot.policy.reconcile import catch_up
from bot.policy.situation import Situation
from bot.policy.trials.finish import finish_trial, has_ended, jobs_of
from bot.policy.trials.plan import plan_trial
from bot.policy.trials.reruns import plan_reruns
from bot.policy.verification.checks import check_pull, pulls_to_check
from bot.policy.verification.open_flakes import note_open_flakes
from bot.policy.wording import MAX_TITLE
from bot.trials.request import Executor, TrialProgress
from bot.verdicts.assessment import Assessment
from collectors.errors import UserError
from collectors.records import Job, ParsedFile

MAX_PROBLEMS = 5  # after which GitHub is taken to be down
MAX_UNREADABLE_PULLS = 2  # after which no other is tried in that cycle
MAX_ROUNDS = 4  # of issues and pull requests
MAX_LOGGED_REASON = 600  # characters
MAX_LOGGED_TESTS = 10
# What the lock allows for:
SECONDS_PER_WRITE = 10
LOCAL_TRIAL_FACTOR = 3  # times the length of a trial on this machine

AddJobs = Callable[[list[tuple[Job, ParsedFile]]], Assessment]  # stores trials' jobs, and judges the history anew


@dataclass(frozen=True, slots=True)
class DoneAction:
    entry: LogEntry
    text: str | None = None
    files: tuple[str, ...] = ()


@dataclass
class CycleResult:
    actions: list[DoneAction] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was held back, and why
    problems: list[str] = field(default_factory=list)  # what could not be done; the next cycle tries again
    paused: bool = False
    assessment: Assessment | None = field(default=None, repr=False, compare=False)  # so a report need not judge again


@dataclass(frozen=True, slots=True, kw_only=True)
class CycleOptions:
    apply: bool = False
    pull_request: int | None = None  # do nothing but that one's comment
    trials: bool = True  # False: start none but those that people ask for
    digest: bool | None = None  # None: once a week
    webhook: bool = False  # the digest has one


class _Identity(NamedTuple):
    """What makes two attempts the same action."""

    kind: ActionKind
    title: str
    number: int | None


class Cycle:
    def __init__(
        self,
        situation: Situation,
        performer: Performer,
        executors: Mapping[str, Executor] | None = None,
        add_jobs: AddJobs | None = None,
    ) -> None:
        """`executors` are by platform. With no `add_jobs`, the history is left as it is."""
        self.situation = situation
        self._performer = performer
        self._executors = executors or {}
        self._add_jobs = add_jobs
        self._result = CycleResult()
        self._unchanged_ledger = situation.ledger  # one that is equal to this is not worth a commit
        self._has_lock = situation.ledger.lease is not None  # one that a killed cycle left is ours to end
        self._failed: set[_Identity] = set()
        self._in_doubt: set[ActionKind] = set()  # of actions that got no answer
        self._unreadable_pulls: set[int] = set()

    @property
    def ledger(self) -> Ledger:
        return self.situation.ledger

    def run(self, options: CycleOptions) -> CycleResult:
        result = self._result
        try:
            if options.pull_request is None:
                self._run_all_steps(options)
            else:
                if pull := self.situation.forge.pulls.get(options.pull_request):
                    self._check_pull(pull, asked=True)
                self._step(partial(plan_comments, only=options.pull_request))
        except LedgerBusy:
            raise  # the lock is another bot's
        except (UserError, ForgeError) as problem:
            result.problems.append(str(problem))
        except BaseException:
            with suppress(UserError, ForgeError):
                self._store_and_unlock()
            raise

        try:
            self._store_and_unlock()
        except (UserError, ForgeError) as problem:
            result.problems.append(str(problem))
        result.notes = list(dict.fromkeys(result.notes))
        result.assessment = self.situation.assessment
        return result

    def _run_all_steps(self, options: CycleOptions) -> None:
        self._step(plan_masking)
        self._step(catch_up)
        self._step(take_commands)
        self._note_in_passing(partial(replace, commands_read=self.situation.now))
        self._step(plan_replies)

        self._finish_trials(list(self.ledger.trials.values()))
        self._check_pulls()
        self._start_trials(options)
        if options.trials:
            self._step(plan_reruns)

        # One action can call for another: a withdrawn pull request makes room for the next.
        for _ in range(MAX_ROUNDS):
            changed_issues = self._step(plan_issues)
            if self._in_doubt & {ActionKind.OPEN_ISSUE, ActionKind.ADOPT_ISSUE}:
                return  # all that follows links to the issues
            changed_pulls = self._step(plan_pulls)
            if not changed_issues and not changed_pulls:
                break
            self._step(catch_up)
            if self._failed:
                break  # the caps cannot be counted again while an issue or a pull request may exist unseen

        if self._check_pulls():  # an issue that was just opened may be about a test that one of them touches
            self._start_trials(options)
        self._step(plan_comments)
        self._step(plan_replies)
        if options.digest is not False:
            self._step(partial(plan_digest, forced=bool(options.digest), has_webhook=options.webhook))

    def _step(self, decide: Callable[[Situation], Plan]) -> bool:
        """Runs one step of the policy and carries its actions out. Says whether it had any."""
        plan = decide(self.situation)
        self._result.notes += plan.notes
        # What may have taken effect is never sent again in this cycle: only a fresh look can tell.
        actions = [action for action in plan.actions if _identity_of(action) not in self._failed]
        entries = [self._unconfirmed_entry(action) for action in actions]

        # An earlier attempt at one of these actions, if it was never confirmed, gives way to this one.
        attempted = {_identity_of(action) for action in actions}
        log = [entry for entry in plan.ledger.log if entry.confirmed or _identity_of(entry) not in attempted]
        self._set_ledger(replace(plan.ledger, log=tuple(log)))

        if any(action.writes for action in actions):
            self._has_lock = True
            kinds = ", ".join(sorted({action.kind for action in actions}))
            self._performer.store(_with_entries(self.ledger, entries), f"Begin: {kinds}", self._time_for(actions))
        for action, entry in zip(actions, entries, strict=True):
            self._carry_out(action, entry)
        return bool(actions)

    def _carry_out(self, action: Action, entry: LogEntry) -> None:
        try:
            for write in action.writes:
                written = self._performer.write(write, self.situation.now)
                entry = self._take_in(written, entry)
        except (UserError, ForgeError) as problem:
            self._failed.add(_identity_of(action))
            had_no_effect = isinstance(problem, ForgeRefused | ForgeRateLimited)
            if not had_no_effect:
                self._in_doubt.add(action.kind)
                self._log(entry)
            if isinstance(problem, ForgeRateLimited) or len(self._result.problems) + 1 >= MAX_PROBLEMS:
                raise
            self._result.problems.append(f"{action.kind} ({action.title}): {problem}")
            return
        entry = replace(entry, confirmed=True)
        self._log(entry)
        self._result.actions.append(DoneAction(replace(entry, tests=action.tests), action.text, action.files))

    def _take_in(self, written: Written | None, entry: LogEntry) -> LogEntry:
        """Notes what a write gave back, and gives the action's log entry with any number and link."""
        if written is None:
            return entry
        if isinstance(written, StartedTrial):
            self._set_ledger(_with_handle(self.ledger, written.nonce, written.handle))
            return entry
        self.situation.forge.remember(written)
        if isinstance(written, Branch):
            return entry
        self._set_ledger(record_post(self.ledger, written))
        number = written.thread if isinstance(written, Comment) else written.number
        return replace(entry, number=number, url=written.url)

    def _check_pulls(self) -> bool:
        """Looks for pull requests to verify. Says whether it learnt anything."""
        before = self.ledger.checked_pulls
        self._step(note_open_flakes)
        for pull in pulls_to_check(self.situation):
            self._check_pull(pull)
        return self.ledger.checked_pulls != before

    def _check_pull(self, pull: Pull, *, asked: bool = False) -> None:
        """One pull request that cannot be read must not stop the issues and the quarantines."""
        if pull.number in self._unreadable_pulls or len(self._unreadable_pulls) >= MAX_UNREADABLE_PULLS:
            return
        try:
            self._step(partial(check_pull, pull=pull, asked=asked))
        except ForgeRateLimited:
            raise
        except ForgeError as problem:
            self._unreadable_pulls.add(pull.number)
            self._result.problems.append(f"pull request {pull.number}: {problem}")

    def _start_trials(self, options: CycleOptions) -> None:
        plan_next_trial = partial(plan_trial, only_asked=not options.trials)
        while not any(failed.kind is ActionKind.START_TRIAL for failed in self._failed):
            if not self._step(plan_next_trial):
                return
            if options.apply:  # a trial on this machine has ended by now, and may change what is wanted next
                local = self.situation.machines.local
                self._finish_trials([trial for trial in self.ledger.trials.values() if trial.request.platform == local])

    def _finish_trials(self, trials: list[PendingTrial]) -> None:
        """Takes in the results of those that have ended."""
        ended = []
        for trial in trials:
            progress = self._poll(trial)
            if has_ended(trial, progress, self.situation.now):
                ended.append((trial, progress))
            elif progress.handle and progress.handle != trial.handle:
                self._note_in_passing(partial(_with_handle, nonce=trial.request.nonce, handle=progress.handle))
        if not ended:
            return

        # The history comes first: it takes the same job twice without harm, should the ledger never be stored.
        jobs = [job for trial, progress in ended for job in jobs_of(trial, progress)]
        if jobs and self._add_jobs:
            self.situation = self.situation.with_assessment(self._add_jobs(jobs))
        for trial, progress in ended:
            self._step(partial(finish_trial, trial=trial, progress=progress))
        self._step(catch_up)

    def _poll(self, trial: PendingTrial) -> TrialProgress:
        executor = self._executors.get(trial.request.platform)
        if executor is None:
            return TrialProgress()  # it is left to a cycle that has one, such as one on another machine
        try:
            return executor.poll(trial.request, trial.handle)
        except (UserError, ForgeError) as problem:
            self._result.problems.append(f"trial {trial.request.nonce}: {problem}")
            return TrialProgress(problem=str(problem))

    def _store_and_unlock(self) -> None:
        if self._has_lock or self.ledger != self._unchanged_ledger:
            self._performer.store(self.ledger, f"End of a cycle, with {len(self._result.actions)} done", None)

    def _time_for(self, actions: list[Action]) -> timedelta:
        seconds = 0
        for action in actions:
            for write in action.writes:
                seconds += SECONDS_PER_WRITE
                if isinstance(write, StartTrial) and write.request.platform == self.situation.machines.local:
                    seconds += LOCAL_TRIAL_FACTOR * write.request.seconds
        return timedelta(seconds=seconds)

    def _unconfirmed_entry(self, action: Action) -> LogEntry:
        return LogEntry(
            time=self.situation.now,
            action=action.kind,
            title=one_line(action.title, MAX_TITLE),
            reason=one_line(action.reason, MAX_LOGGED_REASON),
            tests=action.tests[:MAX_LOGGED_TESTS],
            platform=action.platform,
            number=action.number,
            confirmed=False,
        )

    def _log(self, entry: LogEntry) -> None:
        self._set_ledger(_with_entries(self.ledger, [entry]))

    def _set_ledger(self, ledger: Ledger) -> None:
        self.situation = replace(self.situation, ledger=ledger)

    def _note_in_passing(self, change: Callable[[Ledger], Ledger]) -> None:
        """Makes a change that is worth keeping, but not worth a commit of its own."""
        self._unchanged_ledger = change(self._unchanged_ledger)
        self._set_ledger(change(self.ledger))


def _identity_of(action: Action | LogEntry) -> _Identity:
    kind = action.kind if isinstance(action, Action) else action.action
    title = one_line(action.title, MAX_TITLE)
    if kind in (ActionKind.OPEN_ISSUE, ActionKind.OPEN_PR):
        return _Identity(kind, title, None)  # it gets its number only as it is carried out
    return _Identity(kind, title, action.number)


def _with_entries(ledger: Ledger, entries: list[LogEntry]) -> Ledger:
    return replace(ledger, log=(*ledger.log, *entries)[-MAX_LOG_ENTRIES:])


def _with_handle(ledger: Ledger, nonce: str, handle: str) -> Ledger:
    if nonce not in ledger.trials:
        return ledger
    return replace(ledger, trials={**ledger.trials, nonce: replace(ledger.trials[nonce], handle=handle)})
