"""One cycle: each step of the policy in turn, with the ledger stored before its actions are carried out."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial

from bot.cycle.performers import Performer, Written
from bot.policy.actions import Action, ForgeError, ForgeRateLimited, ForgeRefused, Plan, StartTrial, Verb, text_of
from bot.policy.commands import plan_replies, take_orders
from bot.policy.comments import plan_comments
from bot.policy.digest import plan_digest
from bot.policy.forge import Branch, Comment
from bot.policy.issues.plan import plan_issues
from bot.policy.ledger import KEPT_ENTRIES, Ledger, LedgerBusy, LogEntry, PendingTrial
from bot.policy.markdown import one_line
from bot.policy.old_secrets import plan_masking
from bot.policy.pulls.plan import plan_pulls
from bot.policy.reconcile import after_write, catch_up
from bot.policy.situation import Situation
from bot.policy.trials.finish import finish_trial, is_over, jobs_of
from bot.policy.trials.plan import plan_reruns, plan_trial
from bot.trials.request import Executor, TrialProgress
from bot.verdicts.assessment import Assessment
from collectors.errors import UserError
from collectors.records import Job, ParsedFile

MAX_PROBLEMS = 5  # after which GitHub is taken to be down
ROUNDS = 4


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


@dataclass(frozen=True, slots=True)
class CycleOptions:
    apply: bool = False
    pull_request: int | None = None  # do nothing but that one's comment
    trials: bool = True  # False: start none but those that people ask for
    digest: bool | None = None  # None: once a week
    webhook: bool = False


class Cycle:
    def __init__(
        self,
        situation: Situation,
        hands: Performer,
        executors: Mapping[str, Executor],
        add_jobs: Callable[[list[tuple[Job, ParsedFile]]], Assessment | None],
    ) -> None:
        self.situation, self.outcome = situation, CycleResult()
        self._hands, self._executors, self._add_jobs = hands, executors, add_jobs
        self._stored = situation.ledger
        self._holding = situation.ledger.lease is not None  # one that a killed cycle left is ours to end
        self._failed: set[tuple[object, ...]] = set()
        self._in_doubt: set[Verb] = set()

    @property
    def ledger(self) -> Ledger:
        return self.situation.ledger

    def run(self, options: CycleOptions) -> CycleResult:
        try:
            if options.pull_request is None:
                self._everything(options)
            else:
                self._step(partial(plan_comments, only=options.pull_request))
        except LedgerBusy:
            raise
        except (UserError, ForgeError) as problem:
            self.outcome.problems.append(str(problem))
        except BaseException:
            with suppress(UserError, ForgeError):
                self._let_go()
            raise
        try:
            self._let_go()
        except (UserError, ForgeError) as problem:
            self.outcome.problems.append(str(problem))
        self.outcome.notes = list(dict.fromkeys(self.outcome.notes))
        self.outcome.assessment = self.situation.assessment
        return self.outcome

    def _everything(self, options: CycleOptions) -> None:
        for step in (plan_masking, catch_up, take_orders):
            self._step(step)
        self._in_passing(lambda ledger: replace(ledger, commands_read=self.situation.now))
        self._step(plan_replies)
        self._finish_trials(list(self.ledger.trials.values()))
        start_trial = partial(plan_trial, only_orders=not options.trials)
        while not self._has_failed(Verb.START_TRIAL) and self._step(start_trial):
            here = self.situation.fleet.local if options.apply else None
            self._finish_trials([one for one in self.ledger.trials.values() if one.request.platform == here])
        if options.trials:
            self._step(plan_reruns)
        # One action can call for another: a withdrawn pull request makes room for the next. But the caps cannot be
        # counted again while an issue or a pull request may exist unseen.
        for _ in range(ROUNDS):
            acted = self._step(plan_issues)
            if self._in_doubt & {Verb.OPEN_ISSUE, Verb.ADOPT_ISSUE}:
                return  # all that follows links to the issues
            acted |= self._step(plan_pulls)
            if acted:
                self._step(catch_up)
            if not acted or self._has_failed(*Verb):
                break
        self._step(plan_comments)
        self._step(plan_replies)
        if options.digest is not False:
            self._step(partial(plan_digest, forced=bool(options.digest), has_webhook=options.webhook))

    def _has_failed(self, *verbs: Verb) -> bool:
        return any(identity[0] in verbs for identity in self._failed)

    def _step(self, plan: Callable[[Situation], Plan]) -> bool:
        step = plan(self.situation)
        self.outcome.notes += step.notes
        # What may have taken effect is never sent again in this cycle: only a fresh look can tell.
        actions = [action for action in step.actions if _identity(action) not in self._failed]
        entries = [self._entry(action) for action in actions]
        doubtful = {_identity(action) for action in actions}
        log = [one for one in step.ledger.log if one.confirmed or _identity(one) not in doubtful]
        self._set(replace(step.ledger, log=tuple(log)))
        if any(action.writes for action in actions):
            self._holding = True
            ahead = replace(self.ledger, log=(*log, *entries)[-KEPT_ENTRIES:])
            self._hands.store(ahead, f"Begin: {', '.join(sorted({one.verb for one in actions}))}", self._work(actions))
        for action, entry in zip(actions, entries, strict=True):
            self._carry_out(action, entry)
        return bool(actions)

    def _carry_out(self, action: Action, entry: LogEntry) -> None:
        try:
            for write in action.writes:
                written = self._hands.write(write, self.situation.now)
                if isinstance(write, StartTrial) and isinstance(written, str):
                    self._set(_with_handle(self.ledger, write.request.nonce, written))
                entry = self._take_in(written, entry)
        except (UserError, ForgeError) as problem:
            self._failed.add(_identity(action))
            if not isinstance(problem, ForgeRefused | ForgeRateLimited):
                self._in_doubt.add(action.verb)
                self._log(entry)
            if isinstance(problem, ForgeRateLimited) or len(self.outcome.problems) + 1 >= MAX_PROBLEMS:
                raise
            self.outcome.problems.append(f"{action.verb} ({action.title}): {problem}")
            return
        entry = replace(entry, confirmed=True)
        self._log(entry)
        self.outcome.actions.append(DoneAction(replace(entry, tests=action.tests), *text_of(action)))

    def _take_in(self, written: Written, entry: LogEntry) -> LogEntry:
        if written is None or isinstance(written, str):
            return entry
        self.situation.forge.remember(written)
        self._set(after_write(self.ledger, written))
        if isinstance(written, Branch):
            return entry
        return replace(
            entry, number=written.thread if isinstance(written, Comment) else written.number, url=written.url
        )

    def _finish_trials(self, trials: list[PendingTrial]) -> None:
        ended = []
        for trial in trials:
            progress = self._poll(trial)
            if is_over(trial, progress, self.situation.now):
                ended.append((trial, progress))
            elif progress.handle and progress.handle != trial.handle:
                self._in_passing(partial(_with_handle, nonce=trial.request.nonce, handle=progress.handle))
        # The history first: it takes the same job twice without harm, should the ledger never be stored.
        jobs = [job for trial, progress in ended for job in jobs_of(trial, progress)]
        if jobs and (assessment := self._add_jobs(jobs)):
            self.situation = self.situation.in_view_of(assessment)
        for trial, progress in ended:
            self._step(partial(finish_trial, trial=trial, progress=progress))
        if ended:
            self._step(catch_up)

    def _poll(self, trial: PendingTrial) -> TrialProgress:
        """A cycle with no executor for it, such as one on another machine, leaves it to those that have one."""
        try:
            executor = self._executors.get(trial.request.platform)
            return executor.poll(trial.request, trial.handle) if executor else TrialProgress()
        except (UserError, ForgeError) as problem:
            self.outcome.problems.append(f"trial {trial.request.nonce}: {problem}")
            return TrialProgress(problem=str(problem))

    def _let_go(self) -> None:
        if self._holding or self.ledger != self._stored:
            self._hands.store(self.ledger, f"End of a cycle, with {len(self.outcome.actions)} done", None)

    def _work(self, actions: list[Action]) -> timedelta:
        writes = [write for action in actions for write in action.writes]
        requests = (write.request for write in writes if isinstance(write, StartTrial))
        here = sum(request.seconds for request in requests if request.platform == self.situation.fleet.local)
        return timedelta(seconds=10 * len(writes) + 3 * here)

    def _entry(self, action: Action) -> LogEntry:
        title, reason, tests = one_line(action.title, 240), one_line(action.reason, 600), action.tests[:10]
        return LogEntry(
            self.situation.now, action.verb, title, reason, tests, action.platform, action.number, None, False
        )

    def _log(self, entry: LogEntry) -> None:
        self._set(replace(self.ledger, log=(*self.ledger.log, entry)[-KEPT_ENTRIES:]))

    def _set(self, ledger: Ledger) -> None:
        self.situation = replace(self.situation, ledger=ledger)

    def _in_passing(self, change: Callable[[Ledger], Ledger]) -> None:
        """For what is worth keeping, but not worth a commit of its own."""
        self._stored = change(self._stored)
        self._set(change(self.ledger))


def _identity(action: Action | LogEntry) -> tuple[object, ...]:
    verb = action.verb if isinstance(action, Action) else action.action
    return verb, one_line(action.title, 240), None if verb in (Verb.OPEN_ISSUE, Verb.OPEN_PR) else action.number


def _with_handle(ledger: Ledger, nonce: str, handle: str) -> Ledger:
    if nonce not in ledger.trials:
        return ledger
    return replace(ledger, trials={**ledger.trials, nonce: replace(ledger.trials[nonce], handle=handle)})
