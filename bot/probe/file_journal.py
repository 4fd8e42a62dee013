"""Keeps a copy of each file in the project that a replay's tests are about to change, so that it can be put back.

Python's audit events say what the tests themselves touch. A file that a person saves meanwhile is therefore never taken
for a test's. Native code and other programs raise no such event: of those, only the new files are known whose
names stand in a command or in a file of tests.
flakewarden reads the journal once the worker has ended, so a crash loses nothing.
"""

from __future__ import annotations

import filecmp
import os
import shutil
import stat
import sys
import tempfile
import threading
from contextlib import suppress

# The journal is written in the middle of a test, which may have mocked `open` or `os.path.isdir`. These stay real.
from io import BufferedWriter, FileIO
from json import dumps, loads
from os import getpid, lstat, readlink
from os.path import dirname, join
from shutil import copyfileobj
from typing import Any, Iterable, Iterator, NamedTuple

from .touched_paths import EVENTS, Touch, kind_of, named_in_source, touched_by


class JournalEntry(NamedTuple):
    """What was at a path before the tests first touched it."""

    path: str
    was: str  # "absent", "folder", "file" or "link"
    is_seen: bool  # a test was seen to touch it; otherwise it was only named, and has no copy
    saved: str = ""  # a file's copy, or a link's target
    mode: int = 0
    modified_ns: int = 0

    @property
    def can_be_undone(self) -> bool:
        return self.is_seen or self.was == "absent"

    def is_changed(self) -> bool:
        if kind_of(self.path) != self.was:
            return True
        if self.was == "absent" or not self.is_seen:
            return False
        if self.was == "link":
            return readlink(self.path) != self.saved
        if stat.S_IMODE(lstat(self.path).st_mode) != self.mode:
            return True
        return self.was == "file" and not filecmp.cmp(self.path, self.saved, shallow=False)

    def undo(self) -> None:
        if not self.is_changed():
            return
        now = kind_of(self.path)
        if now == "folder" and self.was != "folder":
            shutil.rmtree(self.path)
        elif now == "link" or now not in ("absent", self.was):
            os.remove(self.path)

        if self.was == "link":
            os.symlink(self.saved, self.path)
        elif self.was == "folder":
            os.makedirs(self.path, exist_ok=True)
            os.chmod(self.path, self.mode)
        elif self.was == "file":
            if now == "file":
                os.chmod(self.path, 0o600)  # a test may have made it read-only
            shutil.copyfile(self.saved, self.path)
            os.chmod(self.path, self.mode)
            os.utime(self.path, ns=(self.modified_ns, self.modified_ns))


class FileJournal:
    """Writes the journal in a worker's own folder."""

    def __init__(self, scratch: str, root: str) -> None:
        self._scratch = scratch
        self._project = join(os.path.realpath(root), "")
        self._temporary = join(scratch, "temp", "")
        self._trial_scratch = join(dirname(scratch), "")
        self._recorded: set[Touch] = set()
        self._lock = threading.RLock()
        os.mkdir(join(scratch, "saved"))

    def start(self) -> None:
        sys.addaudithook(self.on_event)

    def expect_files_named_in(self, file_of_tests: str) -> None:
        for touch in named_in_source(file_of_tests):
            self._record(touch)

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in EVENTS:
            return
        # The test's own call reports a bad argument, or a working folder that is gone.
        with suppress(TypeError, ValueError, FileNotFoundError):
            for touch in touched_by(event, arguments):
                with self._lock:
                    self._record(touch)

    def _record(self, touch: Touch) -> None:
        if touch in self._recorded or not self._is_watched(touch.path):
            return
        if kind_of(touch.path) == "other":  # such as a socket
            return
        entry = self._save(touch)
        with FileIO(_journal_in(self._scratch), "a") as journal:
            journal.write(f"{dumps(entry)}\n".encode())
        self._recorded.add(touch)

    def _save(self, touch: Touch) -> JournalEntry:
        path = touch.path
        entry = JournalEntry(path, kind_of(path), touch.is_seen)
        if entry.was == "absent" or not touch.is_seen:
            return entry
        if entry.was == "link":
            return entry._replace(saved=readlink(path))
        status = lstat(path)
        entry = entry._replace(mode=stat.S_IMODE(status.st_mode), modified_ns=status.st_mtime_ns)
        if entry.was == "folder":
            return entry
        copy = join(self._scratch, "saved", f"{getpid()}-{len(self._recorded)}")
        with FileIO(path) as source, BufferedWriter(FileIO(copy, "w")) as target:
            copyfileobj(source, target)
        return entry._replace(saved=copy)

    def _is_watched(self, path: str) -> bool:
        if path.startswith(self._temporary):
            return True
        # The trial's own folder may lie in the project, and a copy of the project in the trial's folder.
        if path.startswith(self._trial_scratch) and not self._project.startswith(self._trial_scratch):
            return False
        return path.startswith(self._project)


def _journal_in(scratch: str) -> str:
    return join(scratch, "journal")


def _all_entries(scratch: str) -> list[JournalEntry]:
    with suppress(FileNotFoundError), FileIO(_journal_in(scratch)) as journal:
        return [JournalEntry(*loads(line)) for line in journal.readall().splitlines()]
    return []


def read_journal(scratch: str) -> list[JournalEntry]:
    """Returns the first entry for each path that can be put back, with a folder before what is in it."""
    entries = _first_of_each_path(entry for entry in _all_entries(scratch) if entry.can_be_undone)
    # Whatever is in a folder that the tests made, or moved here, goes with that folder.
    not_folders = {entry.path for entry in entries.values() if entry.was != "folder"}
    return sorted(entry for entry in entries.values() if not_folders.isdisjoint(_folders_above(entry.path)))


def _first_of_each_path(entries: Iterable[JournalEntry]) -> dict[str, JournalEntry]:
    first: dict[str, JournalEntry] = {}
    for entry in entries:
        first.setdefault(entry.path, entry)
    return first


def _folders_above(path: str) -> Iterator[str]:
    while path != dirname(path):
        path = dirname(path)
        yield path


def undo_all(scratch: str) -> list[str]:
    """Puts back all that is in a worker's journal. Returns a sentence for each path where that failed."""
    entries = read_journal(scratch)
    problems = []
    if lost := _removed_unseen(_all_entries(scratch)):
        # After `mv` or `gzip`, a new file is all that is left of the old one.
        entries = [entry for entry in entries if entry.was != "absent"]
        problems.append(f"{lost[0]} was removed while the tests ran, so the files that they made were left in place.")
    for entry in entries:
        try:
            entry.undo()
        except OSError as error:
            problems.append(_keep_copy(entry, error))
    return problems


def _removed_unseen(entries: list[JournalEntry]) -> list[str]:
    """Returns the paths that were named, and that vanished before any copy was made."""
    first = _first_of_each_path(entries)
    first_undoable = _first_of_each_path(entry for entry in entries if entry.can_be_undone)
    new_paths = {path for path, entry in first.items() if entry.was == "absent"}

    removed = []
    for path, entry in first.items():
        if entry.can_be_undone or not new_paths.isdisjoint(_folders_above(path)):
            continue
        next_kind = first_undoable[path].was if path in first_undoable else kind_of(path)
        if next_kind == "absent":
            removed.append(path)
    return removed


def _keep_copy(entry: JournalEntry, error: OSError) -> str:
    """Moves a file's copy out of the worker's folder, which is about to be deleted, and says what happened."""
    problem = f"A test changed {entry.path}, which could not be put back: {error.strerror}."
    if entry.was != "file":
        return problem
    kept = join(tempfile.mkdtemp(prefix="flakewarden-kept-"), os.path.basename(entry.path))
    shutil.move(entry.saved, kept)
    return f"{problem} Its copy is {kept}."
