"""Says which paths an audit event is about to change, for the journal of a replay."""

from __future__ import annotations

import re
import stat
from contextlib import suppress

# These are called in the middle of a test, which may have mocked `os.getcwd` or `os.path.isdir`. They stay real.
from os import O_CREAT, O_RDWR, O_TRUNC, O_WRONLY, fsdecode, getcwd, listdir, lstat, readlink
from os.path import dirname, isabs, join, split
from typing import Any, Iterator, NamedTuple

_WRITING = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC
_MAX_LINKS = 10  # that lead to one another, since they may form a loop
_WORD = re.compile(r"""[^\s<>|;&="'(),]+""")
_QUOTED_FILE_NAME = re.compile(rb"""["']([\w./-]{1,200}\.\w{1,12})["']""")
_DATABASE_URI = re.compile(r"^file:([^?]*).*")
_DATABASE_SUFFIXES = ("", "-wal", "-shm", "-journal")  # a log that is left would be played into the restored database

# Of each event: where its arguments have a path that it changes, and the descriptor of the folder that this starts in.
_CHANGED_NAMES = {
    "os.remove": (0, 1),
    "os.rmdir": (0, 1),
    "os.mkdir": (0, 2),
    "os.link": (1, 3),
    "os.symlink": (1, 2),
}
_CHANGED_CONTENTS = ("os.truncate", "os.chmod")
_COMMANDS = {"os.system": 0, "subprocess.Popen": 1}  # where the arguments have the command
_NO_DESCRIPTOR = (None, -1)
EVENTS = {"open", "os.rename", "shutil.rmtree", "sqlite3.connect", *_CHANGED_NAMES, *_CHANGED_CONTENTS, *_COMMANDS}


class Touch(NamedTuple):
    """A path that may be about to change."""

    path: str
    is_seen: bool  # a test is changing it; otherwise it is only named, in a command or in a file of tests


def touched_by(event: str, arguments: tuple[Any, ...]) -> list[Touch]:
    if event not in _COMMANDS:
        return [Touch(path, is_seen=True) for path in _changed_by(event, arguments)]
    folder = arguments[2] if event == "subprocess.Popen" else None
    words = _words_of(arguments[_COMMANDS[event]])
    return [Touch(_located(join(fsdecode(folder or ""), word)), is_seen=False) for word in words]


def named_in_source(file_of_tests: str) -> Iterator[Touch]:
    """Yields the files that are named there, as in `torch.save(model, "model.pt")`."""
    with suppress(OSError), open(file_of_tests, "rb") as stream:
        for name in map(fsdecode, _QUOTED_FILE_NAME.findall(stream.read())):
            for path in (name, join(dirname(file_of_tests), name)):
                yield Touch(_located(path), is_seen=False)


def kind_of(path: str) -> str:
    """Returns "absent", "folder", "file", "link" or "other"."""
    try:
        mode = lstat(path).st_mode
    except FileNotFoundError:
        return "absent"
    except OSError:  # it may exist, so it must never be taken for a new file
        return "other"
    return {stat.S_IFDIR: "folder", stat.S_IFREG: "file", stat.S_IFLNK: "link"}.get(stat.S_IFMT(mode), "other")


def _changed_by(event: str, arguments: tuple[Any, ...]) -> Iterator[str]:
    if event == "open":
        path, _mode, flags = arguments
        if flags & _WRITING:
            yield _real(path)
    elif event in _CHANGED_CONTENTS:
        yield _real(arguments[0])
    elif event == "sqlite3.connect":
        database = _real(_DATABASE_URI.sub(r"\1", fsdecode(arguments[0])))
        yield from (database + suffix for suffix in _DATABASE_SUFFIXES)
    elif event == "shutil.rmtree":
        yield from _with_contents(_located(arguments[0]))
    elif event == "os.rename":
        yield from _changed_by_renaming(*arguments)
    else:
        path_at, descriptor_at = _CHANGED_NAMES[event]
        if arguments[descriptor_at] in _NO_DESCRIPTOR:  # `rmtree` uses descriptors, and has an event of its own
            yield _located(arguments[path_at])


def _changed_by_renaming(old: Any, new: Any, old_descriptor: int, new_descriptor: int) -> Iterator[str]:
    if old_descriptor not in _NO_DESCRIPTOR or new_descriptor not in _NO_DESCRIPTOR:
        return
    old_path = _located(old)
    new_path = _located(new)
    for path in _with_contents(old_path):
        yield path
        yield new_path + path[len(old_path) :]


def _with_contents(path: str) -> Iterator[str]:
    yield path
    if kind_of(path) == "folder":
        for name in listdir(path):
            yield from _with_contents(join(path, name))


def _words_of(command: Any) -> list[str]:
    parts = command if isinstance(command, (list, tuple)) else [command]
    return [word for part in parts for word in _WORD.findall(fsdecode(part))]


def _located(path: Any) -> str:
    """Returns the real path of a name, which may itself be a link."""
    folder, name = split(fsdecode(path).rstrip("/"))
    if name in ("", ".", ".."):
        return _real(path)
    return join(_real(folder), name)


def _real(path: Any, links: int = 0) -> str:
    """Does what `os.path.realpath` does, with none of the functions that a test may have mocked."""
    text = fsdecode(path)
    real = "/" if isabs(text) else getcwd()
    for name in text.split("/"):
        if name == "..":
            real = dirname(real)
        elif name not in ("", "."):
            real = join(real, name)
            if kind_of(real) == "link" and links < _MAX_LINKS:
                real = _real(join(dirname(real), readlink(real)), links + 1)
    return real
