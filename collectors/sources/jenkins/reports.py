"""Reads Jenkins' test report, as one file for each parallel branch."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NotRequired, TypedDict
from xml.etree.ElementTree import Element, SubElement, tostring

from collectors.masking.text import mask
from collectors.reading import read_report
from collectors.records import Flaw, ParsedFile, Problem
from collectors.sources.http import JsonObject
from collectors.sources.jenkins.stages import OUTSIDE_BRANCHES, Lane

_CASE_FIELDS = "className,name,status,duration,skipped,errorDetails,errorStackTrace,flakyFailures,rerunFailures"
_SUITE_FIELDS = f"suites[name,enclosingBlockNames,cases[{_CASE_FIELDS}]]"
# The report of a Maven job has no suites of its own, but a child for each module. That of a matrix is alike.
REPORT_FIELDS = f"{_SUITE_FIELDS},childReports[child[url],result[{_SUITE_FIELDS}]]"
MAX_NAMED_FILES = 20  # of those that Jenkins could not read

# The failing cases that Jenkins makes up for a file, and what each says of it.
_MADE_UP_CASES = {
    "[empty]": (Flaw.CUT_SHORT, "is empty: its test runner died"),
    "[failed-to-read]": (Flaw.UNREADABLE, "is not well-formed XML"),
}
_NOT_XML = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class ReportedCase(TypedDict):
    className: NotRequired[str]
    name: str
    status: str
    duration: NotRequired[float]
    errorDetails: NotRequired[str | None]
    errorStackTrace: NotRequired[str | None]
    # An empty object for each failed try: before a pass, and after the first failure. Since November 2025.
    flakyFailures: NotRequired[list[object]]
    rerunFailures: NotRequired[list[object]]


class ReportedSuite(TypedDict, total=False):
    name: str
    enclosingBlockNames: list[str]  # the stages and branches around its `junit` step, innermost first
    cases: list[ReportedCase]


def suites_in(report: JsonObject, only_child: str | None = None) -> list[ReportedSuite]:
    """Gives a report's suites with those of its children, or of the child that has this URL."""
    suites = list(report.get("suites") or ())
    for child_report in report.get("childReports") or ():
        result = child_report.get("result")  # None if the child's build has been deleted
        if result and (only_child is None or child_report["child"]["url"] == only_child):
            suites += result.get("suites") or ()
    return suites


def reports_by_lane(suites: Sequence[ReportedSuite], lanes: Collection[Lane] | None) -> dict[Lane, ParsedFile]:
    """Groups the suites by parallel branch. `lanes` is None where no plugin told which blocks are parallel."""
    blocks_share_a_test = lanes is None and _blocks_share_a_test(suites)
    grouped = defaultdict(list)
    unplaced = []  # Jenkins forgets the blocks around a file that it failed to read, so that may be any branch's
    for suite in suites:
        blocks = _blocks_around(suite)
        if not blocks and _is_made_up(suite):
            unplaced.append(suite)
            continue
        if lanes is not None:
            lane = _innermost_lane(blocks, lanes)
        elif len(blocks) > 1:  # as a rule, the outermost block is the stage, and the next is its branch
            lane = (blocks[1],)
        elif blocks_share_a_test:  # so they are branches with no stage around them, and not stages in a row
            lane = blocks
        else:
            lane = OUTSIDE_BRANCHES
        grouped[lane].append(suite)

    if unplaced and not grouped:
        grouped[OUTSIDE_BRANCHES] = []
    return {lane: _read([*group, *unplaced]) for lane, group in grouped.items()}


def _read(suites: Sequence[ReportedSuite]) -> ParsedFile:
    real_suites = [suite for suite in suites if not _is_made_up(suite)]
    report = read_report(io.BytesIO(_as_junit(real_suites)), "test report")
    problems = dict.fromkeys(_problem_of(suite) for suite in suites if _is_made_up(suite))
    return replace(report, problems=(*report.problems, *list(problems)[:MAX_NAMED_FILES]))


def _is_made_up(suite: ReportedSuite) -> bool:
    cases = suite.get("cases")
    return bool(cases) and all(case["name"] in _MADE_UP_CASES for case in cases or ())


def _problem_of(made_up: ReportedSuite) -> Problem:
    flaw, words = _MADE_UP_CASES[made_up["cases"][0]["name"]]
    return Problem(flaw, f"Jenkins found that {mask(_text(made_up.get('name'))):.200} {words}.")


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
            for _ in case.get("flakyFailures") or ():
                SubElement(element, "flakyFailure")
            for _ in case.get("rerunFailures") or ():
                SubElement(element, "rerunFailure")
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _text(value: object) -> str:
    return "" if value is None else _NOT_XML.sub("", str(value))
