"""Jenkins' test report and console text, taken apart by parallel branch."""

import io
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, Any, BinaryIO, cast
from xml.etree.ElementTree import Element, SubElement, tostring

from collectors.reading import read_report
from collectors.records import Outcome, ParsedFile

Lane = tuple[str, ...]  # the names of the parallel branches around something; () is the build itself

BRANCH_START = re.compile(rb"\[Pipeline\] (\[[^\]\n]{1,200}\] )?\{ \(Branch: ([^\n]{1,200})\)\r?\n")
SUITE_FIELDS = (
    "suites[name,enclosingBlockNames,cases[className,name,status,duration,skipped,errorDetails,errorStackTrace]]"
)
MAX_LANES = 256
_PREFIXED = re.compile(rb"(?:\[[\d:.TZ-]{20,30}\] |\d\d:\d\d:\d\d +)?\[([^\]\n]{1,200})\] ?")
_NOT_XML = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def reports_by_lane(suites: Sequence[Any], lanes: Collection[Lane] | None) -> dict[Lane, ParsedFile]:
    """`lanes` is None where no plugin told which blocks are parallel."""
    paths = [tuple(dict.fromkeys(reversed(suite.get("enclosingBlockNames") or ()))) for suite in suites]
    repeated = lanes is None and _blocks_share_a_test(suites, paths)
    grouped = defaultdict(list)
    for suite, path in zip(suites, paths, strict=True):
        if lanes is None:  # as a rule, the outermost block is the stage, and the next is its branch
            lane = path[1:2] or (path if repeated else ())
        else:
            lane = max((lane for lane in lanes if set(lane) <= set(path)), key=len, default=())
        grouped[lane].append(suite)
    return {lane: read_report(io.BytesIO(_as_junit(group)), "test report") for lane, group in grouped.items()}


def _blocks_share_a_test(suites: Sequence[Any], paths: Sequence[Lane]) -> bool:
    homes: dict[tuple[str, str], Lane] = {}
    return any(
        homes.setdefault((case.get("className"), case["name"]), path) != path
        for suite, path in zip(suites, paths, strict=True)
        for case in suite.get("cases") or ()
    )


def _as_junit(suites: Sequence[Any]) -> bytes:
    """The report was made from JUnit XML. Turned back into that, it gets the same names and signatures."""
    root = Element("testsuites")
    for suite in suites:
        parent = SubElement(root, "testsuite", name=_text(suite.get("name")))
        for case in suite.get("cases") or ():
            names = {"classname": _text(case.get("className")), "name": _text(case["name"])}
            element = SubElement(parent, "testcase", names, time=_text(case.get("duration")))
            if case["status"] in ("FAILED", "REGRESSION"):
                failure = SubElement(element, "failure", message=_text(case.get("errorDetails")))
                failure.text = _text(case.get("errorStackTrace"))
            elif case["status"] not in ("PASSED", "FIXED"):
                SubElement(element, "skipped")
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _text(value: object) -> str:
    return "" if value is None else _NOT_XML.sub("", str(value))


def split_console(console: IO[bytes], branches: Collection[str]) -> dict[Lane, ParsedFile]:
    """For logs from before 2018, in which each line of a parallel branch starts with `[its name] `."""
    with ExitStack() as stack:
        names = ["", *sorted(branches)[:MAX_LANES]]
        parts = {name.encode(): stack.enter_context(tempfile.TemporaryFile()) for name in names}
        while line := console.readline(1 << 20):
            prefix = _PREFIXED.match(line)
            if prefix and prefix[1] in parts:
                parts[prefix[1]].write(line[prefix.end() :])
            else:
                parts[b""].write(line)
        for part in parts.values():
            part.seek(0)
        return {(name,) if name else (): read_report(cast(BinaryIO, parts[name.encode()]), "console") for name in names}


def without_retries(report: ParsedFile) -> ParsedFile:
    """For interleaved branches: a failure on one and a pass on another is no proof of a flake."""
    results = (
        replace(result, outcome=Outcome.FAILED, passes=0) if result.failures else result for result in report.results
    )
    return replace(report, results=tuple(results))
