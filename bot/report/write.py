"""Writes the report as a static site."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from bot.settings.files import project_root
from bot.settings.load import Settings

if TYPE_CHECKING:
    from bot.history.store import History
    from bot.verdicts.assessment import Assessment


def write_report(
    history: "History",
    settings: Settings,
    out: Path,
    *,
    root: Path | None = None,
    scan: bool = True,
    assessment: "Assessment | None" = None,
    now: datetime | None = None,
    on_file: Callable[[], None] = lambda: None,
) -> Path:
    """Write the report into `out`, and return its front page.

    `root` is the project's folder, and `scan` says whether to read the skips in its source.
    """
    # Late: `--help` lists every command, and need not load pandas.
    from bot.report.folder import write_files
    from bot.report.links import Links, find_repository_url
    from bot.report.local_logs import find_local_logs
    from bot.report.overview import Overview
    from bot.report.side_data import SideData, scan_skips
    from bot.report.site import ReportSite, report_templates
    from bot.verdicts.assessment import Assessment

    root = project_root(root)
    notes = SideData(history, settings, root, scan_skips(root, settings) if scan else None)
    assessment = assessment or Assessment(history.snapshot(), settings)
    links = Links(
        repository_url=find_repository_url(assessment, history, settings, root),
        local_logs=find_local_logs(assessment, history, root, out),
    )
    overview = Overview(assessment, links)
    site = ReportSite(overview, notes, history, report_templates(settings), now or datetime.now(UTC))
    write_files(out, site.names(), site.files(), on_file)
    return out / "index.html"
