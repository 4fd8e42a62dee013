"""Reads Jenkins' test report, as one file for each parallel branch."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NotRequired, TypedDict
from xml.etree.ElementTree import Element, SubElement, tostring

from collectors.reading import read_report
from collectors.records import ParsedFile
from collectors.sources.jenkins.stages import OUTSIDE_BRANCHES, Lane

SUITE_FIELDS = (
    "suites[name,enclosingBlockNames,cases[className,name,status,duration,skipped,errorDetails,errorStackTrace]]"
)
_NOT_XML = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class ReportedCase(TypedDict):
    className: NotRequired[str]
    name: str
    status: str
    duration: NotRequired[float]
    errorDetails: NotRequired[str | None]
    errorStackTrace: NotRequired[str | None]


class ReportedSuite(TypedDict, total=False):
    name: str
    enclosingBlockNames: list[str]  # the stages and branches around its `junit` step, innermost first
    cases: list[ReportedCase]


def reports_by_lane(suites: Sequence[ReportedSuite], lanes: Collection[Lane] | None) -> dict[Lane, ParsedFile]:
    """Groups the suites by parallel branch. `lanes` is None where no plugin told which blocks are parallel."""
    blocks_share_a_test = lanes is None and _blocks_share_a_test(suites)
    grouped = defaultdict(list)
    for suite in suites:
        blocks = _blocks_around(suite)
        if lanes is not None:
            lane = _innermost_lane(blocks, lanes)
        elif len(blocks) > 1:  # as a rule, the outermost block is the stage, and the next is its branch
            lane = (blocks[1],)
        elif blocks_share_a_test:  # so they are branches with no stage around them, and not stages in a row
            lane = blocks
        else:
            lane = OUTSIDE_BRANCHES
        grouped[lane].append(suite)
    return {lane: read_report(io.BytesIO(_as_junit(group)), "test report") for lane, group in grouped.items()}


def _blocks_around(suite: ReportedSuite) -> tuple[str, ...]:
    """Gives the names of the stages and branches around a suite, outermost first, each once."""
    innermost_first = suite.get("enclosingBlockNames") or []
    return tuple(dict.fromkeys(reversed(innermost_first)))


def _innermost_lane(blocks: tuple[str, ...], lanes: Collection[Lane]) -> Lane:
    enclosing = [lane for lane in lanes if set(lane) <= set(blocks)]
    return max(enclosing, key=len, default=OUTSIDE_BRANCHES)


def _blocks_share_a_test(suites: Sequence[ReportedSuite]) -> bool:
    first_seen_in: dict[tuple[str | None, str], tuple[str, ...]] = {}
    for suite in suites:
        blocks = _blocks_around(suite)
        for case in suite.get("cases") or ():
            test = (case.get("className"), case["name"])
            if first_seen_in.setdefault(test, blocks) != blocks:
                return True
    return False


def _as_junit(suites: Sequence[ReportedSuite]) -> bytes:
    """Turns suites back into the JUnit XML that they were made from, so that they get the same names and signatures."""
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
