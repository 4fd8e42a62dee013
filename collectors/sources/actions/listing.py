"""Listing a repository's runs: past the cap of 1,000 on a query, and for free where nothing has changed."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from collectors.sources.actions.api import MAX_PAGES, GitHubApi
from collectors.sources.github_rest import PAGE_SIZE, next_page_query
from collectors.sources.http import expected_shape

CAP = 1000
ROOMY = 900  # neighbouring windows are joined up to this many runs
DAY = 86400
_KEPT = ("id", "name", "path", "display_title", "event", "status", "conclusion", "run_attempt", "html_url")
_KEPT_TOO = ("head_branch", "head_sha", "created_at", "run_started_at")


class RunListing:
    """Time is cut into windows of under 1,000 runs. The cuts are kept, so that the old windows' ETags hold.

    `cuts` and `pages` are plain JSON, for the caller to store and to hand back next time.
    """

    def __init__(self, api: GitHubApi, cuts: list[int] | None = None, pages: dict[str, Any] | None = None) -> None:
        self.api = api
        self.cuts = cuts or []  # each is the first second of a window
        self.pages = pages or {}
        self.complete = False
        self._seen: set[str] = set()

    def runs(self, since: datetime, now: datetime) -> Iterator[dict[str, Any]]:
        """Newest window first. A run can come twice, since pages shift as runs start."""
        first, last = int(since.timestamp()) // DAY * DAY, (int(now.timestamp()) // DAY + 2) * DAY - 1
        starts = [first, *sorted(cut for cut in self.cuts if first < cut <= last)]
        counts: dict[int, int] = {}
        while starts and not self._has_had_its_share():
            start = starts[-1]
            created = f"{_stamp(start)}..{_stamp(last)}"
            page = self._page({"created": created, "per_page": PAGE_SIZE})
            if page["total"] >= CAP and start < last:
                starts.append((start + max(start, min(last, int(now.timestamp())))) // 2 + 1)
                self.cuts.append(starts[-1])
                continue
            counts[start] = page["total"]
            yield from page["runs"]
            for _ in range(MAX_PAGES):
                if not page["next"] or not page["runs"]:
                    break
                page = self._page(page["next"])
                yield from page["runs"]
            last = starts.pop() - 1
        self.complete = not starts
        self.cuts = _joined(counts)[1:] if self.complete else [*starts[1:], *_joined(counts)]
        if self.complete:
            self.pages = {key: self.pages[key] for key in self._seen if key in self.pages}

    def _has_had_its_share(self) -> bool:
        """Half the quota is left for reading. With the same token these pages are free next time, and it goes on."""
        return bool(self._seen) and (self.api.remaining or 0) < (self.api.first_remaining or 0) / 2

    def _page(self, query: dict[str, Any]) -> dict[str, Any]:
        key = f"{query.get('created')} {query.get('page', 1)}"
        self._seen.add(key)
        stored: dict[str, Any] = self.pages.get(key, {})
        url = f"{self.api.path}/actions/runs"
        reply = self.api.get(url, query, {"If-None-Match": stored["etag"]} if stored else None)
        if reply.status_code == 304:
            return stored
        with expected_shape(url):
            body = self.api.decode(reply)
            runs = [essentials(run) for run in body["workflow_runs"]]
            page = {"total": int(body.get("total_count", len(runs))), "runs": runs, "next": next_page_query(reply.headers)}
        if etag := reply.headers.get("ETag"):
            self.pages[key] = {**page, "etag": etag}
        return page


def essentials(run: dict[str, Any]) -> dict[str, Any]:
    """The few hundred bytes that we use, of the 15 KB that GitHub says about a run."""
    base, head = run.get("repository") or {}, run.get("head_repository") or {}
    return {
        **{key: run[key] for key in (*_KEPT, *_KEPT_TOO) if run.get(key) is not None},
        "repository": base.get("full_name"),
        "head_repository": head.get("full_name"),
        "by_a_bot": (run.get("actor") or {}).get("type") == "Bot",
        # The list also has pull requests into other repositories, from this one's branch.
        "pull_requests": [
            pull["number"]
            for pull in run.get("pull_requests") or ()
            if "id" not in base or pull.get("base", {}).get("repo", {}).get("id", base["id"]) == base["id"]
        ],
    }


def _joined(counts: dict[int, int]) -> list[int]:
    starts: list[int] = []
    total = 0
    for start, count in sorted(counts.items()):
        if not starts or (total and count and total + count > ROOMY):
            starts.append(start)
            total = 0
        total += count
    return starts


def _stamp(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
