"""`go test`, with or without -v. One run is one package, whose name comes only in its last line.

A test is named `import/path::TestName/subtest`. `go_package.py` keeps the tests until that name is known.
"""

import re

from collectors.lazy_pattern import LazyPattern
from collectors.records import Flaw, Kind
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import stated_cause
from collectors.runners.core.reader import FOREIGN, GATE, STEP_END, Line, LineRules, Reader, ReaderContext
from collectors.runners.go_package import GoPackage

_TEST = r"(?:Test|Example|Benchmark|Fuzz)\S{0,4000}+"
_SECONDS = r"\d{1,9}\.\d\d"
_VERDICT = rf"--- (?P<verdict>PASS|FAIL|SKIP): (?P<test>{_TEST}) \((?P<seconds>{_SECONDS})(?:s| seconds)\)"
_PACKAGE = r"[ \t]++[\w.~/+-]{1,500}+[ \t]++"
_PASSED = rf"ok {_PACKAGE}(?:\d+\.\d{{3}}s|\(cached\))"
_FAILED = rf"FAIL{_PACKAGE}(?:\d+\.\d{{3}}s$|\[(?:build|setup) failed\])"
_TIMEOUT = r"panic: test timed out after "
_GLUED_FAILURE = LazyPattern(rf"--- FAIL: ({_TEST}) \({_SECONDS}s\)$", re.M)


class GoReader(Reader):
    name = "go"
    landmarks = (" RUN ", "PASS", "FAIL")
    openings = (
        r"=== RUN   (?:Test|Example|Fuzz)",
        rf"--- (?:PASS|FAIL|SKIP): {_TEST} \({_SECONDS}",
        _PASSED,
        _FAILED,
        _TIMEOUT,
    )
    has_epilogue = True

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _TESTS
        self._package = GoPackage(self.budget)
        self._panic: ClippedText | None = None
        self._said_failed: bool | None = None  # by the test binary's own closing line, or by that of `go test`
        self._has_binary_closed = False
        self._has_package_line = False
        self._import_path = ""
        self._is_cached = False
        # A test binary that is run by hand has no line from `go test`, and another runner may follow it.
        self._afterwards = context.nested(context.emit)
        for test in _GLUED_FAILURE.findall(context.preamble):  # behind output with no line end, it opened no run
            self._package.add_verdict(test, "FAIL", 0, None)

    def between(self, text: str) -> None:
        if self._has_binary_closed:
            self._afterwards.feed(text)
        elif self._panic is not None:
            self._panic.add(text)
        else:
            self._package.add_output(text)

    def on_event(self, line: Line) -> None:
        self._take_panic_for_output()
        self._package.add_event(line["event"], line["subject"])

    def on_verdict(self, line: Line) -> None:
        before = line["before"]
        indent = len(before) if before.isspace() else 0
        if indent and "/" not in line["test"]:  # a test logged the output of other tests
            self.between(line[0])
            return
        self._take_panic_for_output()
        self._package.add_verdict(line["test"], line["verdict"], indent, float(line["seconds"]))

    def on_panic(self, line: Line) -> None:
        if self._panic is None:
            self._panic = ClippedText()
        self._panic.add(line[0])

    def on_binary_closing(self, line: Line) -> None:
        self._take_panic_for_output()
        self._said_failed = line[0].endswith("FAIL")
        self._has_binary_closed = True
        self.rules = _EPILOGUE

    def on_package(self, line: Line) -> None:
        word, self._import_path, *rest = line[0].split()
        if line[0].endswith(" failed]"):
            self.run.flag(Flaw.COLLECTION_ERROR, f"go could not build the tests of {self._import_path}")
            self._import_path = ""  # any tests before this line are another package's
            self._has_binary_closed = self._has_binary_closed or self._package.is_empty
            self.close()
            return
        self._has_package_line = True
        self._said_failed = word == "FAIL"
        self._is_cached = rest[0] == "(cached)"
        if seconds := re.fullmatch(r"(\d{1,9}\.\d{3})s", rest[0]):
            self.run.seconds = float(seconds[1])
        if word == "ok":
            self._has_binary_closed = True
            if self._package.is_empty and "[no tests to run]" not in line[0]:
                self.run.passed.unnamed += 1  # without -v it counts no tests, so the package stands for them
        self.close()

    def finish(self, ending: str) -> None:
        run, package = self.run, self._package
        self._afterwards.close(ending)
        if not self._has_binary_closed:
            self._finish_cut_short(ending)
        elif package.is_running and (self._said_failed or not self._has_package_line):
            run.flag(Flaw.CUT_SHORT, "go began a test, and the log shows no verdict for it")
        package.add_to(run, self._import_path, names_passes=not self._is_cached)
        label = self._import_path or "a package"
        if self._said_failed and not run.has_failures:
            run.unnamed_failed += 1
            run.flag(Flaw.COUNTS_DISAGREE, f"go says that {label} failed, but the log shows no test that did")
        elif self._said_failed is False and run.has_failures:
            run.flag(Flaw.COUNTS_DISAGREE, f"go says that {label} passed, but the log shows a test that failed")
        run.cover_whole_suite()

    def _finish_cut_short(self, ending: str) -> None:
        """Ends a package whose test binary died, or whose log stops."""
        package = self._package
        panic = str(self._panic or "")
        culprits = []
        if _TIMEOUT in panic:
            listed = re.findall(rf"\n\s{{1,20}}({_TEST}) \(\d", panic.partition("\ngoroutine ")[0])
            culprits = package.blame(listed or package.running_test(), panic, Kind.TIMEOUT)
        elif panic and package.has_just_failed:
            package.add_panic(panic)
        elif panic:
            culprits = package.blame(package.running_test(), panic, None)
        elif kind := stated_cause(ending) or (Kind.CRASH if self._has_package_line else None):
            culprits = package.blame(package.running_test(), ending or "\nthe test binary stopped", kind)
        if panic and not package.has_failures:
            self.run.unnamed_failed += 1
        self.run.cut_short(culprits[0] if culprits else self._import_path)

    def _take_panic_for_output(self) -> None:
        """The tests went on, so what looked like the binary's panic was only printed by one of them."""
        if self._panic is not None:
            self._package.add_output(str(self._panic))
        self._panic = None


_PACKAGE_LINE = (f"{_PASSED}|{_FAILED}", GoReader.on_package)
_TESTS = LineRules(
    (rf"(?:\S.{{0,2000}}?)??=== (?P<event>RUN|PAUSE|CONT|NAME) ++(?P<subject>{_TEST})$", GoReader.on_event),
    (rf"(?P<before> *+|\S.{{0,2000}}?){_VERDICT}$", GoReader.on_verdict),
    (r"panic: |fatal error: |SIG[A-Z]{3,4}: |\*\*\* Test killed", GoReader.on_panic),
    (r"(?:PASS|FAIL)$", GoReader.on_binary_closing),
    _PACKAGE_LINE,
    (FOREIGN, GoReader.on_foreign),
)
_EPILOGUE = LineRules(
    _PACKAGE_LINE,
    (f"=== RUN   | *+--- (?:PASS|FAIL|SKIP): |{_TIMEOUT}|{STEP_END}|{GATE}", GoReader.on_foreign),
)
