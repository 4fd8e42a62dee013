"""What a CI service offers to a collection: runs, each of which is read in downloads.

To add a CI service, write a class that fits `CiSource`, and make it in `bot/collect/sources.py`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Protocol, TypeVar

from collectors.records import Job, ParsedFile
from collectors.sources.http import HttpClient

Fetched = TypeVar("Fetched")


@dataclass(frozen=True)
class FetchedJob:
    """A job with some of its files, or with the reason that it has none."""

    job: Job
    files: tuple[ParsedFile, ...] = ()
    gap: str | None = None
    group: str = ""  # its workflow, or Jenkins project
    workflow: str | None = None  # the name of its file, which stays the same whatever a run is called


@dataclass(frozen=True, kw_only=True)
class CiRun:
    """A workflow run with all its attempts, or a build. Each source has a subclass with what else it needs."""

    job: Job  # what its jobs have in common; `attempt` is the latest
    finished: bool
    created: datetime | None = None  # when its first attempt began, if it can have several
    learnt: dict[str, Any] = field(default_factory=dict)  # JSON that its downloads leave for a later collection


@dataclass(frozen=True, kw_only=True)
class DownloadOf(Generic[Fetched]):
    """One piece of a run to fetch, such as a log or an artifact.

    `fetch` can run in any thread. `settle` turns its result into jobs, in one thread and in the order of the run's
    downloads, so it can use what the earlier ones found.
    """

    key: str  # within the run, to remember that it has been done
    fetch: Callable[[], Fetched]
    settle: Callable[[Fetched], Sequence[FetchedJob]]
    # This job is a gap until the download is done. A download with no job builds on the run's earlier ones.
    job: Job | None = None
    has_logs: bool = True


Download = DownloadOf[Any]  # the downloads of one run fetch things of different types


class CiSource(Protocol):
    """One repository on GitHub Actions, or one job or folder on Jenkins."""

    name: str
    client: HttpClient
    warnings: list[str]

    def runs(self, since: datetime) -> Iterator[CiRun]:
        """Yields the chosen runs that started, or started again, since then."""

    def downloads(self, run: CiRun) -> list[Download]:
        """Lists the downloads that read one of this source's runs."""

    def has_listed(self, run: str) -> bool:
        """Whether `runs` would have given this run, had it still been there and chosen."""

    def confirms_gone(self, run: str) -> bool:
        """Whether a run that `runs` should have given, and did not, really is deleted or no longer chosen."""

    def affords(self, requests: int) -> bool:
        """Whether the quota has room for so many more requests."""
