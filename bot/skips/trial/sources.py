"""Records the code that a skip's trial ran, and tells later whether that has changed, which voids the evidence."""

import hashlib
import shlex
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath

from bot.history.notes import TriedFile, TriedSource
from bot.skips.keys import KEY_DIGITS, digest
from bot.skips.model import Skip
from bot.skips.test_index import LIST_IDIOMS
from bot.skips.trial.code_of_tests import PythonTestCode, gtest_code
from bot.sourcecode import cpp
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.modules import UNREADABLE, Module
from bot.sourcecode.text import SourceFile, decode_source, require_parsable
from collectors.errors import UserError

FILES_KEPT_PARSED = 16


class SourceOfTests:
    """A project's files, each as it was when first read. A file's digests cover the conftest.py files above it too."""

    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self.read = cache(read)
        self._digest_of_bytes = cache(self._hash_bytes)
        self._python = lru_cache(maxsize=FILES_KEPT_PARSED)(self._parse)

    @classmethod
    def under(cls, root: Path) -> "SourceOfTests":
        def read(file: str) -> bytes | None:
            try:
                if not (root / file).is_file():
                    return None
                require_parsable(root / file)
                return (root / file).read_bytes()
            except UNREADABLE:
                return None

        return cls(read)

    def with_conftests(self, file: str) -> list[str]:
        """Reads a file and the conftest.py files above it, and names those that exist."""
        files = [file]
        if file.endswith(".py"):
            files += [str(folder / "conftest.py") for folder in PurePosixPath(file).parents]
        return [path for path in dict.fromkeys(files) if self.read(path) is not None]

    def record(self, skip: Skip, files: Iterable[str]) -> TriedSource:
        """Describes the code of a skip's tests, which are in its own file or in `files`."""
        tried_files = {}
        for file in sorted({skip.file, *files}):
            if self.read(file) is not None:
                tried_files[file] = TriedFile(whole=self._digest_of_whole(file), tests=self.digest_of_code(skip, file))
        return TriedSource(context=skip.context, files=tried_files)

    def have_changed(self, skip: Skip, source: TriedSource | None) -> bool:
        """Whether a trial ran other code than there is now. One that does not say what it ran may have."""
        if source is None or source["context"] != skip.context:
            return True
        for file, tried in source["files"].items():
            if self._digest_of_whole(file) == tried["whole"]:
                continue  # which spares parsing it
            if self.digest_of_code(skip, file) != tried["tests"]:
                return True
        return False

    def require_as_tried(self, skip: Skip, tried_code: Iterable[str]) -> None:
        """Refuses unless each `FILE@DIGEST` of a command still fits its file."""
        for code in tried_code:
            file, _, tried = code.rpartition("@")
            if not file:
                raise UserError(f"--tried takes FILE@DIGEST, as `skips list` gives it, and not {code!r}")
            if self.digest_of_code(skip, file) != tried:
                trial = shlex.join(["flakewarden", "skips", "trial", skip.pinned_key, "--platform", skip.platform])
                raise CannotEdit(
                    f"the trial of the skip at {skip.place} is void, as {file} or a conftest.py has changed since. "
                    f"Nothing was changed: try it again with `{trial}`"
                )

    def digest_of_code(self, skip: Skip, file: str) -> str:
        """Sums up what a skip's trial rests on in one file. It needs no history, so a command can carry it."""
        texts = []
        for path in self.with_conftests(file):
            try:
                texts += [path, *self._code(skip, path)]
            except UNREADABLE:
                texts += [path, self._digest_of_bytes(path)]
        return digest(*texts)[:KEY_DIGITS]

    def _code(self, skip: Skip, file: str) -> list[str]:
        is_list = skip.idiom in LIST_IDIOMS
        # A skip names the tests of its own file, and a list's entry those of another.
        names_tests_here = file != skip.file if is_list else file == skip.file
        tests = [*skip.tests, *dict(skip.held.cases)] if names_tests_here else []
        if file.endswith(".py"):
            return self._python(file).under_trial(skip, tests)
        if file.endswith(cpp.SUFFIXES):
            return gtest_code(self._source(file), tests)
        return []  # a list, of which only the skip's own entry matters

    def _digest_of_whole(self, file: str) -> str:
        texts = [f"{path} {self._digest_of_bytes(path)}" for path in self.with_conftests(file)]
        return digest(*texts)[:KEY_DIGITS]

    def _hash_bytes(self, file: str) -> str:
        return hashlib.sha256(self.read(file) or b"").hexdigest()

    def _source(self, file: str) -> SourceFile:
        return decode_source(self.read(file) or b"", file)

    def _parse(self, file: str) -> PythonTestCode:
        return PythonTestCode(Module(file, self._source(file)))
