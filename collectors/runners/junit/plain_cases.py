"""Takes the plain passes out of JUnit XML in bulk, before the parser sees it. They are nearly all of a file.

Each row of them is replaced by one element. The parser still decides what that is: in a comment or a CDATA section it
is only text, and its passes are never asked for.
"""

from itertools import compress
from operator import add

from collectors.lazy_pattern import LazyPattern
from collectors.runners.junit.names import start_of_name

ROW = "flakewarden-passes"  # the element's tag
_MIN_ROW = 10  # a shorter one may be quoted in a failure's text, and is left as it is

# Printable ASCII without `"`, `&` and `<` means the same in XML as it does here, in any encoding.
_VALUE = r"[ !#-%'-;=-~]{1,4000}+"
_END = r"(?: time=\"[0-9.]{1,30}+\")?+ ?+(?:/>|></testcase>)[ \t\r\n]*+"
# The first group is the whole case. A case whose name repeats its class needs more work.
_CLASS_FIRST = LazyPattern(rf'(<testcase classname="({_VALUE})" name="(?!\2")({_VALUE})"{_END})')  # pytest's
_NAME_FIRST = LazyPattern(rf'(<testcase name="({_VALUE})" classname="(?!\2")({_VALUE})"{_END})')  # Java's


class PlainCases:
    """The rows that were taken out of one file."""

    def __init__(self) -> None:
        self._rows: dict[str, list[str]] = {}  # by number: the tests' names
        self._rows_made = 0
        self.waiting = 0  # names that were not asked for yet

    def take_from(self, block: bytes) -> bytes:
        text = block.decode("latin-1")  # which gives every byte back as it was
        is_class_first = "<testcase classname=" in text
        parts = (_CLASS_FIRST if is_class_first else _NAME_FIRST).split(text)
        others, cases, classes, names = parts[::4], parts[1::4], parts[2::4], parts[3::4]
        if not cases:
            return block
        if not is_class_first:
            classes, names = names, classes

        kept = [others[0]]
        start = 0
        ends_of_rows = compress(range(1, len(cases)), others[1:])
        for end in (*ends_of_rows, len(cases)):
            row = "".join(cases[start:end])
            if end - start >= _MIN_ROW:
                newlines = "\n" * row.count("\n")  # so that an error's line number stays right
                row = self._element_for(classes[start:end], names[start:end]) + newlines
            kept += [row, others[end]]
            start = end
        return "".join(kept).encode("latin-1")

    def _element_for(self, classes: list[str], names: list[str]) -> str:
        self._rows_made += 1
        self._rows[str(self._rows_made)] = list(map(add, map(start_of_name, classes), names))
        self.waiting += len(names)
        return f'<{ROW} number="{self._rows_made}"/>'

    def names_of(self, number: str) -> list[str]:
        """Gives the tests of the row whose element has this number."""
        names = self._rows.pop(number, [])
        self.waiting -= len(names)
        return names
