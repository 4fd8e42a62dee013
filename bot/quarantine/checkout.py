"""The project's files on this machine, as `gate` and `quarantine add` need them."""

from functools import cached_property
from pathlib import Path

from bot.edits import MAX_FILE
from bot.files import source_files
from bot.verdicts.identity import Parts, holder_parts, parts


class Checkout:
    def __init__(self, root: Path, folder: Path) -> None:
        """`folder` is the one in which the tests ran."""
        self._root, self._folder = root, folder

    def read(self, path: str) -> bytes | None:
        for file in (self._folder / path, self._root / path):
            try:
                if file.is_file() and file.stat().st_size <= MAX_FILE:
                    return file.read_bytes()
            except (OSError, ValueError):  # a path from a log can be anything
                continue
        return None

    def names_only(self, entry_test: str, file: Path, test: str) -> bool:
        """Whether an entry's spelling fits this test of this file, and cannot mean a namesake in another file."""
        in_file = _names_in_file(test, file)
        spelt = parts(entry_test)
        if spelt[-len(in_file) :] != in_file:
            return False
        spelt_file = spelt[: -len(in_file)] or _parts_of(file)[-1:]  # `python test_a.py` prints no module
        if _parts_of(file) == _parts_of(self._root) + spelt_file:
            return True
        if not _ends_with(_parts_of(file), spelt_file):
            return False
        return sum(_ends_with(other, spelt_file) for other in self._python_files) <= 1

    @cached_property
    def _python_files(self) -> list[Parts]:
        return [_parts_of(file) for file in source_files(self._root, (".py",))]


def _names_in_file(test: str, file: Path) -> Parts:
    """The test's classes, and its name with its parameters."""
    names = parts(test)
    module = holder_parts(test.partition("::")[0])
    begins_with_its_module = not module or module[-1] == _parts_of(file)[-1]
    return names[len(module) :] if begins_with_its_module else names


def _parts_of(path: Path) -> Parts:
    return holder_parts(path.resolve().as_posix())


def _ends_with(whole: Parts, end: Parts) -> bool:
    return whole[-len(end) :] == end
