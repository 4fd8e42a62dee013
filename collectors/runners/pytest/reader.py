"""Follows pytest's output from part to part: the progress, the failures' sections, the summary, the closing line."""

import re
from collections import Counter
from collections.abc import Callable

from collectors.masking.text import mask
from collectors.records import Flaw
from collectors.runners.core.reader import BANNERS, GATE, STEP_END, ClippedText, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import MAX_FAILURES, Relation
from collectors.runners.pytest import names
from collectors.runners.pytest.progress import FailureEvent, PytestProgress, subtest_node
from collectors.runners.pytest.session import FailureSection, PytestSession, conclude, lost_worker
from collectors.runners.registry import MARKS, METER, SUGAR_START

_START = rf"=+ test session starts =+|{SUGAR_START}"
_COUNTS = r"(?:\d{1,9} [a-z][a-z -]{1,30}(?:, \d{1,9} [a-z][a-z -]{1,30}){0,12}|no tests ran)"
_CLOSING = rf"(?:=+ )?(?P<counts>{_COUNTS}) in (?P<seconds>\d{{1,9}}\.\d+) ?s(?:econds)?(?: \([^)\n]*+\))?(?: =| *+$)"
_WORDS = "passed|failed|errors?|skipped|xfailed|xpassed|deselected|warnings?|rerun|tests? collected|no tests ran"
_CONFTEST = r"ImportError while loading conftest "
_ALWAYS = {
    "start": _START,
    "closing": rf"(?=[=\dn].{{0,200}}?(?:{_WORDS})){_CLOSING}",
    "results": r"Results \((?P<took>\d{1,9}\.\d+)s.*\):(?P<lines>(?:\n ++(?:\d++ [a-z]|- ).*+)++)",  # pytest-sugar's
    "other": rf"{BANNERS}|={{70}}$|\[INFO\]  T E S T S",
    "heading": r"=+ (?P<part>[^=\n]{1,200}) =+ *+$",
    "banner": r"!+ (?P<reason>.{1,500}) !+ *+$",
}
_TITLE = r"[_―]++ (?!_ _ )(?P<name>.*\S) [_―]++ *+$"
_HEADER = (
    r"platform \S+ -- Python|rootdir: |plugins: |collect(?:ing \.\.\. |ed \d)|gw0 \[\d|\d+ workers? \[\d"
    r"|Running \d+ items in this shard|run-last-failure: |step(?:current|wise): |\[pytest-split\] "
)
_PROGRESS = LineRules(
    r"=!_―0-9npcrgsf#\[FIPRT",
    **_ALWAYS,
    header=_HEADER,
    title=_TITLE,
    internal="INTERNALERROR> ",
    conftest=_CONFTEST,
    foreign=f"{STEP_END}|{GATE}",
)
_SECTIONS = LineRules(
    r"=!_0-9n#\[FPRT-",
    **_ALWAYS,
    title=_TITLE,
    captured=r"-+ (?:Captured |generated |coverage: |benchmark).* -+ *+$",
    foreign=STEP_END,
)
_SUMMARY = LineRules(
    **_ALWAYS,
    entry=r"(?:[(\[].{0,200}? (?=SUB))?(?P<word>FAILED|FAIL|ERROR|PASSED|XFAIL|XPASS|SKIPPED|RERUN|SUB[A-Z]+)"
    r"(?: \[[\d.]+s\])?(?P<rest>[ (\[].*)",
    again=rf"{MARKS}++ ++{METER}$",
    title=_TITLE,
    foreign=STEP_END,
)
_NESTED = LineRules(start=_START, closing=_ALWAYS["closing"], foreign=STEP_END)
_PARTS = {"FAILURES": "FAILED", "ERRORS": "ERROR", "RERUNS": "RERUN"}
_OTHER_PARTS = re.compile(r"PASSES|XFAILURES|XPASSES|warnings summary|slowest .*durations|tests coverage")
_ERROR_TITLE = re.compile(r"ERROR (?:at (setup|teardown|call) of|(collecting)) ")
_WORKER_LINE = re.compile(r"\n\[gw\d+\] \w+ -- Python .*")
_LOST_WORKER = re.compile(r"\n(?:[Ww]orker|Slave) '?gw\d+'? crashed while running ['\"](.+)['\"]")
_CRASH_LINE = re.compile(r"\n(?:[A-Za-z]:)?[^\s:]++:\d+: .*")
_RESUMED = re.compile(rf"\n(?:[^\s:]+::\S|\S+\.py {MARKS}+|\[gw\d+\] \[|{MARKS}++ ++{METER}| .*% [█-▏])")
_COMMAND = re.compile(r"\n.*\bpy\.?test\b.*")
_FILTER = re.compile(r""" (?:-[mk] ?|--deselect[ =])(?:"[^"]*"|'[^']*'|\S+)""")
_HEADER_SIZE = 16_000  # characters
_NARROWED = re.compile(r"\.\w+::| --(?:lf|last-failed|sw|stepwise|splits|shard|num-shards|test-group|testmon|picked)\b")


class PytestReader(Reader):
    name = "pytest"

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _PROGRESS
        self.session = PytestSession(self.run, self.budget, PytestProgress(self.run))
        self._fresh = True
        self._instant = False  # pytest-instafail prints sections among the progress lines
        self._word: str | None = None  # what the sections of this part are
        self._width = 0
        self._captured = False
        self._body: ClippedText | None = None
        self._keep: Callable[[str], None] | None = None  # takes the body when it is whole
        self._titles: set[str] = set()
        self._outer: list[LineRules] = []  # for each session that a test ran and printed, where to go back to
        self._doubted_end = False
        self._in_header = False
        for command in _COMMAND.findall(context.preamble.replace("\\\n", " "))[-2:]:
            self.session.partial |= bool(_NARROWED.search(_FILTER.sub("", command)))
            self.session.filters = _filters_of(command) or self.session.filters

    def between(self, text: str) -> None:
        self._fresh = False
        if self.rules is not _PROGRESS:
            if self._body is not None:
                self._body.add(text)
            return
        self._keep_header(text)
        if self._body is not None:
            resumed = _RESUMED.search(text)
            self._body.add(text[: resumed.start()] if resumed else text)
            if not resumed:
                return
            self._end_body()
            text = text[resumed.start() :]
        self.session.progress.read(text)

    def on_start(self, line: Line) -> None:
        if self._fresh:
            self._fresh, self.session.announced, self._width = False, True, len(line[0].strip())
            self._in_header = True
        elif self.rules is _PROGRESS or self._doubted_end or not (self._captured or self._body or self._outer):
            self.on_foreign(line)
        else:
            self._outer.append(self.rules)
            self.rules = _NESTED

    def on_header(self, line: Line) -> None:
        session, text = self.session, line[0].strip()
        self._keep_header(line[0])
        if text.startswith("rootdir: "):
            session.root = re.split(r", (?:inifile|configfile)", text.removeprefix("rootdir: "))[0]
        elif text.startswith("plugins: "):
            self._instant = "instafail" in text
        elif text.startswith(("run-last-failure", "step")):
            self._read_retry(text)
        elif text.startswith(("Running", "[pytest-split]")):
            size = re.match(r"Running (\d{1,9})", text)
            session.partial, session.selected = True, int(size[1]) if size else None
        elif number := re.search(r"(?:collected |\[)(\d{1,9})", text):
            session.verbose |= text.startswith("collecting ... collected")
            session.progress.may_be_dotted = text.startswith("collected")
            session.progress.distributed |= not text.startswith("collect")
            deselected = re.search(r" (\d{1,9}) deselected", text)
            session.deselected = int(deselected[1]) if deselected else 0
            session.selected = int(number[1]) - session.deselected
            self._in_header = False

    def _keep_header(self, text: str) -> None:
        if self._in_header:
            self.run.header += text[: _HEADER_SIZE - len(self.run.header)]

    def _read_retry(self, text: str) -> None:
        if re.match(r"run-last-failure: rerun (?!.* first)|step\w+: skipping", text):
            self.run.relation = Relation.RETRY
            self.run.resumes = text.startswith("step") and "Running only" not in text
            self.session.partial, self.session.selected = True, None

    def on_conftest(self, line: Line) -> None:
        if self._fresh:
            self.run.flag(Flaw.COLLECTION_ERROR, line[0].strip())
            self.run.unnamed_failed += 1
            self.session.counts = Counter()
            self.close()

    def on_internal(self, line: Line) -> None:
        self.session.interruption = "an internal error: " + line[0].removeprefix("\nINTERNALERROR>").strip()[:300]

    def on_banner(self, line: Line) -> None:
        if re.match(
            r"stopping after|Interrupted|KeyboardInterrupt|xdist|_?pytest\.|Exit\b|session-timeout", line["reason"]
        ):
            self._end_body()
            self.session.interruption = line["reason"]
        else:
            self.between(line[0])

    def on_heading(self, line: Line) -> None:
        part = line["part"]
        known = part in _PARTS or part.endswith("test summary info") or _OTHER_PARTS.match(part)
        if not known and (self.rules is _PROGRESS or self._captured):
            self.between(line[0])
            return
        self._end_body()
        self._go_on()
        self._fresh, self._captured, self._word = False, False, _PARTS.get(part)
        self._width = len(line[0].strip()) if known else self._width
        self.session.reporting = True
        self.rules = _SUMMARY if part.endswith("test summary info") else _SECTIONS
        if part.startswith("short"):
            self.session.summary = [event for event in self.session.summary if event.word == "RERUN"]
        elif part == "FAILURES":
            self._begin_body(self._keep_crash_lines)
        elif part in ("PASSES", "XFAILURES", "XPASSES"):
            self._captured = True

    def on_captured(self, line: Line) -> None:
        if self._keep == self._keep_crash_lines:
            self.between(line[0])
        else:
            self._end_body()
        self._captured = True

    def on_title(self, line: Line) -> None:
        title, width = line["name"][: names.MAX_NAME_LENGTH], len(line[0].strip())
        fits = abs(width - self._width) <= 2 or (width > self._width and line[0].startswith("\n_ "))
        error = _ERROR_TITLE.match(title)
        if self.rules is _PROGRESS and line[0].startswith("\n―"):
            word: str | None = "FAILED"  # pytest-sugar's summary calls errors that too
        elif self.rules is _PROGRESS and self._instant and fits:
            word = "ERROR" if error else "FAILED"
        elif self.rules is _SECTIONS and (fits or not self._captured):
            word = self._word
        else:
            word = None
        if word is None:
            self.between(line[0])
            return
        if self._keep == self._keep_crash_lines:
            self._keep = None
        doubtful, self._captured = self._captured, False
        title = title[error.end() :] if error else title
        self._titles.add(title)
        self._begin_body(
            lambda text: self._keep_section(word, title, error[1] or error[2] if error else "", doubtful, text)
        )

    def _begin_body(self, keep: Callable[[str], None]) -> None:
        self._end_body()
        if len(self.session.sections) + len(self.session.summary) < 2 * MAX_FAILURES:
            self._body, self._keep = ClippedText(), keep

    def _end_body(self) -> None:
        body, keep, self._body, self._keep = self._body, self._keep, None, None
        if body is not None and keep:
            keep(str(body))

    def _keep_section(self, word: str, title: str, phase: str, doubtful: bool, text: str) -> None:
        session = self.session
        text = _WORKER_LINE.sub("", _uncaptured(text), count=1)
        if phase == "collecting":
            session.uncollected[names.normal(title)] = self.budget.failure(text).signature.message
        elif lost := _LOST_WORKER.match(text.replace("\n\n", "\n", 2)):
            node = names.normal(lost[1])
            session.sections.append(FailureSection(word, title, lost_worker(session, node, text), node=node))
        else:
            path = names.file_in(text, title, session.root)
            session.sections.append(
                FailureSection(word, title, self.budget.failure(text), path, None, phase == "teardown", doubtful)
            )

    def _keep_crash_lines(self, text: str) -> None:
        """--tb=line has no titles. A failure is a place and a message, or since pytest 9 its E lines and then those."""
        places = list(_CRASH_LINE.finditer(text))
        if text.startswith("\nE "):
            starts = [0, *(place.end() for place in places)]
            own = [_uncaptured(text[at : place.start()]) + place[0] for at, place in zip(starts, places, strict=False)]
        else:
            ends = [*(place.start() for place in places[1:]), len(text)]
            own = [text[place.start() : end] for place, end in zip(places, ends, strict=False)]
        self.session.sections += [FailureSection("FAILED", "", self.budget.failure(each)) for each in own]

    def on_entry(self, line: Line) -> None:
        session, word, rest = self.session, line["word"], line["rest"]
        rest = subtest_node(rest) if word.startswith("SUB") else re.sub(r"^ (?:at \w+ of )?", "", rest)
        test, message = names.split_summary(rest, self._titles)
        path = test.partition("::")[0]
        if "::" not in test and word == "ERROR" and (" " not in test or test in session.uncollected):
            session.uncollected.setdefault(test, message)
            self._end_body()
        elif "::" not in test or not re.fullmatch(r"(?:\w:)?[^:\[]*", path):
            self.between(line[0])
        elif word in ("FAILED", "FAIL", "ERROR", "RERUN") or word.startswith("SUBFAIL"):
            said = {"FAIL": "FAILED", "SUBFAIL": "SUBFAILED"}.get(word, word)
            self._begin_body(lambda more: session.summary.append(FailureEvent(test, said, (message + more)[:16_000])))
        else:
            self._end_body()
            if word == "PASSED" and self.budget.name_bytes > 0 and not self.run.passed.total:
                session.summary_passes.append(names.normal(rest.rstrip()))
            elif word in ("XFAIL", "XPASS", "SKIPPED") and (split := names.split_node(rest)):
                session.summary_skips.append(names.normal(split[0]))

    def on_again(self, line: Line) -> None:
        """With -qq nothing but more marks shows that another run has begun."""
        if self.session.announced or self._fresh:
            self.between(line[0])
        else:
            self.on_foreign(line)

    def on_closing(self, line: Line) -> None:
        session = self.session
        if self._outer:
            self.rules = self._outer.pop()
            return
        if session.announced and not line[0].startswith("\n=") and (self._captured or self.rules is _PROGRESS):
            return
        counts = _counts(line["counts"])
        self._end_body()
        session.counts, self.run.seconds = counts, float(line["seconds"])
        self._doubted_end = self._may_be_printed(counts)
        if not self._doubted_end:
            self.close()

    def on_results(self, line: Line) -> None:
        if self.rules is _SECTIONS and self._captured:
            self.between(line[0])
            return
        counts = self.session.counts = _counts(re.sub(r"\n +- .*", "", line["lines"]))
        counts["failed"] += counts.pop("error", 0)
        self.session.verbose, self.run.seconds = False, float(line["took"])  # it marks passes in a way of its own
        self.close()

    def _may_be_printed(self, counts: Counter[str]) -> bool:
        """Whether a closing line leaves out tests, in a place where tests print. If so, a better one may follow."""
        session, progress = self.session, self.session.progress
        if session.interruption or not (self._captured or (self.rules is _PROGRESS and not progress.complete)):
            return False
        failures = max(
            sum(section.word != "RERUN" and not section.doubtful for section in session.sections),
            sum(event.word != "RERUN" for event in progress.events),
            progress.marks["F"],
        )
        ran = counts.total() - counts["warning"] - counts["warnings"]
        return counts["failed"] + counts["error"] < failures or ran < max(session.selected or 0, self.run.passed.total)

    def _go_on(self) -> None:
        if self._doubted_end:
            self._doubted_end, self.session.counts, self.run.seconds = False, None, None

    def on_other(self, line: Line) -> None:
        if self._doubted_end:
            self.on_foreign(line)
        else:
            self.between(line[0])

    def finish(self, ending: str) -> None:
        self._end_body()
        conclude(self.session, ending)


def _filters_of(command: str) -> str:
    """The options that choose tests. Empty where a variable hides what they were."""
    arguments = re.split(r"\bpy\.?test\b", command[:2000], maxsplit=1)[-1]  # `python -m pytest` filters nothing
    filters = "".join(_FILTER.findall(arguments)).strip()
    return "" if "$" in arguments else mask(filters)


def _counts(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for number, word in re.findall(r"(\d{1,9}) ([a-z -]+)", text):
        counts[{"errors": "error", "subtests failed": "failed"}.get(word, word)] += int(number)
    return counts


def _uncaptured(text: str) -> str:
    return re.split(r"\n-+ Captured ", text, maxsplit=1)[0]
