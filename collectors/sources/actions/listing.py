"""Lists a repository's runs: past GitHub's cap of 1,000 on a query, and for free where nothing has changed.

Pages are asked for with their ETags, and one that has not changed costs no quota. An ETag holds only for the token
that got it, so with a workflow's or an App's token, which is new in each cycle, every page counts.
"""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import NotRequired, TypedDict

from collectors.sources.actions.api import MAX_PAGES, GitHubApi
from collectors.sources.actions.replies import RunFacts, facts_of
from collectors.sources.github_rest import PAGE_SIZE, next_page_query
from collectors.sources.http import expected_shape

MAX_RUNS_IN_A_QUERY = 1000
MAX_RUNS_IN_JOINED_WINDOWS = 900  # which leaves a window room to grow
_DAY = 86400


class ListingPage(TypedDict):
    """One page of a window's runs."""

    total: int  # of the whole window
    runs: list[RunFacts]
    next: dict[str, str] | None  # the query for the next page
    etag: NotRequired[str]


class RunListing:
    """Cuts time into windows of under 1,000 runs, and lists each. Times are whole seconds since 1970.

    `cuts` and `pages` are plain JSON, for the caller to store and to hand back next time. The cuts are kept so that
    the old windows stay the same, and their ETags hold.
    """

    def __init__(self, api: GitHubApi, quota_share: float) -> None:
        self.api = api
        self.cuts: list[int] = []  # each is the first second of a window
        self.pages: dict[str, ListingPage] = {}
        self.complete = False
        self._quota_share = quota_share
        self._asked: set[str] = set()  # keys of pages

    def runs(self, since: datetime, now: datetime) -> Iterator[RunFacts]:
        """Yields the runs, newest window first. A run can come twice, since pages shift as runs start."""
        # The outer ends are whole days, so that the queries stay the same from one collection to the next.
        present = int(now.timestamp())
        first = _start_of_day(int(since.timestamp()))
        end = _start_of_day(present) + 2 * _DAY - 1
        starts = [first, *sorted(cut for cut in self.cuts if first < cut <= end)]  # of the windows still to list
        run_counts: dict[int, int] = {}  # by a listed window's start

        while starts and not self._has_used_its_share():
            start = starts[-1]
            page = self._page({"created": f"{_timestamp(start)}..{_timestamp(end)}", "per_page": PAGE_SIZE})
            if page["total"] >= MAX_RUNS_IN_A_QUERY and start < end:
                cut = _middle(start, min(end, present))
                starts.append(cut)
                self.cuts.append(cut)
                continue
            run_counts[start] = page["total"]
            yield from self._runs_from(page)
            starts.pop()
            end = start - 1

        # The very first start is no cut: it moves on with `since`.
        self.cuts = [*starts, *_joined_windows(run_counts)][1:]
        self.complete = not starts
        if self.complete:
            self.pages = {key: page for key, page in self.pages.items() if key in self._asked}

    def _has_used_its_share(self) -> bool:
        """Whether to stop, and leave the rest to the next collection. The first window is always listed."""
        return bool(self._asked) and self.api.spare_requests(self._quota_share) < 0

    def _runs_from(self, page: ListingPage) -> Iterator[RunFacts]:
        yield from page["runs"]
        for _ in range(MAX_PAGES):
            if not page["next"] or not page["runs"]:
                return
            page = self._page(page["next"])
            yield from page["runs"]

    def _page(self, query: Mapping[str, str | int]) -> ListingPage:
        key = f"{query.get('created')} {query.get('page', 1)}"
        self._asked.add(key)
        stored = self.pages.get(key)
        url = f"{self.api.path}/actions/runs"
        headers = {"If-None-Match": stored["etag"]} if stored else None
        reply = self.api.get(url, query, headers)
        if stored and reply.status_code == 304:
            return stored
        with expected_shape(url):
            body = self.api.decode(reply)
            runs = [facts_of(run) for run in body["workflow_runs"]]
            page = ListingPage(
                total=int(body.get("total_count", len(runs))), runs=runs, next=next_page_query(reply.headers)
            )
        if etag := reply.headers.get("ETag"):
            page["etag"] = etag
            self.pages[key] = page
        return page


def _joined_windows(run_counts: dict[int, int]) -> list[int]:
    """Gives the windows' starts, oldest first, after joining neighbours that have few runs between them."""
    starts: list[int] = []
    total = 0
    for start, count in sorted(run_counts.items()):
        # An empty window can always be joined to a neighbour, however full that is.
        would_overflow = total > 0 and count > 0 and total + count > MAX_RUNS_IN_JOINED_WINDOWS
        if not starts or would_overflow:
            starts.append(start)
            total = 0
        total += count
    return starts


def _middle(start: int, end: int) -> int:
    """Gives the first second of a window's later half. It is after `start`, even if `end` is not."""
    return (start + max(start, end)) // 2 + 1


def _start_of_day(seconds: int) -> int:
    return seconds // _DAY * _DAY


def _timestamp(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
