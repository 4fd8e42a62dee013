"""Output behind a prefix that has no labels: an indentation, a quotation mark, a logger's clock."""

from collectors.lazy_pattern import LazyPattern
from collectors.logs.prefixes import Prefix
from collectors.runners.core.openings import prefixed_opening_at
from collectors.runners.core.reader import FOREIGN, OutputStream

_FOREIGN_LINE = LazyPattern(rf"(?m)\n(?:{FOREIGN})")


class Margin:
    """Hands the lines on without their prefix, for as long as they have it.

    It has to end, since any later run has indented lines of its own. But inside a run a line may lack the prefix: a
    logger puts one only before the first line of a message, and a shell none before its word on a crash.
    """

    def __init__(self, prefix: Prefix, inner: OutputStream) -> None:
        self._prefix = prefix
        self._inner = inner
        self.done = False

    def feed(self, text: str, position: int) -> int:
        """Reads on until the margin or the text ends, and gives the position there."""
        while position < len(text):
            end = self._prefix.end_of_lines(text, position)
            if end > position:
                self._inner.feed(self._prefix.strip(text[position:end]))
                position = end
                continue
            end = text.find("\n", position + 1)
            line = text[position:end] if end >= 0 else text[position:]
            if not self._inner.is_in_a_run or _begins_other_output(line):
                self.close(line)
                break
            self._inner.feed(line)
            position += len(line)
        return position

    def close(self, ending: str = "") -> None:
        self.done = True
        self._inner.close(ending)

    @property
    def afterword(self) -> str:
        return self._inner.afterword


def _begins_other_output(line: str) -> bool:
    """Whether a line shows that other output has begun: a next step, or a run under some label."""
    if _FOREIGN_LINE.match(line):
        return True
    return line.startswith("\n[") and prefixed_opening_at(line, 0) is not None
