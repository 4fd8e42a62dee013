"""Takes off what a CI service puts around a runner's output: timestamps, colours and line ends.

Text moves in blocks of whole lines, and every line *begins* with its newline. A pattern that starts with a literal
newline is searched far more quickly than one that starts with `^`.
"""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain

from collectors.records import YEARS

LONGEST_LINE = 64 * 1024  # characters that are sure to be kept of one line

_ESCAPES = re.compile(
    r"\x1b(?:\[8mha:[^\x1b\n]*+"  # a Jenkins console note
    r"|\[[0-9;:?]*+[A-Za-z]"
    r"|[_\]][^\x07\x1b\n]*+(?:\x07|\x1b\\)"  # Buildkite's timestamps, and hyperlinks
    r"|\(B)"
)
_RETURNS = re.compile(r"\r\r*+\n?")
# Actions marks lines that a problem matcher recognised. Its own words on how a step ended keep their mark.
_ANNOTATION = re.compile(r"\n##\[(?:error|warning|notice)\](?!Process completed|The (?:operation|action|job|runner) )")
# `gh run view --log` puts the job and the step in front, and BuildKit a step's number and its seconds.
_STEP = re.compile(
    r"\n(?:[^\t\n]{1,200}+\t[^\t\n]{1,200}+\t(?=20..-..-..T)|#[0-9]{1,4} [0-9]{1,6}\.[0-9]{1,3}(?: |$))", re.M
)
_BUILDKIT = re.compile(r"\n#[0-9]")
_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]{1,9})?"
_MOMENT = rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[T ]{_CLOCK}(?:Z|[+-][0-9]{{2}}:?[0-9]{{2}})?"
_ELAPSED = r"\[ {0,4}[0-9]{1,6}s\]"  # the Open Build Service's
_ACTIONS_STAMP = re.compile(r"\n20..-..-..T.{16}Z ?+")
_STAMP = re.compile(
    rf"\n(?:\[(?:{_MOMENT}|{_CLOCK})\]:?|{_MOMENT}(?: [0-9]{{2}}[OE](?= ))?|{_CLOCK}|{_ELAPSED})(?: |$)", re.M
)
_WIDE_STAMP = re.compile(rf"\n{_CLOCK}(?:  | ?$)", re.M)
_NARROW_STAMP = re.compile(rf"\n{_CLOCK} (?!\[Pipeline\])\S")
_DATED = re.compile(rf"\n\[?({_MOMENT})")


def decode(chunks: Iterable[bytes]) -> Iterator[str]:
    chunks = iter(chunks)
    head = next(chunks, b"")
    return codecs.iterdecode(chain([head], chunks), json.detect_encoding(head), "replace")


def whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """Cuts text into blocks at line ends, and drops the rest of a line that goes on and on."""
    rest, held = "\n", ""
    for piece in pieces:
        piece = held + piece
        held = "\r" if piece.endswith("\r") else ""  # its newline may be in the next piece
        if "\r" in piece:
            piece = _RETURNS.sub("\n", piece.rstrip("\r"))
        cut = piece.rfind("\n")
        if cut < 0:
            rest += piece[: max(0, LONGEST_LINE - len(rest))]
        else:
            yield rest + piece[:cut]
            rest = piece[cut:]
    if rest != "\n":
        yield rest


def without_escapes(block: str) -> str:
    if "\x1b" in block:
        block = _ESCAPES.sub("", block)
    block = block.replace("\ufeff", "").replace("\xa0", " ")  # a log copied from a web page
    return _STEP.sub("\n", block) if "\t20" in block[:4096] or ("#" in block and _BUILDKIT.search(block)) else block


def without_stamps(block: str) -> str:
    if _ACTIONS_STAMP.match(block):
        block = _ACTIONS_STAMP.sub("\n", block)
    elif _WIDE_STAMP.search(block, 0, 4096) and not _NARROW_STAMP.search(block):
        block = _WIDE_STAMP.sub("\n", block)  # Jenkins pipelines put two spaces after the time of day
    else:
        block = _STAMP.sub("\n", block)
    return _ANNOTATION.sub("\n", block) if "#" in block else block


class Clock:
    """The first and last timestamps of a log. One without a zone is taken as UTC."""

    def __init__(self) -> None:
        self.first: datetime | None = None
        self._last: datetime | None = None
        self._stamped: bool | None = None

    def watch(self, block: str) -> None:
        if self._stamped is None:
            # A date that a test printed now and then is not the time of the job.
            head = block[:16384]
            self._stamped = len(_DATED.findall(head)) * 4 >= head.count("\n")
        if self._stamped:
            self.first = self.first or _first_moment(_DATED.findall(block, 0, 16384))
            self._last = _first_moment(reversed(_DATED.findall(block[-4096:]))) or self._last

    @property
    def seconds(self) -> float | None:
        if self.first and self._last and self._last >= self.first:
            return (self._last - self.first).total_seconds()
        return None


def _first_moment(stamps: Iterable[str]) -> datetime | None:
    for stamp in stamps:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(stamp)
            if moment.year in YEARS:
                return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
