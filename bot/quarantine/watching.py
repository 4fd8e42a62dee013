"""Runs a test command with its output passed through, and reads what it printed."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from bot.environment import without_tokens
from collectors.errors import UserError
from collectors.reading import read_report
from collectors.records import Flaw, Problem, Report

_BLOCK = 65536
_LINGER_SECONDS = 2  # a server that the tests left running may hold their output open for ever
_PYTEST = re.compile(
    r"((uv|poetry|pdm|hatch|pixi) run )?(py\.?test|(python|coverage)[\d.]* (run )?(-[uB] )*-m pytest)( |$)"
)
# These exit with the same status as failed tests, after the runner has closed.
_OTHER_FAULT = re.compile(rb"FAIL Required test coverage|ERROR: Coverage failure|(?:ERROR|SUMMARY): \w{1,20}Sanitizer")


@dataclass(frozen=True, slots=True)
class Watched:
    status: int
    report: Report
    passed: tuple[str, ...]  # by name, from the output or from pytest itself
    other_fault: str | None = None  # what else the output says went wrong


def watch(command: Sequence[str]) -> Watched:
    with tempfile.TemporaryDirectory(prefix="flakewarden-") as folder, open(Path(folder, "log"), "w+b", 0) as log:
        witnessed = Path(folder, "passed.json")
        # As in a CI log: only its flags show that some runners stopped at their first failure.
        log.write(f"+ {' '.join(' '.join(command).split())}\n".encode(errors="replace"))
        status, is_whole = _run(command, _environment(command, witnessed), log)
        log.seek(0)
        report = read_report(log, "the command's output")
        if not is_whole:
            detail = f"the command's output could not all be kept: make room in {tempfile.gettempdir()}"
            report = replace(report, passed=(), problems=(Problem(Flaw.CUT_SHORT, detail), *report.problems))
        log.seek(max(0, log.seek(0, os.SEEK_END) - 4_000_000))
        fault = _OTHER_FAULT.search(log.read())
        passed = report.passed
        with suppress(FileNotFoundError, ValueError):  # it was not pytest, or it died first
            passed = tuple(dict.fromkeys((*passed, *json.loads(witnessed.read_text()))))
        return Watched(status, report, passed, fault[0].decode() if fault else None)


def _environment(command: Sequence[str], witnessed: Path) -> dict[str, str]:
    """With our plugin, but only for a plain call of pytest: a script could set PYTHONPATH, and pytest not start."""
    environment = without_tokens()
    if not _PYTEST.match(" ".join([Path(command[0]).name.removesuffix(".exe"), *command[1:]])):
        return environment
    before = {name: environment.get(name) for name in ("PYTEST_PLUGINS", "PYTHONPATH")}
    return environment | {
        "PYTEST_PLUGINS": ",".join(filter(None, [before["PYTEST_PLUGINS"], "flakewarden_witness"])),
        "PYTHONPATH": os.pathsep.join(filter(None, [before["PYTHONPATH"], str(Path(__file__).with_name("witness"))])),
        "FLAKEWARDEN_WITNESS": json.dumps({"file": str(witnessed), "restore": before}),
    }


def _run(command: Sequence[str], environment: dict[str, str], log: IO[bytes]) -> tuple[int, bool]:
    """Gives its exit status, and whether all its output reached the log."""
    try:
        child = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    except OSError as error:
        raise UserError(f"cannot run {command[0]}: {error.strerror}") from error
    # The terminal sends Ctrl-C to the command too, which decides for itself when to stop.
    before = {signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: None)}
    before[signal.SIGTERM] = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    copiers = [_Copier(child.stdout, sys.stdout.buffer, log), _Copier(child.stderr, sys.stderr.buffer, log)]
    try:
        status = child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    for copier in copiers:
        copier.finish()
    return status if status >= 0 else 128 - status, all(copier.is_whole for copier in copiers)


class _Copier:
    """Copies one stream to ours at once, and to the log by whole lines, so that the two streams cannot split one."""

    def __init__(self, source: IO[bytes] | None, ours: IO[bytes], log: IO[bytes]) -> None:
        assert source is not None
        self._source, self._ours, self._log = source, ours, log
        self._unfinished_line, self._finished, self._busy = b"", False, threading.Lock()
        self.is_whole = True
        self._thread = threading.Thread(target=self._copy, daemon=True)
        self._thread.start()

    def _copy(self) -> None:
        while block := os.read(self._source.fileno(), _BLOCK):
            with self._busy:
                if self._finished:
                    return
                self._show(block)
                text = self._unfinished_line + block
                end = len(text) if len(text) > 16 * _BLOCK else text.rfind(b"\n") + 1
                self._keep(text[:end])
                self._unfinished_line = text[end:]

    def finish(self) -> None:
        for _ in range(2):  # with the command gone, its pipe holds at most one more block
            with self._busy:
                pass
            self._thread.join(_LINGER_SECONDS / 2)
        with self._busy:
            self._finished = True
            if self._unfinished_line:
                self._keep(self._unfinished_line + b"\n")
                self._show(b"\n")

    def _show(self, block: bytes) -> None:
        with suppress(OSError):  # neither `| head` nor a full disk may block the tests
            self._ours.write(block)
            self._ours.flush()

    def _keep(self, lines: bytes) -> None:
        try:
            self.is_whole &= self._log.write(lines) == len(lines)
        except OSError:
            self.is_whole = False
