"""Learns what stands before a log's lines, from one example of it.

A prefix is made of four kinds of part:

- a clock, which changes from line to line: `10:00:00`, `Mar 04`, `12s`;
- a channel, which says how a line was printed: `stderr`, `INFO`;
- a label, which tells apart things that run side by side: `[gpu]`, `web`, the `3` of an MPI rank;
- punctuation and spaces, which never change.

`stamps` takes its examples from the clocks at the start of a log's lines, and the scanner from what stands before a
runner's own lines.
"""

import os
import re
from collections.abc import Container, Iterator
from functools import lru_cache
from itertools import islice, pairwise

from collectors.errors import UserError
from collectors.lazy_pattern import LazyPattern

Stream = tuple[str, ...]  # the labels of a line

VARIABLE = "FLAKEWARDEN_LINE_PREFIX"
MAX_PREFIX = 300  # characters
_MIN_COUNTED = 5  # lines that show that a number counts them
_MAX_COUNTED = 500

_NAME_OF_TIME = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_TIME_OF_DAY = r"\d{1,3}:\d\d:\d\d(?:[.,]\d{1,9})?+(?:Z|[+-]\d\d:?\d\d| ?[AP]M)?+"
_DAY = (
    r"(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?/\d\d?/\d{2,4},?|\d{8}|[IWEF]\d{4,8}"  # the last is glog's
    rf"|(?:{_NAME_OF_TIME},? {{1,2}}){{1,2}}\d\d?(?:,? \d{{4}})?|\d\d?[- /]{_NAME_OF_TIME}[- /]\d{{2,4}})"
)
MOMENT = rf"(?:{_DAY}(?:[T_-]| ++))?{_TIME_OF_DAY}"
DURATION = r"\d++(?:\.\d++)?+m?s\b"
# Jenkins, Python's logging and MPI have words for it. GitLab writes `01O` or `01E`, and TeamCity a letter and a tab.
# A level is in capitals, so that `[Debug]` and `[debug]` are the labels of builds.
_CHANNEL_WORD = r"(?:(?i:std(?:out|err)|out|err|info|warn(?:ing)?|error)|TRACE|DEBUG|NOTICE|CRITICAL|FATAL)\b"
CHANNEL_MARK = r" ?\d\d[OE](?=[ +])|[A-Za-z ]?:(?=\t)"
# Seconds have three decimals, or stand last. Any other such number is a version, as in `[3.12]`.
_SECONDS = r"\d++\.(?:\d{3,}+(?![\w.])|\d++(?= *+$))"
_CLOCK = rf"{MOMENT}|{DURATION}|{_SECONDS}|\d\d:\d\d\b|\d{{10,}}"
_PART = LazyPattern(
    rf"(?P<mark>{CHANNEL_MARK})"
    rf"|(?P<clock> *+(?:{_CLOCK}))"
    rf"|(?P<channel>{_CHANNEL_WORD} *?(?=[\])>])|{_CHANNEL_WORD})"
    # Brackets may hold any name, unless they hold a clock or a channel.
    rf"|(?P<bracketed>\[(?! *+(?:{_CLOCK}|{_CHANNEL_WORD}) *+\]|[^\]]*?\d:\d\d:\d)[^\[\]]++\])"
    r"|(?P<padded_number>^ *+\d++(?![\w.+/@-]))"
    r"|(?P<word>\w[\w.+/@-]*+)"
    r"|(?P<spaces> ++)"
    r"|(?P<punctuation>.)"
)
# The patterns for a clock's pieces. A dot is far quicker than a class, and every line of a log is matched.
_PIECE_OF_CLOCK = LazyPattern(
    r"(?P<date>\d{4}-\d\d-\d\d)|(?P<minutes>:\d\d:\d\d(?:[.,]\d++)?)|(?P<name>[A-Z][a-z]{2})|(?P<level>[IWEF](?=\d))"
    r"|(?P<half_of_day>[AP](?=M))|(?P<duration>[\d.]++m?s)|(?P<number>\d++)|(?P<spaces> ++)|(?P<punctuation>.)"
)
_PATTERN_OF_PIECE = {
    "date": "....-..-..",
    "minutes": ":..:..(?:[.,][0-9]++)?+",
    "name": "[A-Z][a-z]{2}",
    "level": "[IWEF]",
    "half_of_day": "[AP]",
    "duration": " *+[0-9][0-9.ms]*+",
    "number": "[0-9]++",
    "spaces": " *+",
}
_PATTERN_OF_PART = {
    "mark": r"(?: ?\d\d[OE]|[A-Za-z ]?:)",
    "channel": rf"{_CHANNEL_WORD}(?: ++(?=[\])>]))?",
    "bracketed": r"\[([^\]\n]{1,200}+)\]",
    "padded_number": " *+([0-9]++)",
    "word": r"(\w[\w.+/@-]*+)",
    "spaces": " ++",
}
_LABELS = [_PATTERN_OF_PART[part] for part in ("bracketed", "padded_number", "word")]
_COUNTER = " *+[0-9]++"
# `[1,0]<stdout>:`, `3: `, `[rank3]:`, `[default3]:`
_RANK = LazyPattern(r"(?i)(?:rank|default|proc)?[ _-]?\d++(?:,\d++)?")


class Prefix:
    """One form of prefix. Lines that have it, with the same labels, are one stream."""

    def __init__(self, pattern: str, gap: str) -> None:
        """`gap` is the white space between the prefix and the text. An empty line may lack it."""
        self.source = rf"{pattern}(?:{re.escape(gap)}|[ \t]*+$)"
        self._start = re.compile(rf"\n{self.source}", re.M)
        self._line = LazyPattern(rf"\n{self.source}(.*)", re.M)
        self._other_line = LazyPattern(rf"\n(?!{self.source})", re.M)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prefix) and other.source == self.source

    def __hash__(self) -> int:
        return hash(self.source)

    @property
    def has_labels(self) -> bool:
        return self._start.groups > 0

    def strip(self, block: str) -> str:
        """Takes the prefix off each line that has it."""
        return self._start.sub("\n", block)

    def stream_of(self, line: str) -> Stream | None:
        """Gives a line's labels, or None if it does not have this prefix."""
        start = self._start.match(line)
        return start.groups() if start else None

    def rank_of(self, stream: Stream) -> str:
        """Gives the label that numbers the processes of one parallel program, if the last is such a label."""
        numbers_steps = "#" in self.source  # as BuildKit's `#12` does
        if numbers_steps or not stream or not _RANK.fullmatch(stream[-1]):
            return ""
        return stream[-1]

    def streams_in(self, block: str) -> Iterator[Stream]:
        """Gives the labels of each line that has this prefix."""
        return (start.groups() for start in self._start.finditer(block))

    def split(self, block: str, wanted: Container[Stream]) -> tuple[dict[Stream, str], str]:
        """Gives the lines of each wanted stream, without their prefix, and then all the other lines as they were."""
        lines_by_stream: dict[Stream, list[str]] = {}

        def take(line: re.Match[str]) -> str:
            groups = line.groups()
            stream = groups[:-1]
            if stream not in wanted:
                return line[0]
            lines_by_stream.setdefault(stream, [""]).append(groups[-1])
            return ""

        others = self._line.sub(take, block)
        return {stream: "\n".join(lines) for stream, lines in lines_by_stream.items()}, others

    def start_of_lines(self, block: str, position: int, earliest: int) -> int:
        """Goes back from a line over the lines that have this prefix, and gives the position of the first."""
        while True:
            earlier = block.rfind("\n", earliest, position)
            if earlier < 0 or not self._start.match(block, earlier):
                return position
            position = earlier

    def end_of_lines(self, block: str, position: int) -> int:
        """Gives the position of the next line that lacks this prefix, or the block's end."""
        other_line = self._other_line.search(block, position)
        return other_line.start() if other_line else len(block)


def learn(example: str, nearby: str = "") -> Prefix:
    """Makes the prefix that one line's prefix stands for. The lines nearby show which of its numbers count lines."""
    length = len(example.rstrip())
    gap = example[length:]
    parts = [_pattern_of(part) for part in _PART.finditer(example) if part.start() < length]
    prefix = _compiled("".join(parts), gap)
    if not prefix.has_labels:
        return prefix
    streams = list(islice(prefix.streams_in(nearby), _MAX_COUNTED))
    label_parts = [index for index, part in enumerate(parts) if part in _LABELS]
    for index, values in zip(label_parts, zip(*streams, strict=True), strict=False):
        if _counts_lines(values):
            _make_a_counter(parts, index)
    return _compiled("".join(parts), gap)


@lru_cache(maxsize=256)
def _compiled(pattern: str, gap: str) -> Prefix:
    return Prefix(pattern, gap)


def given_prefix() -> Prefix | None:
    """Gives the prefix that the user has described, for a log from which it cannot be learnt."""
    pattern = os.environ.get(VARIABLE, "").removeprefix("^")
    if not pattern:
        return None
    try:
        return Prefix(f"(?:{pattern})", gap="")
    except (re.error, RecursionError, OverflowError) as error:
        raise UserError(f"{VARIABLE} is not a regular expression: {getattr(error, 'msg', error)}") from error


def _pattern_of(part: re.Match[str]) -> str:
    if part.lastgroup == "clock":
        pieces = _PIECE_OF_CLOCK.finditer(part[0])
        return "".join(_PATTERN_OF_PIECE.get(str(piece.lastgroup)) or re.escape(piece[0]) for piece in pieces)
    return _PATTERN_OF_PART.get(str(part.lastgroup)) or re.escape(part[0])


def _counts_lines(values: tuple[str, ...]) -> bool:
    """Whether a label is a number that only ever grows, as a line's number does. A rank's comes round again."""
    if len(values) < _MIN_COUNTED or not all(value.strip().isdecimal() for value in values):
        return False
    numbers = [int(value[-18:]) for value in values]
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    grows_often = sum(step > 0 for step in steps) * 3 > len(steps)
    return min(steps) >= 0 and grows_often


def _make_a_counter(parts: list[str], index: int) -> None:
    if parts[index] == _PATTERN_OF_PART["bracketed"]:
        parts[index] = rf"\[{_COUNTER}\]"
        return
    parts[index] = _COUNTER
    if index and parts[index - 1] == _PATTERN_OF_PART["spaces"]:
        parts[index - 1] = ""  # padding, which a longer number lacks
