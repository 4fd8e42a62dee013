"""The first part of pytest's output: a line for each test with -v, and else a mark for each."""

import re
from itertools import islice
from typing import NamedTuple

from collectors.lazy_pattern import LazyPattern
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import MAX_DUMPS, stack_dumps
from collectors.runners.core.reader import MAX_NAME_LENGTH
from collectors.runners.core.session import MAX_FAILURES, RunnerSession
from collectors.runners.pytest.marks import METER, ProgressMarks
from collectors.runners.pytest.names import normal, split_node, subtest_node
from collectors.runners.pytest.plain_lines import PlainLines, pieces_of
from collectors.test_ids import file_of

_MAX_DEFERRED = 200
_MAX_IN_WORKERS = 2000

_SKIPS = ("SKIPPED", "XFAIL", "XPASS", "xfail")
_SUBTEST = r"SUB(?:FAIL|PASS|SKIP|XFAIL)[A-Z]*"
_WORD = rf"PASSED|FAILED|ERROR|RERUN|RETRY|{'|'.join(_SKIPS)}|{_SUBTEST}|\('RERUN', \{{'yellow': True\}}\)"
_VERDICT = LazyPattern(rf"(?:^| )({_WORD})(?![^ (\[])")
_TIME = r"\[(?P<seconds>\d{1,9}\.\d+)s\]"  # PyTorch's
# What may follow a verdict: a skip's reason or a subtest's label, a duration, the meter.
_TAIL = LazyPattern(rf"(?: {_TIME})?(?P<remark> ?[(\[].*?)??(?: ++(?:{METER}|[\d.]+[mu]?s|\d+[mh] \d+[sm]))? *+$")
# With -s, a verdict may have a test's output right before or after it.
_GLUED = LazyPattern(
    r"^(?P<at_start>PASSED|SKIPPED|XFAIL)(?! \S+::)"
    rf"|(?P<at_end>PASSED|SKIPPED|XFAIL)(?: \[[\d.]+s\])?(?: +{METER})?$"
)
_INHERITED = LazyPattern(r" <- \S+")  # with -vv, the file that an inherited test comes from

# xdist says when a test starts, and later, on a line of its own, how it ended.
_WORKER_START = LazyPattern(r"\n([A-Za-z0-9_./\\-]++::.*) (?![^\n])")
_WORKER_PASS = LazyPattern(r"\n\[gw[0-9]++\] \[...%\] PASSED ([A-Za-z0-9_./-]++::[!-~]++) ?$", re.M)
_WORKER_VERDICT = LazyPattern(
    rf"\[gw\d+\] ?(?:{METER} |[\d.]+[mu]?s )? ?(?:[(\[][^\n]{{0,200}}? (?=SUB))?({_WORD})(?: \[[\d.]+s\])?(.*)"
)


class FailureEvent(NamedTuple):
    """A progress line, or a line of the summary, which says that a test failed."""

    test: str
    word: str  # FAILED, ERROR, SUBFAILED or RERUN
    message: str = ""
    seconds: float | None = None


class _Verdict(NamedTuple):
    word: str
    seconds: float | None = None
    position: int = 0  # in the text in which it was found


class PytestProgress:
    """Adds passes and skips to the run as it reads them, and keeps failures as events."""

    def __init__(self, run: RunnerSession) -> None:
        self._run = run
        self.events: list[FailureEvent] = []
        self.marks = ProgressMarks()
        self.lost_verdicts = 0  # tests whose verdict was lost in their own output
        self.has_meter = False
        self.is_complete = False  # the meter reached 100%
        self.is_distributed = False  # by xdist
        self.output = ClippedText()  # since the running test began
        self.dumps: list[str] = []  # of xdist's workers
        self._in_workers: set[str] = set()  # tests that have started and not ended
        self.may_be_dotted = False  # the header looks as it does without -v
        self._is_dotted = False  # then a line that names a test and its verdict was printed by a test
        # With -s or live logging, a verdict comes some lines after its test's name.
        self._current: str | None = None
        self._verdict: _Verdict | None = None
        self._likely_word: str | None = None  # stands in if no clear verdict comes
        # What looks like other tests' results meanwhile. If the verdict comes, the current test printed them.
        self._deferred: list[tuple[str, _Verdict]] = []

    @property
    def running_test(self) -> str | None:
        """The one test that has surely begun and not ended."""
        if self.is_distributed:
            return next(iter(self._in_workers)) if len(self._in_workers) == 1 else None
        if self._verdict or self._likely_word or self._deferred:
            return None
        return self._current

    @property
    def _awaits_verdict(self) -> bool:
        return self._current is not None and self._verdict is None

    def read(self, text: str) -> None:
        """Reads a block of lines. A search for a single character, which is far quicker, comes before a longer one."""
        if "%" in text and "%]" in text:
            self.has_meter = True
            if "[100%]" in text[-20_000:]:
                self.is_complete = True
        if not self._run.passed.total and "\n[gw" in text:
            self.is_distributed = True
        if self.is_distributed:
            self._read_workers(text)
            return

        for piece in pieces_of(text):
            if isinstance(piece, PlainLines):
                self._add_plain(piece)
                continue
            for line in piece.split("\n")[1:]:
                self._read_line(line)

    def end_test(self) -> None:
        """Records the current test, about which no more is to come."""
        self.output = ClippedText()
        if self._current is None:
            return
        if self._verdict:
            self._record(self._current, self._verdict.word, self._verdict.seconds)
        elif self._likely_word:
            self._record(self._current, self._likely_word)
        else:
            self.lost_verdicts += 1
        for test, verdict in self._deferred:
            self._record(test, verdict.word, verdict.seconds)
        self._current = None
        self._verdict = None
        self._likely_word = None
        self._deferred = []

    def _add_plain(self, lines: PlainLines) -> None:
        if self._is_dotted:
            return
        if self._awaits_verdict and len(self._deferred) + len(lines.passed) + len(lines.skipped) < _MAX_DEFERRED:
            for test in lines.passed:
                self._add_result(test, _Verdict("PASSED"))
            for test in lines.skipped:
                self._add_result(test, _Verdict("SKIPPED"))
            return
        self.end_test()
        self._run.skipped.add(lines.skipped)
        self._run.passed.add(lines.passed)

    def _read_line(self, line: str) -> None:
        if not line:
            return
        may_name_a_test = "::" in line and not self._is_dotted
        if may_name_a_test and self._read_test_line(line[: 2 * MAX_NAME_LENGTH]):
            return
        self.output.add("\n" + line)
        if self._current is None:
            self._read_marks(line)
        elif verdict := _lone_verdict(line):
            self._set_verdict(verdict)
        else:
            self._look_for_glued_verdict(line)

    def _look_for_glued_verdict(self, line: str) -> None:
        ends_of_line = line if len(line) < 200 else line[:100] + line[-100:]
        glued = _GLUED.search(ends_of_line)
        if glued is None:
            return
        self._likely_word = glued["at_start"] or glued["at_end"]
        if glued["at_end"] and not line.endswith(" " + glued["at_end"]):
            self._verdict = None  # any earlier one was printed by the test

    def _read_test_line(self, line: str) -> bool:
        """Reads a line that starts with a node id, and says whether it was one."""
        split = split_node(line, can_follow=_starts_with_verdict)
        if split is None:
            return False
        node, rest = split
        path = file_of(node)
        if "." not in path and "/" not in path:  # such as `std::vector`
            return False
        if inherited := _INHERITED.match(rest):
            rest = rest[inherited.end() :]

        if verdict := _find_verdict(rest):
            if verdict.position == 0 or verdict.word.startswith("SUB"):  # a subtest's label comes first
                self._add_result(normal(node), verdict)
                return True
            if line.endswith("%]") and "[" not in node:  # a name with spaces, as absl makes them
                rest_of_name = rest[: verdict.position].partition(" <- ")[0]
                self._add_result(normal(node + rest_of_name), verdict)
                return True
        if rest[:1] not in ("", " ") or node.endswith(":"):
            return False
        self._begin_test(normal(node), output=rest[1:])
        return True

    def _begin_test(self, test: str, output: str) -> None:
        self._turn_to(test)
        self.output.add("\n" + output)
        if glued := _GLUED.search(output[-200:]):
            self._likely_word = glued["at_start"] or glued["at_end"]

    def _add_result(self, test: str, verdict: _Verdict) -> None:
        if self._awaits_verdict and test != self._current and len(self._deferred) < _MAX_DEFERRED:
            self._deferred.append((test, verdict))
            return
        self._turn_to(test)
        self._set_verdict(verdict)

    def _turn_to(self, test: str) -> None:
        """Makes a test the current one. pytest may name a test again before its verdict."""
        if test != self._current or not self._awaits_verdict:
            self.end_test()
        self._current = test

    def _set_verdict(self, verdict: _Verdict) -> None:
        self._deferred.clear()
        if verdict.word.startswith("SUB") and self._current:
            self._record(self._current, verdict.word, verdict.seconds)
            self._likely_word = "SUBTESTS"  # the test's own verdict is still to come, but none is lost without it
        else:
            self._verdict = verdict

    def _record(self, test: str, word: str, seconds: float | None = None) -> None:
        if word == "PASSED":
            self._run.passed.add([test])
        elif word in _SKIPS:
            self._run.skipped.add([test])
        elif word in ("FAILED", "ERROR"):
            self._add_event(test, word, seconds)
        elif "RERUN" in word or word == "RETRY":
            self._add_event(test, "RERUN", seconds)
        elif word.startswith("SUBFAIL"):
            self._add_event(test, "SUBFAILED", seconds)

    def _add_event(self, test: str, word: str, seconds: float | None) -> None:
        if len(self.events) < MAX_FAILURES:
            self.events.append(FailureEvent(test, word, seconds=seconds))

    def _read_marks(self, line: str) -> None:
        self.marks.read_line(line)
        has_named_results = self._run.passed.total or self.events
        if self.may_be_dotted and self.marks.file and not has_named_results:
            self._is_dotted = True

    def _read_workers(self, text: str) -> None:
        if "Timeout" in text or "atal " in text:
            self.dumps = (self.dumps + stack_dumps(text))[-MAX_DUMPS:]
        self.output.add(text[-8000:])
        # As without xdist, the plain passes are taken in bulk.
        parts = _WORKER_PASS.split(text.replace("::()::", "::") if "(" in text else text)
        passes = parts[1::2]
        other_lines = "".join(parts[::2])
        started = set(_WORKER_START.findall(other_lines)).difference(passes)
        self._in_workers.difference_update(passes)
        self._in_workers.update(test.partition(" <- ")[0] for test in started)

        verdicts = _WORKER_VERDICT.findall(other_lines)
        for word, rest in verdicts:
            if word.startswith("SUB"):
                rest = subtest_node(rest)
            test = rest.strip().partition(" <- ")[0]
            self._in_workers.discard(test)
            if word == "PASSED" and "\\" not in test and "::()" not in test:  # its spelling is normal already
                passes.append(test)
            else:
                self._record(normal(test), word)
        self._run.passed.add(passes)

        if len(self._in_workers) > _MAX_IN_WORKERS:
            self._in_workers.clear()
        if not (verdicts or passes or self._in_workers):  # without -v, xdist prints marks too
            for line in text.split("\n"):
                self._read_marks(line)


def _find_verdict(text: str, max_position: int = MAX_NAME_LENGTH) -> _Verdict | None:
    """Finds the first verdict that has nothing after it but what pytest puts there."""
    for match in islice(_VERDICT.finditer(text), 5):
        if match.start() > max_position:
            return None
        word = match[1]
        tail = _TAIL.match(text[match.end() : match.end() + 600])
        if tail is None:
            continue
        if tail["remark"] and word in ("PASSED", "FAILED", "ERROR"):  # these never have one
            continue
        seconds = float(tail["seconds"]) if tail["seconds"] else None
        return _Verdict(word, seconds, match.start())
    return None


def _starts_with_verdict(rest: str) -> bool:
    return _find_verdict(_INHERITED.sub("", rest, count=1), max_position=0) is not None


def _lone_verdict(line: str) -> _Verdict | None:
    """Reads a line that holds only the current test's verdict."""
    if len(line) >= 500:
        return None
    if "::" in line and not line.startswith(("SKIPPED (", "XFAIL (")):  # it names a test, and not in a reason
        return None
    return _find_verdict(line, max_position=0)
