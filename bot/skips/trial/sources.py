"""Records the code that a skip's trial ran, and tells later whether that has changed, which voids the evidence."""

import ast
import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from posixpath import basename

from bot.history.notes import SkipTrialNote, TriedFile, TriedSource
from bot.skips.keys import KEY_DIGITS, digest
from bot.skips.model import Idiom, Skip
from bot.skips.test_index import LIST_IDIOMS
from bot.skips.trial.code_of_tests import PythonTestCode, gtest_code, hash_of_named_tests
from bot.sourcecode import cpp
from bot.sourcecode.modules import UNREADABLE
from bot.sourcecode.python import parse
from bot.sourcecode.text import decode_source, require_parsable
from collectors.test_ids import file_of, has_path

FILES_KEPT_PARSED = 8
# The other entries of such a skip's table are no part of its tests. `Skip.context` covers its own.
_IN_A_TABLE = (Idiom.TABLE, Idiom.FLAG, Idiom.PARAM, Idiom.DECORATE_INFO)


class SourceOfTests:
    """A project's files, each as it was when first read."""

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

    def record(self, skip: Skip, tests: Sequence[str], files: Iterable[str]) -> TriedSource:
        """Describes the code of a skip's `tests`, which are in its own file or in `files`."""
        tried_files = {}
        for file in sorted({skip.file, *files}):
            if self.read(file) is not None:
                code = self._digest_of_tests(skip, tests, file)
                tried_files[file] = TriedFile(whole=self._digest_of_bytes(file), tests=code)
        return TriedSource(context=skip.context, files=tried_files)

    def have_changed(self, skip: Skip, note: SkipTrialNote) -> bool:
        """Whether a trial ran other code than there is now. One that does not say what it ran may have."""
        source = note.get("source")
        if source is None:
            return not self._has_same_named_tests(skip, note.get("code"))
        if source["context"] != skip.context:
            return True
        for file, tried in source["files"].items():
            if self._digest_of_bytes(file) == tried["whole"]:
                continue  # which spares parsing it
            if self._digest_of_tests(skip, note["tests"], file) != tried["tests"]:
                return True
        return False

    def _has_same_named_tests(self, skip: Skip, code: str | None) -> bool:
        names_no_definition = code == hash_of_named_tests(skip, None)
        python = self._python(skip.file)
        return python is not None and not names_no_definition and code == hash_of_named_tests(skip, python.tree)

    def _hash_bytes(self, file: str) -> str:
        return hashlib.sha256(self.read(file) or b"").hexdigest()[:KEY_DIGITS]

    def _parse(self, file: str) -> PythonTestCode | None:
        try:
            return PythonTestCode(parse(decode_source(self.read(file) or b"", file).text))
        except UNREADABLE:
            return None

    def _digest_of_tests(self, skip: Skip, tests: Sequence[str], file: str) -> str:
        ran_here = [test for test in tests if not has_path(test) or basename(file_of(test)) == basename(file)]
        texts = []
        try:
            if file.endswith(".py"):
                texts = self._python_code(skip, ran_here, file)
            elif file.endswith(cpp.SUFFIXES):
                texts = gtest_code(decode_source(self.read(file) or b"", file), ran_here if skip.tests else ())
        except UNREADABLE:
            return self._digest_of_bytes(file)
        return digest(*texts)[:KEY_DIGITS]

    def _python_code(self, skip: Skip, ran_here: list[str], file: str) -> list[str]:
        python = self._python(file)
        if python is None:
            return [self._digest_of_bytes(file)]
        if _holds_whole_file(skip, file):
            return [ast.unparse(python.tree)]
        nodes = []
        if file == skip.file and skip.idiom not in LIST_IDIOMS:
            for test in (*skip.tests, *dict(skip.held.cases)):
                nodes += python.of_test(test)
        are_all_found = True
        for test in dict.fromkeys(test.partition("[")[0] for test in ran_here):
            found = python.of_test(test)
            are_all_found = are_all_found and bool(found)
            nodes += found
        if not are_all_found or skip.idiom is Idiom.TABLE:
            nodes += python.helpers()
        return python.text_of(nodes, with_variables=skip.idiom not in _IN_A_TABLE)


def _holds_whole_file(skip: Skip, file: str) -> bool:
    if skip.idiom in LIST_IDIOMS:
        return file != skip.file and "::" not in skip.tests[0]
    return not skip.tests and skip.idiom not in _IN_A_TABLE
