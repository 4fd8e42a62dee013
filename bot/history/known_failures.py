"""Where `fix` and `quarantine add` read a test's earlier failures: in a log that a person names, or in the history.

Each command then picks the failures that count for it.
"""

from typing import TYPE_CHECKING

from bot.settings.load import Settings
from collectors.records import ParsedFile, Result
from collectors.sources.local.files import expand, is_link, read_file

if TYPE_CHECKING:
    from bot.verdicts.assessment import Assessment


def failed_tests_in(log: str, settings: Settings) -> list[Result]:
    """The results that have failures in a file, a folder or an archive, or at the URL of a job."""
    return [result for parsed in _read(log, settings) for result in parsed.results if result.failures]


def shown_log(log: str) -> str:
    """A log's path or URL, fit for a message."""
    if not is_link(log):
        return log
    from collectors.sources.http import shown  # it brings in requests

    return shown(log)


def assess_history(settings: Settings) -> "Assessment":
    """The verdicts on every test in the project's history."""
    from bot.history.store import open_history  # slow to import, and a log needs no database
    from bot.verdicts.assessment import Assessment

    with open_history() as history:
        return Assessment(history.snapshot(), settings)


def _read(log: str, settings: Settings) -> list[ParsedFile]:
    if not is_link(log):
        return [read_file(file) for file in expand([log])]
    from collectors.sources.links import read_link  # it brings in requests

    fetched_jobs = read_link(log, repository=settings.github_repository)
    return [parsed for _, files in fetched_jobs for parsed in files]
