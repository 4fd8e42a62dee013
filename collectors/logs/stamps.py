"""Takes off the clock that a CI service puts before every line of a log, in whatever form the log shows."""

import re
from collections import Counter
from functools import lru_cache
from itertools import compress

from collectors.lazy_pattern import LazyPattern
from collectors.logs.prefixes import CHANNEL_MARK, DURATION, MOMENT, Prefix, learn

MAX_STAMPS = 3  # a container's may stand behind the service's, and a log may be made of several
_LINES_AT_A_GO = 16
_BLOCKS_PER_LOOK = 16
_SAMPLE = 32  # lines of each block

_CLOCK = rf" {{0,6}}+(?:{MOMENT}|{DURATION}|1\d{{9}}(?:\.?\d{{3,9}}+)?+)"  # the last is the time since 1970
_STAMP = LazyPattern(
    rf"\n((?:\[{_CLOCK}\]|\[ *+\d++\.\d{{3,}}+\]|{_CLOCK})(?:{CHANNEL_MARK}|:)?+)(?:(?P<gap>[ \t])|$)",
    re.M,
)
_DATED = LazyPattern(r"\n(?P<start>\[?)\d{4}-\d\d-\d\dT(?P<time>[\d:.]{8,18}+)(?P<end>Z\]? )")
# Jenkins pipelines put two spaces after the time of day, and other jobs one.
_WIDE_GAP = LazyPattern(r"\n\d\d:\d\d:\d\d  \S")
_NARROW_GAP = LazyPattern(r"\n\d\d:\d\d:\d\d (?!\[Pipeline\])\S")


class Stamps:
    """The forms of stamp that a log has shown so far."""

    def __init__(self) -> None:
        self._known: list[Prefix] = []
        self._blocks = 0

    def strip(self, block: str) -> str:
        for known in self._known:
            block = _without_stamp(block, known)
        self._blocks += 1
        if self._known and self._blocks % _BLOCKS_PER_LOOK:
            return block  # a second stamp is rare, and the scanner learns it too where a run stands behind it
        while len(self._known) < MAX_STAMPS:
            stamp = _common_stamp(block)
            if stamp is None or stamp in self._known:
                break
            self._known.append(stamp)
            block = stamp.strip(block)
        return block

    def learn(self, line: str, block: str) -> Prefix | None:
        """Learns the stamp of one line of a block, however few others have it. Gives it, if there is a new one."""
        found = _STAMP.match(line)
        if found is None or not found["gap"] or len(self._known) >= MAX_STAMPS:
            return None
        stamp = learn(found[1] + _gap_after(found, block))
        if stamp in self._known:
            return None
        self._known.append(stamp)
        return stamp


def _without_stamp(block: str, stamp: Prefix) -> str:
    """Takes the stamp off each line. Where that is a full date and time of one width, it takes many lines at a go."""
    dated = _DATED.match(block)
    if dated is None or stamp.strip(dated[0]) != "\n":
        return stamp.strip(block)
    parts = _many_lines(dated["start"], len(dated["time"]), dated["end"]).split(block)
    step = _LINES_AT_A_GO + 1
    for index in compress(range(0, len(parts), step), parts[::step]):  # the lines that were left over
        parts[index] = stamp.strip("\n" + parts[index])[1:]
    return "".join(parts)


@lru_cache(maxsize=16)
def _many_lines(start: str, width_of_time: int, end: str) -> re.Pattern[str]:
    """Much of the time of a match goes into starting it, so this is nearly twice as quick as a pattern for one line."""
    line = rf"{re.escape(start)}....-..-..T.{{{width_of_time}}}{re.escape(end)}(.*+\n)"
    return re.compile("(?m)^" + line * _LINES_AT_A_GO)


def _common_stamp(block: str) -> Prefix | None:
    """Gives the stamp that a quarter of the lines have. One that a test printed now and then is part of its text."""
    step = len(block) // _SAMPLE + 1
    starts = {block.rfind("\n", 0, position + 1) for position in range(0, len(block), step)}
    stamped = [stamp for start in sorted(starts) if (stamp := _STAMP.match(block, start))]
    if len(stamped) * 4 < len(starts):
        return None
    forms = Counter(learn(stamp[1] + _gap_after(stamp, block)) for stamp in stamped if stamp["gap"])
    for form, lines in forms.most_common(1):
        if lines * 4 >= len(starts):
            return form
    return None


def _gap_after(stamp: re.Match[str], block: str) -> str:
    is_time_of_day = len(stamp[1]) == len("10:00:00")
    if is_time_of_day and _WIDE_GAP.search(block) and not _NARROW_GAP.search(block):
        return "  "
    return stamp["gap"]
