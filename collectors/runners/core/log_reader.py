"""Reads one log: its runs, and what the lines between them say."""

import re
from collections.abc import Iterable
from dataclasses import replace

from collectors.logs import framing
from collectors.logs.clock import Clock
from collectors.logs.commit import Checkouts
from collectors.logs.decoding import decode
from collectors.logs.environment import Environment
from collectors.logs.prefixes import given_prefix
from collectors.logs.unread import UnreadFailures
from collectors.masking.text import mask
from collectors.records import Flaw, ParsedFile, Problem
from collectors.runners.core.merge_runs import MergedRuns
from collectors.runners.core.reader import GATE
from collectors.runners.core.scanner import LogScanner
from collectors.runners.core.session import MemoryBudget, RunnerSession

_GATE_LINE = re.compile(rf"\n{GATE}(?:PASSED (?P<passed>.*\S))?")
_TOO_MANY_PREFIXES = Problem(
    Flaw.UNKNOWN_RUN, "it has too many different prefixes before its runs. Give each stage's log, or JUnit files"
)


class LogReader:
    """Passes one log to the scanner, and gathers what its runs and the lines between them say."""

    def __init__(self) -> None:
        self._budget = MemoryBudget()
        self._runs = MergedRuns(self._budget)
        self._checkouts = Checkouts()
        self._environment = Environment()
        self._unread = UnreadFailures()
        self._gated = False

    def read(self, blocks: Iterable[bytes]) -> ParsedFile:
        clock = Clock()
        scanner = LogScanner(self._budget, self._add_run, self._read_outside_runs)
        prefix = given_prefix()
        for block in framing.whole_lines(decode(blocks)):
            block = framing.without_escapes(block)
            clock.watch(block)
            scanner.feed(prefix.strip(block) if prefix else block)
        scanner.close()

        parsed = self._runs.parsed_file()
        afterwords = [*self._runs.afterwords, scanner.afterword]
        return replace(
            parsed,
            problems=self._with_unread_runs(parsed),
            time=clock.first,
            seconds=clock.seconds or parsed.seconds,
            commit=self._checkouts.commit,
            afterwords=tuple(mask(line) for line in afterwords if line),
            gated=self._gated,
            job_failed=self._unread.job_failed,
            environment=self._environment.entries,
        )

    def _with_unread_runs(self, parsed: ParsedFile) -> tuple[Problem, ...]:
        unread = self._unread.problem(parsed)
        if unread is None and self._budget.has_too_many_prefixes:
            unread = _TOO_MANY_PREFIXES
        if unread is None:
            return parsed.problems
        return (unread, *parsed.problems)

    def _add_run(self, run: RunnerSession) -> None:
        self._environment.watch(run.header)
        self._runs.add(run)

    def _read_outside_runs(self, text: str) -> None:
        """Reads text that belongs to no run. What a test prints is never taken for the checkout's or the gate's."""
        self._environment.watch(text)
        self._unread.watch(text)
        if not self._runs.runners:
            self._checkouts.watch(text)
        for line in _GATE_LINE.finditer(text):
            self._gated = True
            if line["passed"]:
                self._runs.add_pass_named_by_gate(line["passed"])
