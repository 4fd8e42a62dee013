"""The geometry of the charts, which the templates draw as inline SVG.

The marks of which a report has tens of thousands are written here, several times quicker than a template can.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from html import escape
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from bot.report.filters import web_address
from bot.report.times import minute
from bot.support.formatting import short_commit
from bot.verdicts.model import FAILING_MARKS, TimelinePoint
from collectors.records import Job

SPARK_DAYS = 30
_SPARK_HEIGHT = 20
_SPARK_DAY_WIDTH = 3
_MIN_STRIP_WIDTH = 80  # so that three runs are not drawn as three slabs
_MAX_GRID_LINES = 5
_MAX_LINKS = 50
_MARGIN = 3  # percent, to the left of the first dot and to the right of the last


def spark(failure_times: Iterable[datetime], as_of: datetime) -> str:
    """Return a path with a bar for each of the last days with a failure. The scale is the same for every row."""
    by_days_ago = Counter(max((as_of - time).days, 0) for time in failure_times)
    path = ""
    for days_ago, count in by_days_ago.items():
        if days_ago < SPARK_DAYS:
            x = _SPARK_DAY_WIDTH * (SPARK_DAYS - days_ago) - 2
            height = min(3 + 3 * count, _SPARK_HEIGHT)
            path += f"M{x} {_SPARK_HEIGHT}v-{height}"
    return path


@dataclass(frozen=True, slots=True, kw_only=True)
class Strip:
    """One bar for each run, one unit wide. Runs that are alike share a path, which keeps a page small."""

    width: int
    paths: dict[str, str]  # by mark, or "uncounted" for failures that are no part of the rate
    counts: dict[str, int]
    links: Markup  # over the bars of the newest failures
    first: datetime
    last: datetime


def strip(runs: Sequence[TimelinePoint]) -> Strip | None:
    if not runs:
        return None
    styles = ["uncounted" if run.mark in FAILING_MARKS and not run.counted else run.mark for run in runs]
    paths: dict[str, str] = defaultdict(str)
    x = 0
    for style, alike in groupby(styles):
        length = len(list(alike))
        paths[style] += f"M{x} 0h{length}"
        x += length
    failures = [(x, run.job) for x, run in enumerate(runs) if run.mark in FAILING_MARKS]
    return Strip(
        width=max(len(runs), _MIN_STRIP_WIDTH),
        paths=dict(paths),
        counts=Counter(styles),
        links=Markup("".join(_link(x, job) for x, job in failures[-_MAX_LINKS:])),
        first=runs[0].job.time,
        last=runs[-1].job.time,
    )


def _link(x: int, job: Job) -> str:
    commit = short_commit(job.commit) if job.commit else ""
    title = escape(f"{minute(job.time)} {commit}")
    area = f'<rect x="{x}" width="1" height="30"><title>{title}</title></rect>'
    address = web_address(job.url)
    return f'<a href="{escape(address)}" tabindex="-1">{area}</a>' if address else area


class JobError(NamedTuple):
    """The error of a failure in one job."""

    job: Job
    size: float  # above 0
    limit: float | None


class Point(NamedTuple):
    """One failure's dot."""

    x: float  # percent, from the left
    y: float  # percent, from the top
    value: float
    job: Job


@dataclass(frozen=True, slots=True, kw_only=True)
class ErrorChart:
    """The errors of failures over time, with their limit as a line."""

    points: list[Point]
    limit_path: str  # in percent; it steps where the tolerance was changed
    limit: float | None  # the newest
    grid: list[tuple[float, str]]  # each line's height and label

    @property
    def largest(self) -> Point:
        return max(self.points, key=lambda point: point.value)

    @property
    def marks(self) -> Markup:
        """The grid and the dots."""
        lines = [
            f'<line x2="100%" y1="{y}%" y2="{y}%"/><text class="y" x="-8" y="{y}%">{label}</text>'
            for y, label in self.grid
        ]
        return Markup("".join(lines + [_dot(point) for point in self.points]))


def _dot(point: Point) -> str:
    style = ' class="infinite"' if point.value == math.inf else ""
    title = f"{point.value:.3g}, {minute(point.job.time)}, {escape(point.job.platform[:40])}"
    return f'<circle cx="{point.x}%" cy="{point.y}%" r="4"{style}><title>{title}</title></circle>'


class _LogScale:
    """A vertical axis in whole powers of ten, which holds all the values with some room to spare."""

    def __init__(self, values: Sequence[float]) -> None:
        self._low = math.floor(math.log10(min(values)) - 0.1)
        span = math.ceil(math.log10(max(values)) + 0.1) - self._low
        self._step = math.ceil(span / (_MAX_GRID_LINES - 1))
        self._high = self._low + self._step * math.ceil(span / self._step)

    def y(self, value: float) -> float:
        """Return the value's distance from the top, in percent. An infinite value sits on the top edge."""
        return self._y_of_power(math.log10(value))

    def grid(self) -> list[tuple[float, str]]:
        powers = range(self._low, self._high + 1, self._step)
        return [(self._y_of_power(power), f"1e{power}" if power else "1") for power in powers]

    def _y_of_power(self, power: float) -> float:
        return round(100 * (self._high - min(power, self._high)) / (self._high - self._low), 1)


def error_chart(errors: Sequence[JobError]) -> ErrorChart | None:
    """Lay out errors, given oldest first. Return None if there is nothing to draw."""
    values = [value for error in errors for value in (error.size, error.limit)]
    finite_values = [value for value in values if value and 0 < value < math.inf]
    if not finite_values:
        return None
    scale = _LogScale(finite_values)
    first_job = errors[0].job
    last_job, _, last_limit = errors[-1]
    span = last_job.time - first_job.time

    points = []
    limit_heights = []
    for job, error, limit in errors:
        x = round(_MARGIN + (100 - 2 * _MARGIN) * ((job.time - first_job.time) / span), 1) if span else 50
        points.append(Point(x, scale.y(error), error, job))
        limit_heights.append(scale.y(limit) if limit and limit > 0 else None)
    return ErrorChart(points=points, limit_path=_limit_path(points, limit_heights), limit=last_limit, grid=scale.grid())


def _limit_path(points: list[Point], heights: list[float | None]) -> str:
    """Return a level line for each stretch of points with one limit. A height of None draws no line."""
    path = ""
    current = None
    for position, (point, height) in enumerate(zip(points, heights, strict=True)):
        if height == current:
            continue
        x = point.x if position else 0  # the first line begins at the edge
        if current is not None:
            path += f"H{x}"
        if height is not None:
            path += f"M{x} {height}"
        current = height
    if current is not None:
        path += "H100"
    return path


def axis_top(largest: float, unit: float = 1) -> float:
    """Return a round number of units that is at least the largest value, and whose half is round too."""
    if not unit < largest < math.inf:
        return unit
    decade = 10.0 ** math.floor(math.log10(largest / unit))
    candidates = [unit * decade * step for step in (1, 2, 4, 6, 8, 10, 20)]
    return next(top for top in candidates if top >= largest)
