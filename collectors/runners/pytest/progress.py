"""The first part of pytest's output: a line for each test with -v, and else a mark for each."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from operator import not_

from collectors.runners.core.crashes import stack_dumps
from collectors.runners.core.reader import ClippedText
from collectors.runners.core.session import MAX_FAILURES, RunnerSession
from collectors.runners.pytest.names import MAX_NAME_LENGTH, normal, split_node
from collectors.runners.registry import MARKS, METER

_SKIPS = "SKIPPED|XFAIL|XPASS|xfail"
_SUBTEST = r"SUB(?:FAIL|PASS|SKIP|XFAIL)[A-Z]*"
_WORD = rf"PASSED|FAILED|ERROR|RERUN|{_SKIPS}|{_SUBTEST}|\('RERUN', \{{'yellow': True\}}\)"
_TIME = r"\[(?P<seconds>\d{1,9}\.\d+)s\]"  # PyTorch's
# What may follow a verdict: a skip's reason or a subtest's label, a duration, the meter.
_TAIL = re.compile(rf"(?: {_TIME})?(?P<remark> ?[(\[].*?)??(?: ++(?:{METER}|[\d.]+[mu]?s|\d+[mh] \d+[sm]))? *+$")
_VERDICT = re.compile(rf"(?:^| )({_WORD})(?![^ (\[])")
_GLUED = re.compile(rf"^(PASSED|SKIPPED|XFAIL)(?! \S+::)|(PASSED|SKIPPED|XFAIL)(?: \[[\d.]+s\])?(?: +{METER})?$")
_INHERITED = re.compile(r" <- \S+")
_MARK_LINE = re.compile(rf"(?:(\S.*?\.\w+) )??({MARKS}*+)( ++(?:{METER}|[\d.]+[mu]?s))? *+$")
_FILE_LINE = re.compile(r"([\w./\\-]+\.py) ")

# Nearly every line is one of these, and they are taken in bulk. A range is twice as quick as a negated class.
# A log needs only some of them, so they are left for `re` to compile.
_NODE = r"\n([A-Za-z0-9_./-]++::[!-~]++) "
_PLAIN_END = r"(?:PASSED(?: ++\[[ 0-9][ 0-9./].*+|$)|(SKIPPED|XFAIL)(?: .*\]|)$)"
_PLAIN = _NODE + _PLAIN_END
_PLAIN_INHERITED = _NODE + "(?:<- [!-~]++ )?" + _PLAIN_END
_WORKER_PASS = r"(?m)\n\[gw[0-9]++\] \[...%\] PASSED ([A-Za-z0-9_./-]++::[!-~]++) ?$"
_WORKER = rf"\[gw\d+\] ?(?:{METER} |[\d.]+[mu]?s )? ?(?:[(\[][^\n]{{0,200}}? (?=SUB))?({_WORD})(?: \[[\d.]+s\])?(.*)"
_STARTED = r"\n([A-Za-z0-9_./\\-]++::.*) (?![^\n])"
_MAX_HELD = 200


@dataclass(frozen=True, slots=True)
class FailureEvent:
    """A report that a test failed: FAILED, ERROR, SUBFAILED or RERUN."""

    test: str
    word: str
    message: str = ""
    seconds: float | None = None


class PytestProgress:
    def __init__(self, run: RunnerSession) -> None:
        self._run = run
        self.events: list[FailureEvent] = []
        self.unresolved = 0  # tests whose verdict was lost in their own output
        self.marks: Counter[str] = Counter()
        self.files: dict[str, bool] = {}  # whether any of its tests passed
        self.failing_files: dict[str, list[str | None]] = {"F": [], "E": []}  # the file of each such mark
        self.file: str | None = None
        self.noisy = False  # tests' own output is mixed in, so the marks cannot be counted
        self.metered = False
        self.complete = False
        self.distributed = False
        self.output = ClippedText()  # since the running test began
        self.dumps: list[str] = []
        self.in_workers: set[str] = set()
        self.dotted = False  # without -v, a line that names a test and its verdict was printed by a test
        self.may_be_dotted = False
        # With -s or live logging a verdict comes some lines after its name. What looks like results till then is held.
        self._current: str | None = None
        self._verdict: tuple[str, float | None] | None = None
        self._guess: str | None = None
        self._held: list[tuple[str, str, float | None]] = []

    @property
    def running(self) -> str | None:
        if self.distributed:
            return next(iter(self.in_workers)) if len(self.in_workers) == 1 else None
        return self._current if self._verdict is None and not self._held and not self._guess else None

    def read(self, text: str) -> None:
        metered = "%" in text and "%]" in text
        self.metered |= metered
        self.complete |= metered and "[100%]" in text[-20_000:]
        if self.distributed or (not self._run.passed.total and "\n[gw" in text):
            self.distributed = True
            self._read_workers(text)
            return
        parts = re.split(_PLAIN_INHERITED if "<" in text else _PLAIN, text, flags=re.M)
        gaps, names, skips = parts[::3], parts[1::3], parts[2::3]
        if "(" in text and "::()::" in text:
            names = list(map(normal, names))
        done = 0
        for index in compress(range(len(gaps)), gaps):
            self._take_plain(names[done:index], skips[done:index])
            done = index
            for line in gaps[index].split("\n")[1:]:
                self._read_line(line)
        self._take_plain(names[done:], skips[done:])

    def _take_plain(self, names: list[str], skips: list[str]) -> None:
        if not names or self.dotted:
            return
        if self._waiting and len(self._held) + len(names) < _MAX_HELD:
            for name, skip in zip(names, skips, strict=True):
                self._take(name, skip or "PASSED", None)
            return
        self.settle()
        if any(skips):
            self._run.skipped.add(list(compress(names, skips)))
            names = list(compress(names, map(not_, skips)))
        self._run.passed.add(names)

    @property
    def _waiting(self) -> bool:
        return self._current is not None and self._verdict is None

    def _read_line(self, line: str) -> None:
        if not line:
            return
        if "::" in line and not self.dotted and self._read_test_line(line[: 2 * MAX_NAME_LENGTH]):
            return
        self.output.add("\n" + line)
        if self._current is None:
            self._read_marks(line)
        elif len(line) < 500 and (found := _find_verdict(line, last=0)) and not _names_a_test(line):
            self._conclude(found[1], found[2])
        elif glued := _GLUED.search(line if len(line) < 200 else line[:100] + line[-100:]):
            self._guess = glued[1] or glued[2]
            if glued[2] and self._verdict and not line.endswith(" " + glued[2]):
                self._verdict = None  # the earlier one was printed by the test

    def _read_test_line(self, line: str) -> bool:
        split = split_node(line, lambda rest: _find_verdict(_INHERITED.sub("", rest, count=1), last=0))
        if split is None or not ("." in (path := split[0].partition("::")[0]) or "/" in path):
            return False
        name, rest = split
        if inherited := _INHERITED.match(rest):
            rest = rest[inherited.end() :]
        found = _find_verdict(rest)
        if found and (found[0] == 0 or found[1].startswith("SUB")):
            self._take(normal(name), found[1], found[2])
        elif found and line.endswith("%]") and "[" not in name:  # a name with spaces, as absl makes them
            self._take(normal(name + rest[: found[0]].partition(" <- ")[0]), found[1], found[2])
        elif rest[:1] in ("", " ") and name[-1] != ":":
            if normal(name) != self._current or not self._waiting:
                self.settle()
            self._current = normal(name)
            self.output.add("\n" + rest[1:])
            if glued := _GLUED.search(rest[1:][-200:]):
                self._guess = glued[1] or glued[2]
        else:
            return False
        return True

    def _take(self, name: str, word: str, seconds: float | None) -> None:
        if self._waiting and name != self._current and len(self._held) < _MAX_HELD:
            self._held.append((name, word, seconds))
            return
        if not (self._waiting and name == self._current):
            self.settle()
        self._current = name
        self._conclude(word, seconds)

    def _conclude(self, word: str, seconds: float | None) -> None:
        self._held.clear()
        if word.startswith("SUB") and self._current:
            self._record(self._current, word, seconds)  # the test's own verdict is still to come
            self._guess = "SUBTESTS"
        else:
            self._verdict = (word, seconds)

    def settle(self) -> None:
        """No more is to come about the current test."""
        if self._current is None:
            self.output = ClippedText()
            return
        if self._verdict or self._guess:
            self._record(self._current, *(self._verdict or (str(self._guess), None)))
        else:
            self.unresolved += 1
        for held in self._held:
            self._record(*held)
        self._current, self._verdict, self._guess, self._held, self.output = None, None, None, [], ClippedText()

    def _record(self, name: str, word: str, seconds: float | None = None) -> None:
        if word == "PASSED":
            self._run.passed.add([name])
        elif word in ("SKIPPED", "XFAIL", "XPASS", "xfail"):
            self._run.skipped.add([name])
        elif len(self.events) < MAX_FAILURES:
            word = "RERUN" if "RERUN" in word else "SUBFAILED" if word.startswith("SUBFAIL") else word
            if word in ("FAILED", "ERROR", "RERUN", "SUBFAILED"):
                self.events.append(FailureEvent(name, word, seconds=seconds))

    def _read_marks(self, line: str) -> None:
        marks = _MARK_LINE.match(line) if len(line) < MAX_NAME_LENGTH or " " not in line[300:] else None
        if marks is None or not (marks[2] or marks[3]) or (marks[1] and " " in marks[1] and not marks[3]):
            begun = _FILE_LINE.match(line)
            self.file = normal(begun[1]) if begun else self.file
            self.noisy |= bool(begun or self.marks)
            self._note_style()
            return
        self.file = normal(marks[1]) if marks[1] else self.file
        self._note_style()
        self.marks.update(marks[2])
        if self.file and len(self.files) < MAX_FAILURES:
            self.files[self.file] = self.files.get(self.file, False) or "." in marks[2]
        for mark, files in self.failing_files.items():
            files += [self.file] * min(marks[2].count(mark), MAX_FAILURES - len(files))

    def _note_style(self) -> None:
        self.dotted |= bool(self.may_be_dotted and self.file and not (self._run.passed.total or self.events))

    def _read_workers(self, text: str) -> None:
        """xdist says when a test starts, and later, on a line of its own, how it ended."""
        if "Timeout" in text or "atal " in text:
            self.dumps = (self.dumps + stack_dumps(text))[-50:]
        self.output.add(text[-8000:])
        parts = re.split(_WORKER_PASS, text.replace("::()::", "::") if "(" in text else text)
        passes, others = parts[1::2], "".join(parts[::2])
        reports = re.findall(_WORKER, others)
        started = set(re.findall(_STARTED, others)).difference(passes)
        self.in_workers = self.in_workers.difference(passes) | {name.partition(" <- ")[0] for name in started}
        for word, name in reports:
            if word.startswith("SUB"):
                name = subtest_node(name)
            name = name.strip().partition(" <- ")[0]
            self.in_workers.discard(name)
            if word == "PASSED" and "\\" not in name and "::()" not in name:
                passes.append(name)
            else:
                self._record(normal(name), word)
        self._run.passed.add(passes)
        if len(self.in_workers) > _MAX_HELD * 10:
            self.in_workers.clear()
        if not (reports or passes or self.in_workers):
            for line in text.split("\n"):
                self._read_marks(line)


def subtest_node(text: str) -> str:
    """What follows a subtest's label, `[message] (i=1)`."""
    match = re.search(r"(?:^|[)\]]) ([^\s:\[]+::)", text[:MAX_NAME_LENGTH])
    return text[match.start(1) :] if match else text.strip()


def _find_verdict(text: str, last: int = MAX_NAME_LENGTH) -> tuple[int, str, float | None] | None:
    """The first verdict, no further in than `last`, that has nothing after it but what pytest puts there."""
    for _, word in zip(range(5), _VERDICT.finditer(text), strict=False):
        tail = _TAIL.match(text[word.end() :][:600]) if word.start() <= last else None
        if tail and not (tail["remark"] and word[1] in ("PASSED", "FAILED", "ERROR")):
            return word.start(), word[1], float(tail["seconds"]) if tail["seconds"] else None
    return None


def _names_a_test(line: str) -> bool:
    return "::" in line and not line.startswith(("SKIPPED (", "XFAIL ("))
