"""What a CI service offers to a collection: runs, each of which is read in steps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol, TypeVar

from collectors.records import Job, ParsedFile
from collectors.sources.http import HttpClient


@dataclass(frozen=True)
class FetchedJob:
    """A job with some of its files, or with the reason that it has none."""

    job: Job
    reports: tuple[ParsedFile, ...] = ()
    gap: str | None = None
    group: str = ""  # its workflow, or Jenkins project
    workflow: str | None = None  # the name of its file, which stays the same whatever a run is called


@dataclass(frozen=True)
class CiRun:
    """A workflow run with all its attempts, or a build."""

    job: Job  # what its jobs have in common; `attempt` is the latest
    finished: bool
    facts: Any = None  # whatever else its source needs to read it
    created: datetime | None = None  # when its first attempt began, if it can have several
    learnt: dict[str, Any] = field(default_factory=dict)  # JSON that its steps leave for those of a later collection


@dataclass(frozen=True)
class Download:
    """One download. `fetch` runs in any thread. `settle` takes its value, in the order of the run's steps."""

    key: str  # within the run, to remember that it has been done
    fetch: Callable[[], Any]
    settle: Callable[[Any], Sequence[FetchedJob]] = list
    job: Job | None = None  # which is a gap until this step is done; with none, it builds on earlier steps
    has_logs: bool = True


class CiSource(Protocol):
    name: str
    client: HttpClient
    warnings: list[str]

    def runs(self, since: datetime) -> Iterator[CiRun]:
        """The chosen runs that started, or started again, since then."""

    def steps(self, run: CiRun) -> list[Download]: ...

    def has_listed(self, run: str) -> bool:
        """Whether `runs` would have given this one, had it still been there and chosen."""

    def affords(self, requests: int) -> bool:
        """Whether the quota has room for so many more."""


T = TypeVar("T")


def narrow(candidates: Sequence[T], *scores: Callable[[T], Any]) -> Sequence[T]:
    """Those that score best by the first measure, and among them by the next, and so on."""
    for score in scores:
        best = max(map(score, candidates), default=None)
        candidates = [candidate for candidate in candidates if score(candidate) == best]
    return candidates


def holds_tests(report: ParsedFile) -> bool:
    counted = report.unnamed_passed + report.unnamed_skipped + report.unnamed_failed
    return bool(report.passed or report.skipped or report.results or counted)
