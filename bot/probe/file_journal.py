"""Keeps a copy of each file in the project that a replay's tests are about to change, so that it can be put back.

Python's audit events say what the tests themselves touch. A file that a person saves meanwhile is therefore never taken
for a test's. Native code and other programs raise no such event: of those, only the new files are known whose
names stand in a command or in a file of tests.
flakewarden reads the journal once the worker has ended, so a crash loses nothing.
"""

from __future__ import annotations

import filecmp
import json
import os
import re
import shutil
import sys
import threading
from contextlib import suppress
from typing import Any, Iterator, NamedTuple

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_WORD = re.compile(r"""[^\s<>|;&="'(),]+""")
_QUOTED_FILE_NAME = re.compile(rb"""["']([\w./-]{1,200}\.\w{1,12})["']""")

# Of each event: where its arguments have a path that it changes, and the descriptor of the folder that this starts in.
_CHANGED_NAMES = {
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.mkdir": [(0, 2)],
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(1, 3)],
    "os.symlink": [(1, 2)],
}
_CHANGED_CONTENTS = ("os.truncate", "os.chmod", "sqlite3.connect")
_COMMANDS = {"os.system": 0, "subprocess.Popen": 1}  # where the arguments have the command
_EVENTS = {"open", "shutil.rmtree", *_CHANGED_NAMES, *_CHANGED_CONTENTS, *_COMMANDS}


class JournalEntry(NamedTuple):
    """What was at a path before the tests first touched it."""

    path: str
    was: str  # "absent", "folder", "file" or "link"
    saved: str = ""  # a file's copy, or a link's target

    def is_changed(self) -> bool:
        if _kind_of(self.path) != self.was:
            return True
        if self.was == "link":
            return os.readlink(self.path) != self.saved
        if self.was == "file":
            is_same_mode = os.stat(self.path).st_mode == os.stat(self.saved).st_mode
            return not is_same_mode or not filecmp.cmp(self.path, self.saved, shallow=False)
        return False

    def undo(self) -> None:
        if not self.is_changed():
            return
        now = _kind_of(self.path)
        if now == "folder":
            shutil.rmtree(self.path)
        elif now != "absent" and (now, self.was) != ("file", "file"):
            os.remove(self.path)

        if self.was == "folder":
            os.makedirs(self.path)
        elif self.was == "link":
            os.symlink(self.saved, self.path)
        elif self.was == "file":
            if now == "file":
                os.chmod(self.path, 0o600)  # a test may have made it read-only
            shutil.copy2(self.saved, self.path)


class FileJournal:
    """Writes the journal in a worker's own folder."""

    def __init__(self, scratch: str, root: str) -> None:
        self._scratch = scratch
        self._watched = (os.path.join(os.path.realpath(root), ""), os.path.join(scratch, "temp", ""))
        self._trial_scratch = os.path.join(os.path.dirname(scratch), "")
        self._seen: set[str] = set()
        self._lock = threading.RLock()

    def start(self) -> None:
        os.mkdir(os.path.join(self._scratch, "saved"))
        sys.addaudithook(self._on_event)

    def expect_files_named_in(self, file_of_tests: str) -> None:
        """Notes the files that are named there and do not exist yet, as in `torch.save(model, "model.pt")`."""
        with suppress(OSError), open(file_of_tests, "rb") as stream:
            for name in map(os.fsdecode, _QUOTED_FILE_NAME.findall(stream.read())):
                for path in (name, os.path.join(os.path.dirname(file_of_tests), name)):
                    if not os.path.lexists(path):
                        self._remember(_located(path))

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        # The test's own call reports a bad argument, or a working folder that is gone.
        with suppress(TypeError, ValueError, FileNotFoundError):
            for path in _touched_by(event, arguments):
                with self._lock:
                    self._remember(path)

    def _remember(self, path: str) -> None:
        if path in self._seen or not self._is_watched(path):
            return
        self._seen.add(path)
        was = _kind_of(path)
        saved = ""
        if was == "link":
            saved = os.readlink(path)
        elif was == "file":
            saved = os.path.join(self._scratch, "saved", f"{os.getpid()}-{len(self._seen)}")
            shutil.copy2(path, saved)
        elif was == "other":
            return
        with open(_journal_in(self._scratch), "a", encoding="utf-8") as journal:
            journal.write(json.dumps([path, was, saved]) + "\n")

    def _is_watched(self, path: str) -> bool:
        project, temporary = self._watched
        if path.startswith(temporary):
            return True
        # The trial's own folder may lie in the project, and a copy of the project in the trial's folder.
        if path.startswith(self._trial_scratch) and not project.startswith(self._trial_scratch):
            return False
        return path.startswith(project)


def _touched_by(event: str, arguments: tuple[Any, ...]) -> Iterator[str]:
    if event == "open":
        path, _mode, flags = arguments
        if flags & _WRITING:
            yield os.path.realpath(os.fsdecode(path))
    elif event in _CHANGED_CONTENTS:
        yield os.path.realpath(os.fsdecode(arguments[0]))
    elif event == "shutil.rmtree":
        yield from _with_contents(_located(arguments[0]))
    elif event in _COMMANDS:
        yield from _new_paths_in(arguments[_COMMANDS[event]])
    else:
        for path_at, folder_at in _CHANGED_NAMES[event]:
            if arguments[folder_at] not in (None, -1):  # as inside `rmtree`, which has an event of its own
                continue
            path = _located(arguments[path_at])
            yield from _with_contents(path) if event == "os.rename" else [path]


def _located(path: Any) -> str:
    """Returns the real path of a name, which may itself be a link."""
    folder, name = os.path.split(os.path.abspath(os.fsdecode(path)))
    return os.path.join(os.path.realpath(folder), name)


def _with_contents(path: str) -> Iterator[str]:
    yield path
    if _kind_of(path) == "folder":
        for name in os.listdir(path):
            yield from _with_contents(os.path.join(path, name))


def _new_paths_in(command: Any) -> Iterator[str]:
    """Yields the words of a command that name no file yet. If one does afterwards, the command has made it."""
    parts = command if isinstance(command, (list, tuple)) else [command]
    for part in parts:
        for word in _WORD.findall(os.fsdecode(part)):
            if not os.path.lexists(word):
                yield _located(word)


def _kind_of(path: str) -> str:
    if os.path.islink(path):
        return "link"
    if os.path.isdir(path):
        return "folder"
    if os.path.isfile(path):
        return "file"
    return "other" if os.path.exists(path) else "absent"


def _journal_in(scratch: str) -> str:
    return os.path.join(scratch, "journal")


def read_journal(scratch: str) -> list[JournalEntry]:
    """Returns the first entry for each path, with a folder before what is in it."""
    entries: dict[str, JournalEntry] = {}
    with suppress(FileNotFoundError), open(_journal_in(scratch), encoding="utf-8") as journal:
        for line in journal:
            entry = JournalEntry(*json.loads(line))
            entries.setdefault(entry.path, entry)
    # Whatever is in a folder that the tests made, or moved here, goes with that folder.
    new_paths = {entry.path for entry in entries.values() if entry.was == "absent"}
    return sorted(entry for entry in entries.values() if new_paths.isdisjoint(_folders_above(entry.path)))


def _folders_above(path: str) -> Iterator[str]:
    while path != os.path.dirname(path):
        path = os.path.dirname(path)
        yield path


def undo_all(scratch: str) -> list[str]:
    """Puts back all that is in a worker's journal. Returns a sentence for each path where that failed."""
    problems = []
    for entry in read_journal(scratch):
        try:
            entry.undo()
        except OSError as error:
            problems.append(f"A test changed {entry.path}, which could not be put back: {error.strerror}.")
    return problems
