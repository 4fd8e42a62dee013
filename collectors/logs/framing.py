"""Cuts a log into blocks of lines, and takes off colours and the marks that Actions adds.

Text moves in blocks of whole lines, and every line *begins* with its newline. A pattern that starts with a literal
newline is searched far more quickly than one that starts with `^`.
"""

from collections.abc import Iterable, Iterator

from collectors.lazy_pattern import LazyPattern

MAX_LINE = 64 * 1024  # characters that are sure to be kept of one line
_SAMPLE = 4096  # characters at the start of a block that show whether it has columns

_ESCAPES = LazyPattern(
    r"\x1b(?:\[8mha:[^\x1b\n]*+"  # a Jenkins console note
    r"|\[[0-9;:?]*+[A-Za-z]"
    r"|[_\]][^\x07\x1b\n]*+(?:\x07|\x1b\\)"  # Buildkite's timestamps, and hyperlinks
    r"|\(B)"
)
_RETURNS = LazyPattern(r"\r\r*+\n?")
# Actions marks lines that a problem matcher recognised. Its own words on how a step ended keep their mark.
_ANNOTATION = LazyPattern(r"\n##\[(?:error|warning|notice)\](?!Process completed|The (?:operation|action|job|runner) )")
# `gh run view --log` gives a table, whose first two columns are the job and the step.
_COLUMNS = LazyPattern(r"\n[^\t\n]{1,200}+\t[^\t\n]{1,200}+\t(?=20..-..-..T)")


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
    """Takes off colours, stray byte-order marks, and the columns that `gh` puts before a log."""
    # Every byte of a log passes through here, so a pattern runs only after a quick search has shown a need for it.
    if "\x1b" in block:
        block = _ESCAPES.sub("", block)
    block = block.replace("\ufeff", "").replace("\xa0", " ")  # a log copied from a web page
    if "\t20" in block[:_SAMPLE]:  # a tab and a year
        block = _COLUMNS.sub("\n", block)
    return block


def without_annotations(block: str) -> str:
    """Takes off the marks of Actions' problem matchers, which stand after the timestamp."""
    if "#" in block:
        return _ANNOTATION.sub("\n", block)
    return block
