"""When a log's job began and how long it took, from the timestamps in front of its lines."""

from collections.abc import Iterable
from datetime import UTC, datetime

from collectors.lazy_pattern import LazyPattern
from collectors.records import YEARS

_TIMESTAMP = LazyPattern(r"\n\[?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?)")
# Only so many characters at the two ends of a block are searched.
_HEAD = 16_384
_TAIL = 4096


class Clock:
    """The first and last timestamps of a log."""

    def __init__(self) -> None:
        self.first: datetime | None = None
        self._tail = ""  # the last lines that had timestamps
        self._is_stamped: bool | None = None  # the first block decides

    def watch(self, block: str) -> None:
        if self._is_stamped is None:
            self._is_stamped = _is_stamped(block[:_HEAD])
        if not self._is_stamped:
            return
        if self.first is None:
            self.first = _first_valid(_TIMESTAMP.findall(block, 0, _HEAD))
        if _TIMESTAMP.search(block, max(0, len(block) - _TAIL)):
            self._tail = block[-_TAIL:]

    @property
    def seconds(self) -> float | None:
        last = _first_valid(reversed(_TIMESTAMP.findall(self._tail)))
        if self.first and last and last >= self.first:
            return (last - self.first).total_seconds()
        return None


def _is_stamped(text: str) -> bool:
    """Whether a quarter of the lines have a date. One that a test printed now and then is not the time of the job."""
    return len(_TIMESTAMP.findall(text)) * 4 >= text.count("\n")


def _first_valid(stamps: Iterable[str]) -> datetime | None:
    for stamp in stamps:
        try:
            moment = datetime.fromisoformat(stamp)
        except ValueError:
            continue
        if moment.year in YEARS:
            return in_utc(moment)
    return None


def in_utc(moment: datetime) -> datetime:
    """Converts a time to UTC. One without a zone is taken to be in UTC already."""
    if moment.tzinfo is None:
        return moment.replace(tzinfo=UTC)
    return moment.astimezone(UTC)
