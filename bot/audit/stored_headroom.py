"""Keeps the history's rows of headroom true: a measurement replaces its tests' rows, and what is gone leaves."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bot.audit.headroom import Headroom, measured_rows
from bot.audit.ranking import Risk, urgency
from bot.audit.statements import digests_by_line
from bot.fix.measure.runs import Measurement
from bot.history.notes import HEADROOM, HeadroomNote, headroom_key
from bot.settings.files import project_root
from bot.support.strict_json import plain
from bot.trials.model import TrialOutcome, TrialRun
from bot.trials.selection import normalize, select
from collectors.test_ids import file_of

if TYPE_CHECKING:
    from bot.history.store import History

MAX_STORED = 500  # of each measurement: a large suite has hundreds of thousands


@dataclass(frozen=True)
class Measured:
    """A trial under the probe, in the current folder."""

    outcome: TrialOutcome
    names: Sequence[str]  # of what it was to run; none: the whole suite

    def passed_tests(self, root: Path) -> set[str]:
        """Gives the tests that ran to their end, so that each assertion which they still have was seen."""
        return {_from_root(test, root) for test in {run.test for run in self.outcome.runs if run.passed}}

    def missing_among(self, tests: Iterable[str], root: Path) -> set[str]:
        """Gives those of the tests that it would have found, if they were still there."""
        outcome = self.outcome
        if outcome.out_of_time or outcome.interrupted:
            return set()
        names = [_from_root(normalize(name, Path.cwd()), root) for name in self.names or ["."]]
        wanted, _ = select(names, list(tests))
        found = {_from_root(test, root) for test in outcome.tests}
        collected_files = set(map(file_of, found))  # another may have failed to import, or have skipped itself
        return {test for test in wanted if file_of(test) in collected_files} - found


def store_headroom(history: "History", platform: str, rows: Sequence[Headroom], measured: Measured) -> None:
    """Stores the worst rows in place of what was known of the same tests, whose lines may have moved."""
    root = project_root()
    notes = _notes_of(_worst(rows), platform, root)
    stored = HEADROOM.read_all(history, any_version=True)
    own = {key: note.get("test", "") for key, note in stored.items() if note.get("platform") == platform}
    replaced = {_from_root(test, root) for test in {row.test for row in rows}}
    replaced |= measured.passed_tests(root) | measured.missing_among(own.values(), root)
    for key, test in own.items():
        if test in replaced and key not in notes:
            HEADROOM.drop(history, key)
    for key, note in notes.items():
        HEADROOM.write(history, key, note)
    forget_changed_assertions(history)


def store_headroom_of_fix(history: "History", platform: str, measurements: Sequence[Measurement]) -> None:
    """Stores what `fix` measured before any patch."""
    tests = tuple(measurement.test for measurement in measurements)
    own_runs: list[TrialRun] = []
    varied_runs: list[TrialRun] = []
    for measurement in measurements:
        if measurement.original:
            own_runs.append(measurement.original)
            varied_runs += measurement.runs
        else:
            own_runs += measurement.runs
    own = TrialOutcome(tests=tests, runs=tuple(own_runs))
    varied = TrialOutcome(tests=tests, runs=tuple(varied_runs))
    store_headroom(history, platform, [row for row, _ in measured_rows(own, varied)], Measured(own, tests))


def forget_changed_assertions(history: "History") -> None:
    """Drops the rows, of any platform, whose assertion or test file is no longer in the project as it was measured."""
    root = project_root()

    @cache
    def digests_in(file: str) -> set[str] | None:
        by_line = digests_by_line(root / file)
        return None if by_line is None else set(by_line.values())

    def is_gone(note: HeadroomNote) -> bool:
        if not os.path.exists(root / file_of(note["test"])):
            return True
        statement = note.get("statement")
        digests = digests_in(note["file"]) if statement else None
        return digests is not None and statement not in digests

    for key, note in HEADROOM.read_all(history).items():
        if is_gone(note):
            HEADROOM.drop(history, key)


def _worst(rows: Sequence[Headroom]) -> list[Headroom]:
    """Gives the rows to store, the least headroom first. However many are too loose, the nearest is among them."""
    by_urgency = sorted(rows, key=lambda row: urgency(vars(row)))
    by_risk = sorted(by_urgency[1:], key=lambda row: list(Risk).index(row.risk))
    kept = {*by_urgency[:1], *by_risk[: MAX_STORED - 1]}
    return [row for row in by_urgency if row in kept]


def _notes_of(rows: Sequence[Headroom], platform: str, root: Path) -> dict[str, HeadroomNote]:
    now = datetime.now(UTC).isoformat()
    digests_in = cache(digests_by_line)
    notes: dict[str, HeadroomNote] = {}
    for row in rows:
        digests = digests_in(Path(row.file)) or {}
        place = {"test": _from_root(row.test, root), "file": _from_root(row.file, root)}
        measuring = {"platform": platform, "time": now, "statement": digests.get(row.line)}
        note: HeadroomNote = plain(asdict(row) | place | measuring)
        notes.setdefault(headroom_key(note), note)  # where two rows have one key, the worse one stays
    return notes


def _from_root(test: str, root: Path) -> str:
    """Spells a path or a test from the project's root, so that it has one row whichever folder it was measured in."""
    file = file_of(test)
    return os.path.relpath(file, root) + test.removeprefix(file)
