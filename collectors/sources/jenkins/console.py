"""Deals with parallel branches in a build's console text, where their lines are interleaved."""

import re
import tempfile
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, BinaryIO, cast

from collectors.reading import read_report
from collectors.records import Outcome, ParsedFile
from collectors.sources.jenkins.stages import OUTSIDE_BRANCHES, Lane

# Its groups are the line's `[branch] ` prefix, if it has one, and the branch's name.
BRANCH_START = re.compile(rb"\[Pipeline\] (\[[^\]\n]{1,200}\] )?\{ \(Branch: ([^\n]{1,200})\)\r?\n")
MAX_BRANCHES = 256
MAX_LINE_BYTES = 2**20
_BRANCH_PREFIX = re.compile(rb"(?:\[[\d:.TZ-]{20,30}\] |\d\d:\d\d:\d\d +)?\[([^\]\n]{1,200})\] ?")


def split_console(console: IO[bytes], branches: Collection[str]) -> dict[Lane, ParsedFile]:
    """Splits a log from before 2018, in which each line of a parallel branch starts with `[its name] `."""
    with ExitStack() as stack:
        other_lines = stack.enter_context(tempfile.TemporaryFile())
        lines_by_branch = {
            branch.encode(): stack.enter_context(tempfile.TemporaryFile()) for branch in sorted(branches)[:MAX_BRANCHES]
        }
        while line := console.readline(MAX_LINE_BYTES):
            prefix = _BRANCH_PREFIX.match(line)
            if prefix and prefix[1] in lines_by_branch:
                lines_by_branch[prefix[1]].write(line[prefix.end() :])
            else:
                other_lines.write(line)

        files = {OUTSIDE_BRANCHES: _read_from_start(other_lines)}
        for branch, lines in lines_by_branch.items():
            files[(branch.decode(),)] = _read_from_start(lines)
        return files


def without_retries(log: ParsedFile) -> ParsedFile:
    """Makes every test that failed at all a plain failure: to fail on one branch and pass on another is no flake."""
    results = []
    for result in log.results:
        if result.failures:
            result = replace(result, outcome=Outcome.FAILED, passes=0)
        results.append(result)
    return replace(log, results=tuple(results))


def _read_from_start(lines: IO[bytes]) -> ParsedFile:
    lines.seek(0)
    return read_report(cast(BinaryIO, lines), "console")
