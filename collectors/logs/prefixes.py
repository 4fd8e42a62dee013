"""Takes off what a CI service puts around a runner's output: timestamps, colours and line ends.

Text moves in blocks of whole lines, and every line *begins* with its newline. A pattern that starts with a literal
newline is searched far more quickly than one that starts with `^`.
"""

import re
from collections.abc import Iterable, Iterator

from collectors.lazy_pattern import LazyPattern

MAX_LINE = 64 * 1024  # characters that are sure to be kept of one line
_SAMPLE = 4096  # characters at the start of a block that show which kind of prefix it has

_ESCAPES = LazyPattern(
    r"\x1b(?:\[8mha:[^\x1b\n]*+"  # a Jenkins console note
    r"|\[[0-9;:?]*+[A-Za-z]"
    r"|[_\]][^\x07\x1b\n]*+(?:\x07|\x1b\\)"  # Buildkite's timestamps, and hyperlinks
    r"|\(B)"
)
_RETURNS = LazyPattern(r"\r\r*+\n?")
# Actions marks lines that a problem matcher recognised. Its own words on how a step ended keep their mark.
_ANNOTATION = LazyPattern(r"\n##\[(?:error|warning|notice)\](?!Process completed|The (?:operation|action|job|runner) )")
# `gh run view --log` puts the job and the step in front, and BuildKit a step's number and its seconds.
_STEP = LazyPattern(
    r"\n(?:[^\t\n]{1,200}+\t[^\t\n]{1,200}+\t(?=20..-..-..T)|#[0-9]{1,4} [0-9]{1,6}\.[0-9]{1,3}(?: |$))", re.M
)
_BUILDKIT = LazyPattern(r"\n#[0-9]")
_TIME_OF_DAY = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]{1,9})?"
DATE_AND_TIME = rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[T ]{_TIME_OF_DAY}(?:Z|[+-][0-9]{{2}}:?[0-9]{{2}})?"
_ELAPSED = r"\[ {0,4}[0-9]{1,6}s\]"  # the Open Build Service's
_ACTIONS_STAMP = LazyPattern(r"\n20..-..-..T.{16}Z ?+")
# The stamps of Jenkins, GitLab and others. GitLab's is followed by the number of a stream, such as `01O`.
_STAMP = LazyPattern(
    rf"\n(?:\[(?:{DATE_AND_TIME}|{_TIME_OF_DAY})\]:?"
    rf"|{DATE_AND_TIME}(?: [0-9]{{2}}[OE](?= ))?|{_TIME_OF_DAY}|{_ELAPSED})(?: |$)",
    re.M,
)
# Jenkins pipelines put two spaces after the time of day, and other jobs one.
_WIDE_STAMP = LazyPattern(rf"\n{_TIME_OF_DAY}(?:  | ?$)", re.M)
_NARROW_STAMP = LazyPattern(rf"\n{_TIME_OF_DAY} (?!\[Pipeline\])\S")


def whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """Cuts text into blocks at line ends, and drops the rest of a line that goes on and on."""
    open_line = "\n"
    held_return = ""
    for piece in pieces:
        piece = held_return + piece
        held_return = "\r" if piece.endswith("\r") else ""  # its newline may be in the next piece
        if "\r" in piece:
            piece = _RETURNS.sub("\n", piece.rstrip("\r"))
        last_newline = piece.rfind("\n")
        if last_newline < 0:
            room = max(0, MAX_LINE - len(open_line))
            open_line += piece[:room]
        else:
            yield open_line + piece[:last_newline]
            open_line = piece[last_newline:]
    if open_line != "\n":
        yield open_line


def without_escapes(block: str) -> str:
    """Takes off colours, stray byte-order marks, and the name of a step that stands before the timestamp."""
    # Every byte of a log passes through here, so a pattern runs only after a quick search has shown a need for it.
    if "\x1b" in block:
        block = _ESCAPES.sub("", block)
    block = block.replace("\ufeff", "").replace("\xa0", " ")  # a log copied from a web page
    if _has_step_prefixes(block):
        block = _STEP.sub("\n", block)
    return block


def _has_step_prefixes(block: str) -> bool:
    if "\t20" in block[:_SAMPLE]:  # a tab and a year
        return True
    return "#" in block and _BUILDKIT.search(block) is not None


def without_stamps(block: str) -> str:
    """Takes off the timestamp at the start of each line, and then the marks of Actions' problem matchers."""
    if _ACTIONS_STAMP.match(block):  # the commonest kind has a pattern of its own, which is far quicker
        block = _ACTIONS_STAMP.sub("\n", block)
    elif _WIDE_STAMP.search(block, 0, _SAMPLE) and not _NARROW_STAMP.search(block):
        block = _WIDE_STAMP.sub("\n", block)
    else:
        block = _STAMP.sub("\n", block)
    if "#" in block:
        block = _ANNOTATION.sub("\n", block)
    return block
