"""The names of the tests in a project's source, to match the entries of skip lists against."""

import re
from fnmatch import fnmatchcase
from functools import cached_property

from bot.skips.idioms import gtest
from bot.skips.model import HeldTests, Idiom, Skip
from bot.skips.project import SkipProject
from bot.sourcecode import cpp
from collectors.test_ids import file_of, without_parameters

LIST_IDIOMS = (Idiom.BLOCK_LIST, Idiom.LIST, Idiom.DISABLED_JSON)
_PYTHON_DEFINITION = re.compile(rb"^[ \t]*(?:class|(?:async )?def)[ \t]+(\w+)", re.MULTILINE)


class SourceTestIndex:
    """Reads each file only when it is asked about, and by pattern, as parsing every test file would be slow."""

    def __init__(self, project: SkipProject) -> None:
        self.project = project
        self._names: dict[str, frozenset[str]] = {}

    def files_of(self, entry: str) -> list[str]:
        """Lists the files that begin with an entry's path, as PyTorch's runner matches them."""
        path = file_of(entry).replace("\\", "/").removeprefix("./")
        if path in self._files_by_ending:
            return self._files_by_ending[path]
        matching = set()
        for ending, files in self._files_by_ending.items():
            if _begins_with(ending, path):
                matching.update(files)
        return sorted(matching)

    def matches(self, skip: Skip) -> bool:
        """Whether the entry of a list names some test that the source has."""
        entry = without_parameters(skip.tests[0])
        path, *names = entry.split("::")
        if skip.idiom is not Idiom.DISABLED_JSON:  # which never names a file
            files = self.files_of(path)
            if files:
                return any(self._has_names(file, names) for file in files)
        is_path = path.endswith(".py") or (skip.idiom is Idiom.BLOCK_LIST and "/" in path)
        if is_path:
            return False
        return self._matches_by_name(entry)

    def held_by(self, skip: Skip) -> HeldTests:
        """Counts the tests of an entry that matches. Only one that names a case is sure to hold no more."""
        entry = skip.tests[0]
        files = self.files_of(entry) if "::" not in entry and skip.idiom is not Idiom.DISABLED_JSON else []
        tests = [
            f"{file}::{name}" for file in files for name in sorted(self._names_in(file)) if name.startswith("test")
        ]
        if tests:
            return HeldTests(cases=tuple((test, 1) for test in tests))
        return HeldTests(cases=((entry, 1),), is_exact=entry.endswith("]") and "*" not in entry)

    def files_defining(self, name: str) -> list[str]:
        return [file for file in self._test_files if name in self._names_in(file)]

    def _has_names(self, file: str, names: list[str]) -> bool:
        return all(_is_among(name, self._names_in(file)) for name in names)

    def _matches_by_name(self, entry: str) -> bool:
        """Looks in all files for `Class::test`, `a.Class.test`, `test (a.Class)` or `Prefix/Suite.Name/0`."""
        words = [word for word in re.split(r"::|[./ ()]+", entry) if word and not word.isdigit()]
        if not words:
            return True
        name = words[0] if "(" in entry else words[-1]
        return _is_among(name, self._all_names)

    @cached_property
    def _test_files(self) -> list[str]:
        """Every source file with "test" in its path. A list may name a file that no runner would find by itself."""
        suffixes = (".py", *cpp.SUFFIXES)
        return [file for file in self.project.files if file.endswith(suffixes) and "test" in file.lower()]

    @cached_property
    def _files_by_ending(self) -> dict[str, list[str]]:
        """The test files under each ending of their paths, since an entry's path may start in any folder."""
        files: dict[str, list[str]] = {}
        for file in self._test_files:
            names = file.split("/")
            for depth in range(len(names)):
                files.setdefault("/".join(names[depth:]), []).append(file)
        return files

    @cached_property
    def _all_names(self) -> frozenset[str]:
        return frozenset(name for file in self._test_files for name in self._names_in(file))

    def _names_in(self, file: str) -> frozenset[str]:
        if file not in self._names:
            self._names[file] = frozenset(self._read_names(file))
        return self._names[file]

    def _read_names(self, file: str) -> list[str]:
        data = (self.project.root / file).read_bytes()
        if file.endswith(".py"):
            return [name.decode(errors="replace") for name in _PYTHON_DEFINITION.findall(data)]
        names: list[str] = []
        for test in gtest.TEST.finditer(data.decode(errors="replace")):
            names += gtest.suite_and_name(test)
        return names


def _begins_with(path: str, start: str) -> bool:
    if "*" in start:
        return fnmatchcase(path, f"{start}*")
    return path.startswith(start)


def _is_among(name: str, defined: frozenset[str]) -> bool:
    if "*" in name:
        return any(fnmatchcase(candidate, name) for candidate in defined)
    if name in defined:
        return True
    # Generated tests and classes add to the name in the source: `test_add_cuda_float16`, `TestOpsCUDA`.
    for boundary in re.finditer(r"_|[A-Z]", name):
        if boundary.start() > len("test") and name[: boundary.start()] in defined:
            return True
    return False
