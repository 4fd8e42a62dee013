"""The repository's files, as the policy asks for them. They come from GitHub, so the bot needs no checkout.

A checkout is used only to find people's old skips, and to see what the files that are edited import.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path

from bot.cycle.locating import id_within, possible_files
from bot.cycle.touching import touches
from bot.policy.forge import Comparison
from bot.policy.ledger import OpenFlake
from bot.policy.situation import Files
from bot.quarantine.entries import QuarantineEntry, parse_list
from bot.settings.load import Settings
from bot.skips.model import EVERYWHERE, Skip
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.text import encode_files
from collectors.errors import UserError
from collectors.test_ids import same_test, without_parameters

MAX_PATH = 1000  # characters
MAX_FILE_NAME = 200

Reader = Callable[[str, str], bytes | None]  # takes a path and a commit


def read_in(root: Path, path: str) -> bytes | None:
    return (root / path).read_bytes() if (root / path).is_file() else None


class RepositoryFiles:
    """The `Repository` of a cycle. It imports the editors late: they are slow to load, and most cycles need none."""

    def __init__(self, base: str, read: Reader, checkout: Path | None, settings: Settings) -> None:
        self.base = base
        self._checkout = checkout
        self._settings = settings
        self._read = cache(read)
        self._skips_in = cache(self._read_skips_in)
        self._old_skips = cache(self._find_old_skips)
        self._located: dict[str, str] = {}

    def read(self, path: str, commit: str | None = None) -> bytes | None:
        if not _is_within_a_repository(path):
            return None  # paths come from logs too
        return self._read(path, commit or self.base)

    def entries(self) -> list[QuarantineEntry]:
        return self._entries

    def locate(self, test: str, hint: str | None = None) -> str | None:
        if test in self._located:
            return self._located[test]
        for path in possible_files(test, hint):
            if self.read(path) is not None:
                self._located[test] = path
                return path
        return None

    def skips(self) -> Sequence[Skip]:
        return self._all_skips if self._checkout else ()

    def old_skips(self, platform: str) -> list[Skip]:
        return self._old_skips(platform) if self._checkout else []

    def still_has(self, skip: Skip) -> bool:
        if self._checkout_is_current([skip.file]):
            return True
        return any(other.key == skip.key for other in self._skips_in(skip.file))

    def skip_of(self, test: str, platform: str, file: str | None) -> Skip | None:
        path = file or self.locate(test)
        if not path:
            return None
        family = self._family_of(platform)
        for skip in self._skips_in(path):
            if skip.platform in (family, EVERYWHERE) and _names(skip, test):
                return skip
        return None

    def with_skips(self, targets: Sequence[tuple[str, str | None]], reason: str) -> Files:
        from bot.skips.edit.addition import add_skip

        files: Files = {}
        for test, platform in targets:
            path = self.locate(test)
            if path is None:
                raise CannotEdit(f"the file of {test} was not found in the repository. Skip it by hand.")
            with self._workspace([path], files) as root:
                edits = add_skip(root, id_within(path, test), platform or EVERYWHERE, reason, self._settings)
                files |= self._checked(root, edits, files)
        return files

    def without_skips(self, skips: Sequence[Skip]) -> Files:
        from bot.skips.edit.removal import remove_skips

        with self._workspace(sorted({skip.file for skip in skips}), {}) as root:
            return self._checked(root, remove_skips(root, skips, self._settings), {})

    def patch_diff(self, changes: Sequence[object], commit: str) -> str:
        from bot.fix.changes import apply_changes, diff_of, parse_changes

        def read(path: str) -> bytes:
            data = self.read(path, commit)
            if data is None:
                raise KeyError(path)
            return data

        try:
            texts = apply_changes(read, parse_changes(changes), self._settings)
        except OverflowError as error:  # the result would be read again, and stop every later cycle too
            raise CannotEdit("its numbers are too large") from error
        diff = diff_of(read, texts)
        return diff.encode(errors="replace").decode()  # the ledger is UTF-8

    def touches(self, flake: OpenFlake, comparison: Comparison, head: str) -> bool:
        return touches(
            flake, comparison.paths, partial(self.read, commit=comparison.base), partial(self.read, commit=head)
        )

    @cached_property
    def _entries(self) -> list[QuarantineEntry]:
        name = self._settings.quarantine_file
        try:
            return parse_list((self.read(name) or b"").decode(), name)
        except UnicodeDecodeError as error:
            raise UserError(f"{name} is not UTF-8: save it in that encoding") from error

    @cached_property
    def _all_skips(self) -> Sequence[Skip]:
        from bot.skips.listing import find_skips

        assert self._checkout
        return find_skips(self._checkout, self._settings).skips

    def _find_old_skips(self, platform: str) -> list[Skip]:
        from bot.skips.ages import with_ages

        assert self._checkout
        family = self._family_of(platform)
        skips = [skip for skip in self._all_skips if skip.worth_a_trial and skip.platform == family]
        return with_ages(self._checkout, skips)

    def _read_skips_in(self, path: str) -> tuple[Skip, ...]:
        """Gives the skips of one file, as it is at the tip."""
        from bot.skips.listing import find_skips

        if self.read(path) is None:
            return ()
        with self._workspace([path], {}) as root:
            return find_skips(root, self._settings, paths=[path]).skips

    def _family_of(self, platform: str) -> str:
        """Gives the name that skips have for a CI platform."""
        from bot.skips.vocabulary import Vocabulary

        return Vocabulary(self._settings).family(platform)

    def _checked(self, root: Path, edits: dict[str, str], earlier: Files) -> Files:
        """Encodes edits, unless one was made from an outdated file: that would undo other people's work."""
        for path in edits:
            expected = earlier.get(path, self.read(path))
            if read_in(root, path) != expected:
                raise CannotEdit(f"{path} differs from the default branch's. Update the checkout.")
        return encode_files(root, edits)

    def _checkout_is_current(self, paths: Sequence[str]) -> bool:
        if self._checkout is None:
            return False
        return all(read_in(self._checkout, path) == self.read(path) for path in paths)

    @contextmanager
    def _workspace(self, paths: Sequence[str], edited: Files) -> Iterator[Path]:
        """Gives a folder that has these files as they are at the tip, or as they were `edited`."""
        if self._checkout and self._checkout_is_current(paths) and edited.keys().isdisjoint(paths):
            yield self._checkout  # which can also show what the files import
            return
        with tempfile.TemporaryDirectory(prefix="flakewarden-") as folder:
            for path in paths:
                data = edited.get(path, self.read(path))
                if data is not None:
                    Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                    Path(folder, path).write_bytes(data)
            yield Path(folder)


def _is_within_a_repository(path: str) -> bool:
    if len(path) > MAX_PATH or not path.isprintable():
        return False
    if "\\" in path or ":" in path:  # on Windows, either can lead out of it
        return False
    return all(step not in ("", "..", ".git") and len(step) <= MAX_FILE_NAME for step in path.split("/"))


def _names(skip: Skip, test: str) -> bool:
    """Whether a skip names a test, or the function that it is a case of."""
    for skipped in skip.tests:
        name = skipped.rpartition(".py::")[2]
        if same_test(name, test) or same_test(name, without_parameters(test)):
            return True
    return False
