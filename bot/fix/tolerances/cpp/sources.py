"""From a logged C++ failure to the call that it is about."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bot.fix.tolerances.cpp.calls import CppCall, CppFile
from bot.sourcecode.cpp import SUFFIXES
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.walk import source_files
from collectors.errors import UserError
from collectors.records import Signature


@dataclass(frozen=True)
class CppAssertion:
    """A call, and the file that it is in."""

    path: str
    file: CppFile
    call: CppCall

    @property
    def location(self) -> str:
        return f"{self.path}:{self.call.line}"

    @property
    def operands(self) -> list[str]:
        """The two expressions that it compares, without their spaces."""
        return [_without_spaces(self.file.code(span)) for span in self.call.arguments[:2]]


class CppSources:
    """Finds the call that a failure is about, in a tree that may have changed since. `source` is its file, if known."""

    def __init__(self, folder: Path, source: str | None) -> None:
        self._folder = folder
        if source and not (folder / source).is_file():
            raise UserError(f"{source} is not a file: give the test's C++ file, relative to the current folder")
        files = [folder / source] if source else source_files(folder, SUFFIXES)
        self._paths = [str(PurePosixPath(os.path.relpath(file, folder))) for file in files]
        self._parsed: dict[str, CppFile] = {}
        self._by_case: dict[str, list[CppAssertion]] = {}

    def read(self, path: str) -> bytes:
        return (self._folder / path).read_bytes()

    def by_assertion(self, test: str, signatures: Sequence[Signature]) -> dict[CppAssertion, list[Signature]]:
        """Groups a test's failures. It raises CannotEdit for one that fits no call, or several."""
        grouped = defaultdict(list)
        for signature in signatures:
            is_validate = (signature.family or "").startswith("acl.")
            fitting = self._validates_in(test) if is_validate else self._nears_like(signature)
            if len(fitting) != 1:
                failure = f"{signature.file}:{signature.line}" if signature.file else test
                count = f"{len(fitting)} calls fit" if fitting else "no EXPECT_NEAR or validate() fits"
                raise CannotEdit(f"{count} the failure of {failure} (--source names the file)")
            grouped[fitting[0]].append(signature)
        return grouped

    def _assertions_in(self, paths: Iterable[str]) -> list[CppAssertion]:
        assertions = []
        for path in paths:
            if path not in self._parsed:
                self._parsed[path] = CppFile(self.read(path))
            file = self._parsed[path]
            assertions += [CppAssertion(path, file, call) for call in file.assertions]
        return assertions

    def _nears_like(self, signature: Signature) -> list[CppAssertion]:
        """The calls of EXPECT_NEAR that fit a failure: by the expressions that it printed, and then by its line."""
        in_file = self._assertions_in(self._paths_like(signature.file or ""))
        nears = [assertion for assertion in in_file if assertion.call.is_near]
        printed = [
            _without_spaces(str(signature.details.get(key, ""))) for key in ("actual_expression", "desired_expression")
        ]
        if same := [assertion for assertion in nears if assertion.operands == printed]:
            return _at_line(same, signature.line) or same  # the call may have moved
        if any(printed):
            return []  # the call has changed since
        return _at_line(nears, signature.line)

    def _paths_like(self, logged: str) -> list[str]:
        """The files whose paths end most like one in a log, which comes from another machine."""
        if len(self._paths) == 1:
            return self._paths
        logged_parts = PurePosixPath(logged.replace("\\", "/")).parts
        shared = {path: _shared_ending(PurePosixPath(path).parts, logged_parts) for path in self._paths}
        best = max(shared.values(), default=0)
        if not best:
            return []
        return [path for path, count in shared.items() if count == best]

    def _validates_in(self, test: str) -> list[CppAssertion]:
        """The calls of validate() in a test's case. Its failures name no file."""
        case = test.partition("@")[0].replace("::", "/")
        if case not in self._by_case:
            paths = [path for path in self._paths if self._mentions_all(path, case.split("/"))]
            self._by_case[case] = [
                assertion
                for assertion in self._assertions_in(paths)
                if not assertion.call.is_near and f"/{assertion.call.case}".endswith(f"/{case}")
            ]
        return self._by_case[case]

    def _mentions_all(self, path: str, words: Sequence[str]) -> bool:
        data = self.read(path)
        return all(word.encode() in data for word in words)


def _at_line(assertions: Sequence[CppAssertion], line: int | None) -> list[CppAssertion]:
    if not line:
        return []
    return [assertion for assertion in assertions if assertion.call.line <= line <= assertion.call.last_line]


def _shared_ending(first: Sequence[str], second: Sequence[str]) -> int:
    count = 0
    while count < min(len(first), len(second)) and first[-1 - count] == second[-1 - count]:
        count += 1
    return count


def _without_spaces(code: str) -> str:
    return "".join(code.split())
