"""Runs a test command with its output passed through, and gathers what it printed and what the witness saw."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TextIO

from bot.quarantine.commands import Command, read_command
from bot.quarantine.entries import QuarantineEntry
from bot.quarantine.witness import ProcessRecord, read_records, with_witness
from bot.support.environment import without_tokens
from collectors.errors import UserError
from collectors.reading import read_report
from collectors.records import ParsedFile

_BLOCK = 65536
_MAX_LINE_BYTES = 16 * _BLOCK
_END_OF_OUTPUT = 4_000_000  # bytes
_LINGER_SECONDS = 2  # a server that the tests left running may hold their output open for ever


@dataclass(frozen=True, slots=True, kw_only=True)
class WatchedRun:
    command: Command
    pid: int
    status: int
    parsed: ParsedFile
    end_of_output: bytes
    is_output_whole: bool
    records: tuple[ProcessRecord, ...]


def watch(
    words: Sequence[str], entries: Sequence[QuarantineEntry], only: str | None = None, is_shown: bool = True
) -> WatchedRun:
    """Runs the command. With `only`, the witness narrows pytest or unittest to that one test."""
    command = read_command(words)
    with tempfile.TemporaryDirectory(prefix="flakewarden-") as name, open(Path(name, "log"), "w+b", 0) as log:
        folder = Path(name)
        environment = with_witness(without_tokens(), folder, entries, only)
        if only:
            environment["COVERAGE_FILE"] = str(folder / "coverage")  # the first run's data is to stay
        log.write(_echo(words))
        # Where the output is the proof, it matters what came after the closing line, and two pipes keep no order.
        joins_streams = bool(entries) and not command.runs_python
        child = _start(words, environment, joins_streams)
        status, is_output_whole = _wait_for(child, log, is_shown)
        log.seek(0)
        parsed = read_report(log, "the command's output")
        log.seek(max(0, log.seek(0, os.SEEK_END) - _END_OF_OUTPUT))
        return WatchedRun(
            command=command,
            pid=child.pid,
            status=status,
            parsed=parsed,
            end_of_output=log.read(),
            is_output_whole=is_output_whole,
            records=read_records(folder),
        )


def _echo(words: Sequence[str]) -> bytes:
    """The command as a CI log shows it: only its flags say that some runners stopped at their first failure."""
    return f"+ {' '.join(' '.join(words).split())}\n".encode(errors="replace")


def _start(words: Sequence[str], environment: dict[str, str], joins_streams: bool) -> subprocess.Popen[bytes]:
    errors = subprocess.STDOUT if joins_streams else subprocess.PIPE
    try:
        # The command may name a descriptor that the shell opened for it, as in `--junitxml=>(gzip)`.
        return subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, stderr=errors, close_fds=False)
    except OSError as error:
        raise UserError(f"cannot run {words[0]}: {error.strerror}") from error


def _wait_for(child: subprocess.Popen[bytes], log: IO[bytes], is_shown: bool) -> tuple[int, bool]:
    """Gives its exit status, and whether all its output reached the log."""
    # The terminal sends Ctrl-C to the command too, which decides for itself when to stop.
    before = {signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: None)}
    before[signal.SIGTERM] = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    streams = ((child.stdout, sys.stdout), (child.stderr, sys.stderr))
    copiers = [_Copier(theirs, ours if is_shown else None, log) for theirs, ours in streams if theirs]
    try:
        status = child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    for copier in copiers:
        copier.finish()
    if status < 0:  # a signal ended it, which a shell reports so
        status = 128 - status
    return status, all(copier.is_whole for copier in copiers)


class _Copier:
    """Copies one stream to ours at once, and to the log by whole lines, so that the two streams cannot split one."""

    def __init__(self, source: IO[bytes], ours: TextIO | None, log: IO[bytes]) -> None:
        self._source, self._ours, self._log = source, ours, log
        self._unfinished_line = b""
        self._finished = False
        self._busy = threading.Lock()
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
                end = text.rfind(b"\n") + 1
                if len(text) > _MAX_LINE_BYTES:  # a line with no end must not fill the memory
                    end = len(text)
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
        if self._ours is None:
            return
        with suppress(OSError):  # neither `| head` nor a full disk may block the tests
            self._ours.buffer.write(block)
            self._ours.buffer.flush()

    def _keep(self, lines: bytes) -> None:
        try:
            self.is_whole &= self._log.write(lines) == len(lines)
        except OSError:
            self.is_whole = False
