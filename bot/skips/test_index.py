"""The tests that a project's source names, to match the entries of skip lists against."""

import re
from fnmatch import fnmatchcase
from functools import cached_property

from bot.skips.idioms import gtest
from bot.skips.model import Idiom, Skip
from bot.skips.project import SkipProject

LISTED = (Idiom.BLOCK_LIST, Idiom.LIST, Idiom.DISABLED_JSON)
_DEFINED = re.compile(rb"^[ \t]*(?:class|(?:async )?def)[ \t]+(\w+)", re.MULTILINE)


class SourceTestIndex:
    def __init__(self, tree: SkipProject) -> None:
        self.tree = tree
        self._names: dict[str, frozenset[str]] = {}

    @cached_property
    def test_files(self) -> list[str]:
        sources = (file for file in self.tree.files if file.endswith((".py", *gtest.SUFFIXES)))
        return [file for file in sources if "test" in file.lower()]

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        """An entry's path may start in any folder."""
        endings: dict[str, list[str]] = {}
        for file in self.test_files:
            parts = file.split("/")
            for depth in range(len(parts)):
                endings.setdefault("/".join(parts[depth:]), []).append(file)
        return endings

    @cached_property
    def _all_names(self) -> frozenset[str]:
        return frozenset().union(*map(self.names, self.test_files))

    def files_of(self, entry: str) -> list[str]:
        """The files that begin with an entry's path, as PyTorch's runner matches them."""
        path = entry.partition("::")[0].replace("\\", "/").removeprefix("./")
        if path in self._by_ending:
            return self._by_ending[path]
        endings = self._by_ending.items()
        return sorted({file for ending, files in endings if _begins(ending, path) for file in files})

    def matches(self, skip: Skip) -> bool:
        entry = skip.tests[0].partition("[")[0]
        head, *names = entry.split("::")
        if skip.idiom is not Idiom.DISABLED_JSON and (files := self.files_of(head)):
            return any(all(_is_among(name, self.names(file)) for name in names) for file in files)
        if (skip.idiom is Idiom.BLOCK_LIST and "/" in head) or head.endswith(".py"):
            return False
        # `Class::test`, `module.Class.test`, `test (module.Class)`, `Prefix/Suite.Name/0`
        words = [word for word in re.split(r"::|[./ ()]+", entry) if word and not word.isdigit()]
        return all(_is_among(name, self._all_names) for name in (words[:1] if "(" in entry else words[-1:]))

    def names(self, file: str) -> frozenset[str]:
        if file not in self._names:
            data = (self.tree.root / file).read_bytes()
            if file.endswith(".py"):
                found = [name.decode(errors="replace") for name in _DEFINED.findall(data)]
            else:
                tests = gtest.TEST.finditer(data.decode(errors="replace"))
                found = [part for test in tests for part in gtest.name_of(test).split("::")]
            self._names[file] = frozenset(found)
        return self._names[file]


def _begins(path: str, entry: str) -> bool:
    return fnmatchcase(path, f"{entry}*") if "*" in entry else path.startswith(entry)


def _is_among(name: str, defined: frozenset[str]) -> bool:
    """Generated tests and classes add to the name in the source: `test_add_cuda_float16`, `TestOpsCUDA`."""
    if "*" in name:
        return any(fnmatchcase(one, name) for one in defined)
    ends = [found.start() for found in re.finditer(r"_|[A-Z]|$", name) if found.start() > len("test")]
    return name in defined or any(name[:end] in defined for end in ends)
