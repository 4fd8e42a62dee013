"""gotestsum's summary of a run of `go test`. It shows each failed try of a test, and counts the passes.

A test is named `package::TestName/subtest`, where the package's path starts below its module's.
"""

import re
from typing import NamedTuple

from collectors.records import Flaw, Kind
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.reader import GATE, STEP_END, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import UNEXPLAINED

_ENTRY = (
    r"=== (?P<verdict>FAIL|SKIP): (?P<package>\S{1,500}+) (?P<test>\S{0,4000}+)"
    r"(?: \(re-run \d+\))? \((?P<seconds>\d{1,9}\.\d\ds|unknown)\)$"
)
# The format `testname` also names each pass.
_PASS = r"PASS (?P<path>\S{1,500}?)\.(?P<name>(?:Test|Example|Fuzz)\S{0,4000}+) \(\d+\.\d\ds\)$"
_CLOSING = r"DONE (?:\d+ runs, )?\d{1,9} tests(?:, \d{1,9} [a-z]+){0,3} in \d"


class _Entry(NamedTuple):
    package: str
    test: str  # empty where a package failed outside its tests
    has_ended: bool


class GotestsumReader(Reader):
    name = "gotestsum"
    landmarks = ("PASS", "FAIL")
    openings = (
        r"=== (?:FAIL|SKIP): \S{1,500}+ \S{0,4000}+ \((?:\d|unknown\)|re-run )",
        r"PASS \S{1,500}?\.Test\S{0,4000}+ \(\d+\.\d\ds\)$",
        _CLOSING,
    )
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._entry: _Entry | None = None  # the last failure, whose output follows
        self._output = ClippedText()
        self._entries = 0  # of failures
        self._last_failed = ""
        self._counts: dict[str, int] | None = None  # from the closing line

    def between(self, text: str) -> None:
        self._output.add(text)

    def on_entry(self, line: Line) -> None:
        self._end_entry()
        if line["verdict"] == "SKIP":
            self.run.skipped.add([f"{line['package']}::{line['test']}"])
        else:
            self._entry = _Entry(line["package"], line["test"], line["seconds"] != "unknown")

    def on_pass(self, line: Line) -> None:
        self.run.passed.add([f"{line['path']}::{line['name']}"])

    def on_heading(self, line: Line) -> None:
        self._end_entry()

    def on_closing(self, line: Line) -> None:
        pairs = re.findall(r"(\d{1,9}) (run|test|skipped|failure|error)", line[0])
        self._counts = {word: int(number) for number, word in pairs}
        self.close()

    def finish(self, ending: str) -> None:
        self._end_entry()
        run, counts = self.run, self._counts
        if counts is None:
            run.cut_short()
            return
        failures, skipped = counts.get("failure", 0), counts.get("skipped", 0)
        run.check_failures(failures, self._entries)
        run.passed.fill_to(counts["test"] - failures - skipped)
        run.skipped.fill_to(skipped)
        if counts.get("error"):
            run.flag(Flaw.COLLECTION_ERROR, "gotestsum counted errors outside the tests, as when one does not build")
        run.cover_whole_suite()

    def _end_entry(self) -> None:
        entry, output = self._entry, str(self._output)
        self._entry = None
        self._output = ClippedText()
        if entry is None:
            return
        self._entries += 1
        has_panicked = "\npanic: " in output
        if not entry.test:
            self.run.unnamed_failed += 1
        if (has_panicked or not entry.test or not entry.has_ended) and not self.run.problems:
            self.run.flag(Flaw.CUT_SHORT, f"the tests of {entry.package} did not come to their end")
        if entry.test:
            self._add_failure(entry, output)

    def _add_failure(self, entry: _Entry, output: str) -> None:
        name = f"{entry.package}::{entry.test}"
        has_failed_subtest = self._last_failed.startswith(f"{name}/")  # a parent comes after its subtests
        self._last_failed = name
        if has_failed_subtest and not output.strip():
            return
        kind = None
        if not entry.has_ended:
            kind = Kind.TIMEOUT if "\npanic: test timed out" in output else Kind.CRASH
        if kind is None and not output.strip():
            self.run.fail(name, UNEXPLAINED)
        else:
            self.run.fail(name, self.budget.failure(f"--- FAIL: {entry.test}{output}", kind))


_RULES = LineRules(
    (_ENTRY, GotestsumReader.on_entry),
    (r"=== (?:Skipped|Failed|Errors)$", GotestsumReader.on_heading),
    (_PASS, GotestsumReader.on_pass),
    (_CLOSING, GotestsumReader.on_closing),
    (f"{STEP_END}|{GATE}", GotestsumReader.on_foreign),
)
