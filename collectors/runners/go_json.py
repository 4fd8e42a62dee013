"""`go test -json`. Its events hold the lines of `go test -v`, with the packages mixed, so each is read apart."""

import json

from collectors.records import Flaw
from collectors.runners.core.reader import FOREIGN, Line, LineRules, Reader, ReaderContext
from collectors.runners.core.session import RunnerSession

MAX_AT_ONCE = 500  # packages
MAX_LINE = 64 * 1024  # characters

_EVENT = r'\{"Time":"[^"\n]{20,40}","Action":"[a-z]{3,6}","Package":"'
_NOT_BUILT = r'\{"ImportPath":"[^"\n]{1,1000}","Action":"build-fail"'


class _PackageOutput:
    """Puts a package's lines together again. A long one is cut into several events."""

    def __init__(self, context: ReaderContext) -> None:
        self.shows_a_failure = False
        self._emit = context.emit
        self._stream = context.nested(self._add_run)
        self._test = ""
        self._open_line = ""

    def add(self, test: str, output: str) -> None:
        is_frame = output.lstrip().startswith(("=== ", "--- ", "panic: "))
        if test and test != self._test and not is_frame and not self._open_line:
            self._stream.feed(f"\n=== NAME  {test}")  # the events leave this line out
        self._test = test
        lines, newline, rest = (self._open_line + output).rpartition("\n")
        self._open_line = rest[-MAX_LINE:]
        if newline:
            self._stream.feed("\n" + lines)

    def close(self, ending: str = "") -> None:
        self._stream.close(ending)

    def _add_run(self, run: RunnerSession) -> None:
        if run.has_failures or run.problems:
            self.shows_a_failure = True
        self._emit(run)


class GoJsonReader(Reader):
    name = "go"
    landmarks = ("PASS", "FAIL")
    openings = (_EVENT, _NOT_BUILT)
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _RULES
        self._packages: dict[str, _PackageOutput] = {}
        self._other_output = context.nested(context.emit)  # the compiler's, or that of a runner that follows

    def between(self, text: str) -> None:
        self._other_output.feed(text)

    def on_event(self, line: Line) -> None:
        try:
            event = json.loads(line[0])
        except (ValueError, RecursionError):
            self._flag(Flaw.COUNTS_DISAGREE, "a line of `go test -json` is not whole")
            return
        name, test = str(event["Package"]), str(event.get("Test", ""))
        if name not in self._packages:
            if len(self._packages) >= MAX_AT_ONCE:
                self._abandon(next(iter(self._packages)), "")
            self._packages[name] = _PackageOutput(self.context)
        if event["Action"] == "output":
            self._packages[name].add(test, str(event.get("Output", "")))
        elif not test and event["Action"] in ("pass", "fail", "skip"):
            self._end_package(name, has_failed=event["Action"] == "fail")

    def on_build_failure(self, line: Line) -> None:
        package = line[0].split('"')[3].partition(" ")[0]
        self._flag(Flaw.COLLECTION_ERROR, f"go could not build the tests of {package}")

    def finish(self, ending: str) -> None:
        for name in list(self._packages):
            self._abandon(name, ending)
        self._other_output.close(ending)

    def _end_package(self, name: str, has_failed: bool) -> None:
        package = self._packages.pop(name)
        package.close()
        if has_failed and not package.shows_a_failure:
            self.run.unnamed_failed += 1
            self._flag(Flaw.COUNTS_DISAGREE, f"go says that {name} failed, but the log shows no test that did")

    def _abandon(self, name: str, ending: str) -> None:
        self._packages.pop(name).close(ending)
        self._flag(Flaw.CUT_SHORT, f"go never printed its closing line; it was in {name}")

    def _flag(self, flaw: Flaw, detail: str) -> None:
        if len(self.run.problems) < MAX_AT_ONCE:
            self.run.flag(flaw, detail)


_RULES = LineRules(
    (_EVENT, GoJsonReader.on_event),
    (_NOT_BUILT, GoJsonReader.on_build_failure),
    (FOREIGN, GoJsonReader.on_foreign),
)
