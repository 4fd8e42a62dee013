"""pytest's progress without -v: a mark for each test, as in `tests/test_a.py ..F.s [ 40%]`."""

from collections import Counter

from collectors.lazy_pattern import LazyPattern
from collectors.runners.core.reader import MAX_NAME_LENGTH
from collectors.runners.core.session import MAX_FAILURES
from collectors.runners.pytest.names import normal

MARK = r"[.FEsxXRuy,-]"
METER = r"\[ *\d+(?:%| ?/ ?\d+ ?)\]"

_MARK_LINE = LazyPattern(rf"(?:(?P<file>\S.*?\.\w+) )??(?P<marks>{MARK}*+)(?P<end> ++(?:{METER}|[\d.]+[mu]?s))? *+$")
_RECOVERY = LazyPattern(r"R[^RFE]")
_FILE_LINE = LazyPattern(r"([\w./\\-]+\.py) ")


class ProgressMarks:
    """The marks that were read, and the files in which they stand."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.file: str | None = None  # the last that was named
        self.has_passes: dict[str, bool] = {}  # by file
        self.files_of_failures: dict[str, list[str | None]] = {"F": [], "E": []}  # the file of each such mark
        self.has_recovered_test = False  # one that was retried, and did not fail in the end
        self._last_mark = ""
        self.are_noisy = False  # tests' own output is mixed in, so the marks cannot be counted

    def read_line(self, line: str) -> None:
        if found := _file_and_marks(line):
            self._add(*found)
        elif file := _FILE_LINE.match(line):
            self.file = normal(file[1])
            self.are_noisy = True
        elif self.counts:
            self.are_noisy = True

    def _add(self, file: str | None, marks: str) -> None:
        if file:
            self.file = normal(file)
        self.counts.update(marks)
        if self.counts["R"] and _RECOVERY.search(self._last_mark + marks):
            self.has_recovered_test = True
        self._last_mark = marks[-1:] or self._last_mark
        if self.file and len(self.has_passes) < MAX_FAILURES:
            self.has_passes[self.file] = self.has_passes.get(self.file, False) or "." in marks
        for mark, files in self.files_of_failures.items():
            room = MAX_FAILURES - len(files)
            files += [self.file] * min(marks.count(mark), room)


def _file_and_marks(line: str) -> tuple[str | None, str] | None:
    """Reads a line that holds nothing but marks, perhaps with a file before them and a meter or a time after."""
    if len(line) >= MAX_NAME_LENGTH and " " in line[300:]:
        return None  # a test printed it, and the pattern would be slow on it
    match = _MARK_LINE.match(line)
    if match is None:
        return None
    file, marks = match["file"], match["marks"]
    if match["end"]:
        return file, marks
    if not marks:
        return None
    if file and " " in file:  # with no meter after it, this is more likely a sentence
        return None
    return file, marks
