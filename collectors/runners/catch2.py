"""Catch2's console reporter, versions 1 to 3. It names a test case only when it has something to say about it."""

import re

from collectors.records import Failure, Flaw, Kind
from collectors.runners.core.reader import BANNERS, GATE, STEP_END, ClippedText, Line, LineRules, Reader, ReaderContext

_BANNER = r"[\w.-]++ is a Catch2? v\d"
_CLOSING = (
    r"All tests passed \(\d+ assertions? in (?P<all>\d{1,9}) test cases?\)"
    r"|test cases: +\d+ \|(?P<counts>.{0,200})|No tests ran"
)
_RULE = r"-{79,}+$"  # as wide as the console that the program was built for
_BODY = LineRules(banner=_BANNER, rule=_RULE, closing=_CLOSING, foreign=f"{STEP_END}|{GATE}|{BANNERS}")
_HEADER = LineRules(rule=_RULE, closing=_CLOSING, foreign=STEP_END)
_ASSERTION = re.compile(r"\n\S.*(?::\d+|\(\d+\)):\s{1,40}+(FAILED(?! - but was ok)|PASSED|SKIPPED|warning)")
_WIDTH = 79


def _case_name(header: str, width: int) -> str:
    """A header is the name, wrapped to line up after its first colon, and then the sections, indented."""
    first, *others = header.strip("\n").split("\n")
    indent = first.find(": ") + 2 if ": " in first else 0
    name, last = first, first
    for line in filter(None, others):
        words = line.split()
        if not words or len(line) - len(line.lstrip()) != indent or len(last) + 1 + len(words[0]) < width:
            break
        name += ("" if name.endswith(tuple("-([{<|/\\")) else " ") + line.strip()
        last = line
    return name.strip()[:4096]


class Catch2Reader(Reader):
    name = "catch2"

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _BODY
        self._text = ClippedText()
        self._case: str | None = None
        self._announced = False
        self._failures: dict[str, list[Failure]] = {}
        self._others: dict[str, bool] = {}  # whether it was skipped
        self._counts: dict[str, int] | None = None
        self._fatal = False
        self._filtered = "\nFilters: " in context.preamble

    def between(self, text: str) -> None:
        self._text.add(text)
        self._filtered |= "\nFilters: " in text

    def on_banner(self, line: Line) -> None:
        if self._announced or self._case:
            self.on_foreign(line)
        self._announced = True

    def on_rule(self, line: Line) -> None:
        if self.rules is _HEADER:
            self._case, self.rules = _case_name(str(self._text), len(line[0]) - 1), _BODY
        else:
            self._end_case()
            self.rules = _HEADER
        self._text = ClippedText()

    def _end_case(self) -> None:
        text = str(self._text).partition("\n" + "=" * _WIDTH)[0]
        if not self._case or "\n" + "." * _WIDTH not in text or not self.budget.has_room_for_failures:
            return
        marks = list(_ASSERTION.finditer(text))
        ends = [mark.start() for mark in marks[1:]] + [len(text)]
        failed = "".join(
            text[mark.start() : end] for mark, end in zip(marks, ends, strict=False) if mark[1] == "FAILED"
        )
        if failed:
            fatal = "due to a fatal error condition" in failed
            self._fatal |= fatal
            self._failures.setdefault(self._case, []).append(self.budget.failure(failed, Kind.CRASH if fatal else None))
        elif any(mark[1] != "warning" for mark in marks) and len(self._others) < 500_000:
            self._others[self._case] = self._others.get(self._case, False) or marks[-1][1] == "SKIPPED"
        self._text = ClippedText()

    def on_closing(self, line: Line) -> None:
        pairs = re.findall(r"(\d{1,9}) ([a-z ]*[a-z])", line["counts"] or "")
        self._counts = {word: int(number) for number, word in pairs} | (
            {"passed": int(line["all"])} if line["all"] else {}
        )
        self.close()

    def finish(self, ending: str) -> None:
        self._end_case()
        run, counts = self.run, self._counts
        expected = (counts or {}).get("failed as expected", 0)
        if counts is not None and expected and not counts.get("failed"):
            run.skipped.add(list(self._failures))
            self._failures = {}
        for case, failures in self._failures.items():
            run.fail_once(case, failures)
        others = {case: skipped for case, skipped in self._others.items() if case not in run.failed}
        run.skipped.add([case for case, skipped in others.items() if skipped])
        if counts is None:
            if self._announced or self._case:
                run.cut_short()
            return
        run.passed.add([case for case, skipped in others.items() if not skipped])
        # The log does not say which failures were expected, so beside real ones they all count.
        run.check_failures(counts.get("failed", 0) + (expected if run.failed else 0), len(run.failed))
        run.passed.fill_to(counts.get("passed", 0))
        run.skipped.fill_to(counts.get("skipped", 0) + (0 if run.failed else expected))
        if self._fatal:
            run.flag(Flaw.STOPPED_EARLY, "catch2 stopped at a fatal signal")
        elif not self._filtered:
            run.cover_whole_suite()
