"""The report as it stands now."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from bot.history.notes import LAST_COLLECTION
from bot.history.store import History
from bot.report.links import Links, find_repository_url
from bot.report.overview import Overview
from bot.report.side_data import SideData, scan_skips
from bot.report.site import ReportSite, report_templates
from bot.service.background_cache import BackgroundCache, Freshness
from bot.service.health import CollectionState, Health, collection_health, first_due
from bot.service.schedule import Clock, Task, last_success_of, utc_now
from bot.settings.cron import Cron
from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment


class NotReady(Exception):
    """There is nothing to show yet, not even old verdicts."""


class LiveReport:
    """Makes the report's site for each request.

    Verdicts are kept until any process changes the history's jobs, and skips for an hour. The rest is read each time.
    While the history is judged again, two sets of verdicts are in memory.
    """

    def __init__(
        self, history: History, settings: Settings, root: Path, crons: Mapping[Task, Cron], clock: Clock = utc_now
    ) -> None:
        self._history = history
        self._settings = settings
        self._root = root
        self._crons = crons
        self._max_delay = timedelta(minutes=settings.service.stalled_after_minutes)
        self._clock = clock
        self._started = clock()
        self._templates = report_templates(settings)
        self._overview = BackgroundCache(key=partial(history.version, notes=False), make=self._judge)
        self._skips = BackgroundCache(key=self._this_hour, make=partial(scan_skips, root, settings), first_patience=3)

    def health(self) -> Health:
        return collection_health(
            self._crons.get(Task.COLLECT),
            self._last_successful_collection(),
            started=self._started,
            now=self._clock(),
            max_delay=self._max_delay,
        )

    def site(self) -> ReportSite:
        overview, freshness = self._overview.get()
        if overview is None:
            if freshness is Freshness.BEHIND:
                raise NotReady("The history is being judged. This page will load by itself.")
            raise NotReady("The history cannot be read. The service's log says why.")
        alerts = []
        if freshness is not Freshness.CURRENT:
            alerts.append(freshness.value)
        if self.health().collection is CollectionState.STALLED:
            alerts.append("stalled")
        if self._is_cycle_overdue():
            alerts.append("overdue")
        side_data = SideData(self._history, self._settings, self._root)
        return ReportSite(overview, side_data, self._history, self._templates, self._clock(), live=True, alerts=alerts)

    def site_with_skips(self) -> ReportSite:
        """Adds the skips in the project's source to the site. Reading them takes long, and only one page needs them."""
        site = self.site()
        skips, freshness = self._skips.get()
        alerts = list(site.alerts)
        if freshness is Freshness.BEHIND:
            alerts.append("scanning")
        return replace(site, notes=replace(site.notes, scanned_skips=skips), alerts=alerts)

    def warm(self) -> None:
        """Starts judging if the jobs have changed, so that the next reader need not wait for it."""
        self._overview.get()

    def _judge(self) -> Overview:
        assessment = Assessment(self._history.snapshot(), self._settings)
        repository_url = find_repository_url(assessment, self._history, self._settings, self._root)
        overview = Overview(assessment, Links(repository_url=repository_url))
        overview.prepare()
        return overview

    def _is_cycle_overdue(self) -> bool:
        """A cycle that fails leaves nothing in the bot's record, and so would look like one with nothing to do."""
        cron = self._crons.get(Task.ACTIONS)
        if cron is None:
            return False
        due = first_due(cron, last_success_of(Task.ACTIONS, self._history), self._started)
        return self._clock() - due > self._max_delay

    def _this_hour(self) -> str:
        return f"{self._clock():%F %H}"

    def _last_successful_collection(self) -> datetime | None:
        note = LAST_COLLECTION.read(self._history)
        if not note or not note["last_success"]:
            return None
        return datetime.fromisoformat(note["last_success"])
