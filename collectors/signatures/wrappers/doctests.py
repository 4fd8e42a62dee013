"""The failed examples of a doctest, in pytest's report and in that of the standard module."""

import textwrap
from dataclasses import replace

from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.patterns import compiled, search, split_at, text_of
from collectors.signatures.places import own_frame, tidy_path
from collectors.signatures.tracebacks import read_python

CUES = (": DocTestFailure", ": UnexpectedException", "\nFailed example:\n")

_END_IN_PYTEST = r"^(\S[^\n]{0,500}?):(?:<count>|None): (?:DocTestFailure|UnexpectedException)$"
_SHOWN_EXAMPLE = r"^(?:\d{3,9}+|\?\?\?) [ \t]*+(>>> [^\n]*+)"
_START_IN_STANDARD = r'^File "([^"\n]{1,500})", line (?:<count>|\?), in (\S{1,200})\nFailed example:\n {4}([^\n]*+)'
_VERDICT = r"^(?:Expected:|Expected nothing|Differences \(|UNEXPECTED EXCEPTION: |Exception raised:)"
_EXPECTED = r"\AExpected:\n((?: {4}[^\n]*+\n)++)"


def unwrap(text: str, outer: RaisedError) -> list[RaisedError]:
    if search(r"^E {3}", text):
        return []  # a test's own failure quotes a doctest's report
    return _in_pytests_report(text) or _in_standard_report(text)


def _in_pytests_report(text: str) -> list[RaisedError]:
    failures = []
    start = 0
    for end in compiled(_END_IN_PYTEST).finditer(text):
        report = text[start : end.start()]
        start = end.end()
        verdict = search(_VERDICT, report)
        if verdict is None:
            continue
        # It does not name the function, so the examples that lead up to the failed one have to stand for that.
        *earlier, example = compiled(_SHOWN_EXAMPLE).findall(report, 0, verdict.start()) or [None]
        frame = TracebackFrame(tidy_path(end[1]), int(end[2]) if end[2] else None, source=example)
        failures.append(_of_example(frame, report[verdict.start() :], " ".join(reversed(earlier))))
    return failures


def _in_standard_report(text: str) -> list[RaisedError]:
    failures = []
    for start, report in split_at(_START_IN_STANDARD, text):
        verdict = search(_VERDICT, report)
        if verdict is None:
            continue
        path, line, name, example = start.groups()
        frame = TracebackFrame(tidy_path(path), int(line) if line else None, name.rpartition(".")[2], f">>> {example}")
        own_report = compiled(r"^[-*]{70}$").split(report[verdict.start() :])[0]
        failures.append(_of_example(frame, own_report, ""))
    return failures


def _of_example(frame: TracebackFrame, verdict: str, earlier_examples: str) -> RaisedError:
    if verdict.startswith(("Expected", "Differences")):
        expected = text_of(_EXPECTED, verdict) or ""
        within = f"{expected} {earlier_examples}".strip()
        return RaisedError(verdict.rstrip(), "DocTestFailure", (frame,), within=within)
    raised = read_python(textwrap.dedent(verdict.partition("\n")[2]))
    within = "" if own_frame(raised.frames) else earlier_examples
    return replace(raised, frames=(frame, *raised.frames), within=within)
