"""The report as it stands now."""

from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from bot.history.notes import LAST_COLLECTION
from bot.history.store import History
from bot.report.overview import Overview
from bot.report.side_data import SideData, scan_skips
from bot.report.site import ReportSite, report_templates
from bot.service.background_cache import BackgroundCache, Freshness
from bot.service.health import CollectionState, Health, health
from bot.service.schedule import Clock, utc_now
from bot.settings.cron import Cron
from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment


class NotReady(Exception):
    """There is nothing to show yet, not even old verdicts."""


class LiveReport:
    """Verdicts are kept until the history's jobs change, and skips for an hour. The rest is read for each request."""

    def __init__(
        self, history: History, settings: Settings, root: Path, collection: Cron | None, clock: Clock = utc_now
    ) -> None:
        self._history, self._settings, self._root = history, settings, root
        self._collection, self._clock, self._started = collection, clock, clock()
        self._templates = report_templates(settings)
        self._findings = BackgroundCache(lambda: history.version(notes=False), self._judge)
        self._skips = BackgroundCache(lambda: f"{clock():%F %H}", lambda: scan_skips(root, settings), first_patience=3)

    def health(self) -> Health:
        collection = LAST_COLLECTION.read(self._history)
        last = collection["last_success"] if collection else None
        return health(
            self._collection,
            datetime.fromisoformat(last) if last else None,
            started=self._started,
            now=self._clock(),
            allowance=timedelta(minutes=self._settings.service.stalled_after_minutes),
        )

    def site(self) -> ReportSite:
        findings, freshness = self._findings.get()
        if findings is None and freshness is Freshness.BEHIND:
            raise NotReady("The history is being judged. This page will load by itself.")
        if findings is None:
            raise NotReady("The history cannot be read. The service's log says why.")
        alerts = [] if freshness is Freshness.CURRENT else [str(freshness)]
        if self.health().collection is CollectionState.STALLED:
            alerts.append("stalled")
        notes = SideData(self._history, self._settings, self._root)
        return ReportSite(findings, notes, self._history, self._templates, self._clock(), live=True, alerts=alerts)

    def site_with_skips(self) -> ReportSite:
        """Apart, since reading a large project's source takes long and only one page needs it."""
        site = self.site()
        scanned, freshness = self._skips.get()
        alerts = [*site.alerts, *["scanning"] * (freshness is Freshness.BEHIND)]
        return replace(site, notes=replace(site.notes, scanned_skips=scanned), alerts=alerts)

    def warm(self) -> None:
        self._findings.get()

    def _judge(self) -> Overview:
        findings = Overview(Assessment(self._history.snapshot(), self._settings))
        findings.prepare()
        return findings
