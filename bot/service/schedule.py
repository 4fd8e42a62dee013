"""What is due, and running it.

A task is due when its schedule has fired since it last succeeded. That one rule covers the usual tick, catching up
after downtime (once, however many ticks were missed) and trying again after a failure.
"""

from collections.abc import Callable, Collection, Mapping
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
RETRIES = "*/15 * * * *"


class Task(StrEnum):
    """Each is named as its setting is."""

    COLLECT = "collect"
    ACTIONS = "actions"
    TRIALS = "trials"
    DIGEST = "digest"


def utc_now() -> datetime:
    return datetime.now(UTC)


def crons_of(
    settings: ServiceSettings, *, has_sources: bool, has_repository: bool, wants_digest: bool = True
) -> dict[Task, Cron]:
    """The tasks that are switched on, and have something to work on."""
    possible = [task for task in Task if (has_sources if task is Task.COLLECT else has_repository)]
    expressions = {task: getattr(settings, task) for task in possible if wants_digest or task is not Task.DIGEST}
    return {task: Cron(text, ZoneInfo(settings.timezone)) for task, text in expressions.items() if text != OFF}


class Schedule:
    def __init__(
        self, crons: Mapping[Task, Cron], commands: Subprocesses, history: History, clock: Clock = utc_now
    ) -> None:
        self.crons = crons
        self._commands = commands
        self._history = history
        self._clock = clock

    def scheduler(self) -> BackgroundScheduler:
        """One job serves all the tasks, so that those due in the same minute run in order."""
        scheduler = BackgroundScheduler(timezone=UTC)
        if self.crons:
            trigger = OrTrigger([*self.crons.values(), Cron(RETRIES)])
            scheduler.add_job(self.run_due, trigger, next_run_time=utc_now(), misfire_grace_time=None, coalesce=True)
        return scheduler

    def run_due(self) -> None:
        """Goes round again if a schedule fired meanwhile, since APScheduler drops a tick while the job runs."""
        while not self._commands.stopping.is_set():
            began = self._clock()
            self._run(self._due(began), began)
            if all(cron.after(began) > self._clock() for cron in self.crons.values()):
                return

    def _due(self, now: datetime) -> set[Task]:
        done = {task: self._last_done(task) for task in self.crons}
        if Task.DIGEST in done and not done[Task.DIGEST]:
            self._record([Task.DIGEST], now)  # a first start is no reason to post one
            done[Task.DIGEST] = now
        return {task for task, last in done.items() if not last or self.crons[task].after(last) <= now}

    def _run(self, due: set[Task], now: datetime) -> None:
        if Task.COLLECT in due and self._commands.collect():
            self._record([Task.COLLECT], now)
        if acting := due - {Task.COLLECT}:
            trials = [] if Task.TRIALS in due else ["--no-trials"]
            if self._commands.act(*trials, "--digest" if Task.DIGEST in due else "--no-digest"):
                self._record(acting, now)

    def _last_done(self, task: Task) -> datetime | None:
        note = SERVICE_TASKS.read(self._history, task)
        return datetime.fromisoformat(note["done"]) if note else None

    def _record(self, tasks: Collection[Task], now: datetime) -> None:
        for task in tasks:
            SERVICE_TASKS.write(self._history, task, {"done": now.isoformat()})
