"""Sends the witness (`bot/probe/witness`) into a command's Python processes, and reads what it says of them."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

import bot.probe
from bot.quarantine.entries import QuarantineEntry
from collectors.test_ids import function_name

_START = Path(bot.probe.__file__).parent / "witness" / "start"


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ComparedValues(_Record):
    """The real values of one comparison."""

    atol: float = 0
    typical: float = 0  # the median size of the references that are not 0
    integers: bool = False
    needed_atol: float = 0  # the smallest with which it would have passed
    beyond_a_tenth: float = 0  # the same, were each element allowed a tenth of its reference
    needed_rtol: float = 0
    total: int = 0  # elements
    non_finite: bool = False
    shape_mismatch: bool = False
    differs_otherwise: bool = False  # in what is not numbers, such as a table's text


class WitnessedFailure(_Record):
    """One failed try. Only a test that may be quarantined has more than its names."""

    test: str
    runner_id: str
    file: str | None = None
    text: str = ""
    is_in_set_up: bool = False
    readings: tuple[ComparedValues, ...] = ()
    draws: str = ""  # equal for two runs that drew the same random numbers


class ProcessRecord(_Record):
    pid: int
    script: str
    runner: str | None  # None: it ran no tests, but started other programs
    folder: str = ""
    is_whole: bool = False  # the runner ended, and then the process did, in the usual way
    objections: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()  # of the tests that may be quarantined
    failures: tuple[WitnessedFailure, ...] = ()


def with_witness(
    environment: dict[str, str], folder: Path, entries: Sequence[QuarantineEntry], only: str | None = None
) -> dict[str, str]:
    """A command that replaces PYTHONPATH is not disturbed by this. It merely goes unwatched."""
    quarantined: dict[str, dict[str, float]] = {}
    for entry in entries:
        function = function_name(entry.test)
        known = quarantined.setdefault(function, {"rtol": 0.0, "atol": 0.0})
        known["rtol"] = max(known["rtol"], entry.rtol or 0.0)
        known["atol"] = max(known["atol"], entry.atol or 0.0)
    request = {"folder": str(folder), "quarantined": quarantined, "only": only}
    folders = filter(None, [str(_START), environment.get("PYTHONPATH")])
    return environment | {"PYTHONPATH": os.pathsep.join(folders), "FLAKEWARDEN_WITNESS": json.dumps(request)}


def read_records(folder: Path) -> tuple[ProcessRecord, ...]:
    return tuple(map(_read, sorted(folder.glob("*.json"))))


def _read(file: Path) -> ProcessRecord:
    try:
        return ProcessRecord.model_validate(json.loads(file.read_bytes()))
    except (ValueError, ValidationError):  # the disk was full, or the process was killed as it wrote
        return ProcessRecord(pid=0, script="", runner="the runner")
