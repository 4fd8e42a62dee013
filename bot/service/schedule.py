"""The service's schedule: which tasks are due, and running them.

A task is due when its schedule has fired since it last succeeded. That one rule covers the usual tick, catching up
after downtime (once, however many ticks were missed) and trying again after a failure.
"""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from enum import StrEnum
from zoneinfo import ZoneInfo

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.combining import OrTrigger

from bot.history.notes import SERVICE_TASKS
from bot.history.store import History
from bot.service.subprocesses import Subprocesses
from bot.settings.cron import Cron
from bot.settings.service import OFF, ServiceSettings

Clock = Callable[[], datetime]
RETRY_SCHEDULE = "*/15 * * * *"  # a task that failed is tried again this soon, however rare its own schedule


class Task(StrEnum):
    """What the service does on a schedule. Each value is the key of that schedule under [service]."""

    COLLECT = "collect"
    ACTIONS = "actions"
    TRIALS = "trials"
    DIGEST = "digest"


def utc_now() -> datetime:
    return datetime.now(UTC)


def crons_of(
    settings: ServiceSettings, *, has_sources: bool, has_repository: bool, wants_digest: bool = True
) -> dict[Task, Cron]:
    """Gives the schedule of each task that is switched on and has something to work on."""
    expressions = {}
    if has_sources:
        expressions[Task.COLLECT] = settings.collect
    if has_repository:
        expressions[Task.ACTIONS] = settings.actions
        expressions[Task.TRIALS] = settings.trials
        if wants_digest:
            expressions[Task.DIGEST] = settings.digest
    zone = ZoneInfo(settings.timezone)
    return {task: Cron(expression, zone) for task, expression in expressions.items() if expression != OFF}


def last_success_of(task: Task, history: History) -> datetime | None:
    note = SERVICE_TASKS.read(history, task)
    return datetime.fromisoformat(note["done"]) if note else None


class Schedule:
    """Runs the tasks that are due. When each last succeeded is kept in the history, and so outlasts a restart."""

    def __init__(
        self, crons: Mapping[Task, Cron], subprocesses: Subprocesses, history: History, clock: Clock = utc_now
    ) -> None:
        self._crons = crons
        self._subprocesses = subprocesses
        self._history = history
        self._clock = clock

    def scheduler(self) -> BackgroundScheduler:
        """Makes a scheduler with one job for all the tasks, so that those due in the same minute run in order."""
        scheduler = BackgroundScheduler(timezone=UTC)
        if self._crons:
            trigger = OrTrigger([*self._crons.values(), Cron(RETRY_SCHEDULE)])
            scheduler.add_job(self.run_due, trigger, next_run_time=utc_now(), misfire_grace_time=None, coalesce=True)
        return scheduler

    def run_due(self) -> None:
        # APScheduler drops a tick while the job runs, so go round again if a schedule fired meanwhile.
        while not self._subprocesses.stopping.is_set():
            began = self._clock()
            self._run(self._due_tasks(began), began)
            if all(cron.after(began) > self._clock() for cron in self._crons.values()):
                return

    def _due_tasks(self, now: datetime) -> set[Task]:
        due = set()
        for task, cron in self._crons.items():
            last_success = last_success_of(task, self._history)
            if last_success is None and task is Task.DIGEST:
                self._record_success(task, now)  # a first start is no reason to post one
            elif last_success is None or cron.after(last_success) <= now:
                due.add(task)
        return due

    def _run(self, due: set[Task], now: datetime) -> None:
        if Task.COLLECT in due:
            self._collect(now)
        # The other tasks are all parts of `act`, so each of them brings the ordinary actions with it.
        if parts_of_act := due - {Task.COLLECT}:
            self._act(parts_of_act, now)

    def _collect(self, now: datetime) -> None:
        if self._subprocesses.collect():
            self._record_success(Task.COLLECT, now)

    def _act(self, tasks: set[Task], now: datetime) -> None:
        options = []
        if Task.TRIALS not in tasks:
            options.append("--no-trials")
        options.append("--digest" if Task.DIGEST in tasks else "--no-digest")
        if self._subprocesses.act(*options):
            for task in tasks:
                self._record_success(task, now)

    def _record_success(self, task: Task, now: datetime) -> None:
        SERVICE_TASKS.write(self._history, task, {"done": now.isoformat()})
