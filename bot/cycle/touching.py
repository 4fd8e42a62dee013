"""Says whether a pull request changes a test. The bot and the pull request's own run both ask."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from bot.cycle.locating import id_within, possible_files
from bot.policy.ledger import OpenFlake
from bot.stress.changed_tests import FileChange, compare

MAX_FILE_BYTES = 5 << 20
MAX_NAMESAKES = 4  # files that may hold one test: each costs two requests, and a fork can add hundreds
_ALL_CHANGED = (FileChange(),)

ReadFile = Callable[[str], bytes | None]


def touches(flake: OpenFlake, paths: Sequence[str], read_old: ReadFile, read_new: ReadFile) -> bool:
    """Whether these changed files change or remove the test, or one of the tests that make it fail."""
    hints = {flake.test: flake.failed_in} | dict.fromkeys(flake.after)
    for test, hint in hints.items():
        endings = tuple(f"/{name}" for name in possible_files(test, hint))
        namesakes = [path for path in paths if f"/{path}".endswith(endings)]
        if len(namesakes) > MAX_NAMESAKES:
            return True
        for path in namesakes:
            changes = _changes_between(read_old(path) or b"", read_new(path) or b"")
            if any(change.touches(id_within(path, test)) for change in changes):
                return True
    return False


@lru_cache(maxsize=8)  # one file can hold many flaky tests
def _changes_between(old: bytes, new: bytes) -> tuple[FileChange, ...]:
    """A test that was removed shows only in the way back."""
    if max(len(old), len(new)) > MAX_FILE_BYTES:
        return _ALL_CHANGED
    try:
        return compare(old, new), compare(new, old)
    except (RecursionError, MemoryError):  # a fork's file may be nested too deeply to compare
        return _ALL_CHANGED
