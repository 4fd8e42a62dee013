"""The geometry of the charts, which the templates draw as inline SVG.

The marks of which a report has tens of thousands are written here, several times quicker than a template can.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from html import escape
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from bot.report.filters import minute, web_address
from bot.verdicts.model import JobMark, Occurrence, TimelinePoint
from collectors.records import Job

SPARK_DAYS = 30
_SPARK_HEIGHT = 20
_MIN_STRIP = 80  # so that three runs are not drawn as three slabs
_MAX_GRID_LINES = 5
_MAX_LINKS = 50
_INFINITE = ' class="infinite"'


def spark(sightings: Iterable[Occurrence], as_of: datetime) -> str:
    """A path with a bar for each of the last days on which it failed. The scale is the same for every test."""
    days = Counter(max((as_of - each.job.time).days, 0) for each in sightings)
    return "".join(
        f"M{3 * (SPARK_DAYS - ago) - 2} {_SPARK_HEIGHT}v-{min(3 + 3 * count, _SPARK_HEIGHT)}"
        for ago, count in days.items()
        if ago < SPARK_DAYS
    )


@dataclass(frozen=True, slots=True)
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
    failing = (JobMark.FAILED, JobMark.RETRIED)
    styles = ["uncounted" if run.mark in failing and not run.counted else run.mark for run in runs]
    width, x = max(len(runs), _MIN_STRIP), 0
    paths: dict[str, str] = {}
    for style, alike in groupby(styles):
        length = len(list(alike))
        paths[style] = f"{paths.get(style, '')}M{x} 0h{length}"
        x += length
    failures = [(x, run.job) for x, run in enumerate(runs) if run.mark in failing][-_MAX_LINKS:]
    links = Markup("".join(_link(x, job) for x, job in failures))
    return Strip(width, paths, Counter(styles), links, runs[0].job.time, runs[-1].job.time)


def _link(x: int, job: Job) -> str:
    title = escape(f"{minute(job.time)} {(job.commit or '')[:10]}")
    area = f'<rect x="{x}" width="1" height="30"><title>{title}</title></rect>'
    address = web_address(job.url)
    return f'<a href="{escape(address)}" tabindex="-1">{area}</a>' if address else area


class Point(NamedTuple):
    x: float  # percent, from the left
    y: float  # percent, from the top
    value: float
    job: Job


@dataclass(frozen=True, slots=True)
class ErrorChart:
    points: list[Point]
    limit_path: str  # in percent; it steps where the tolerance was changed
    limit: float | None  # the newest
    grid: list[tuple[float, str]]

    @property
    def marks(self) -> Markup:
        """The grid and the dots."""
        lines = [
            f'<line x2="100%" y1="{y}%" y2="{y}%"/><text class="y" x="-8" y="{y}%">{label}</text>'
            for y, label in self.grid
        ]
        dots = [
            f'<circle cx="{x}%" cy="{y}%" r="4"{_INFINITE * (value == math.inf)}>'
            f"<title>{value:.3g}, {minute(job.time)}, {escape(job.platform[:40])}</title></circle>"
            for x, y, value, job in self.points
        ]
        return Markup("".join(lines + dots))


def error_chart(errors: Sequence[tuple[Occurrence, float | None, float | None]]) -> ErrorChart | None:
    """Errors and their limits over time, on a logarithmic scale. An infinite error sits on the top edge."""
    drawn = [(sighting, error, limit) for sighting, error, limit in errors if error is not None and error > 0]
    powers = [math.log10(value) for _, *values in drawn for value in values if value and 0 < value < math.inf]
    if not powers:
        return None
    low, high = math.floor(min(powers) - 0.1), math.ceil(max(powers) + 0.1)
    step = math.ceil((high - low) / (_MAX_GRID_LINES - 1))
    high = low + step * math.ceil((high - low) / step)

    def height(power: float) -> float:
        return round(100 * (high - min(power, high)) / (high - low), 1)

    first = drawn[0][0].job.time
    span = drawn[-1][0].job.time - first
    points, path, level = [], "", None
    for sighting, error, limit in drawn:
        x = round(3 + 94 * ((sighting.job.time - first) / span), 1) if span else 50
        points.append(Point(x, height(math.log10(error)), error, sighting.job))
        y = height(math.log10(limit)) if limit and limit > 0 else None
        if y != level:
            path += f"H{x}" * (level is not None) + f"M{x if len(points) > 1 else 0} {y}" * (y is not None)
            level = y
    grid = [(height(power), f"1e{power}" if power else "1") for power in range(low, high + 1, step)]
    return ErrorChart(points, path + "H100" * (level is not None), drawn[-1][2], grid)


def axis_top(largest: float, unit: float = 1) -> float:
    """A round number of units, at least the largest value, whose half is round too."""
    if not unit < largest < math.inf:
        return unit
    decade = 10.0 ** math.floor(math.log10(largest / unit))
    return next(unit * decade * step for step in (1, 2, 4, 6, 8, 10, 20) if unit * decade * step >= largest)
