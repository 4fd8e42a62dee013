"""From a logged C++ failure to the call that it is about."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from bot.sourcecode.walk import source_files
from bot.tolerances.cpp import calls as cpp
from bot.tolerances.cpp.calls import CppCall, CppFile
from bot.tolerances.model import CannotEdit
from collectors.errors import UserError
from collectors.records import Signature


class CppSources:
    """Finds the call that a failure is about, in a tree that may have moved on since."""

    def __init__(self, folder: Path, source: str | None) -> None:
        self._folder = folder
        if source and not (folder / source).is_file():
            raise UserError(f"{source} is not a file: give the test's C++ file, relative to the current folder")
        paths = [folder / source] if source else source_files(folder, cpp.SUFFIXES)
        self._names = [PurePosixPath(os.path.relpath(path, folder)) for path in paths]
        self._parsed: dict[str, CppFile] = {}
        self._cases: dict[str, list[tuple[str, CppCall]]] = {}

    def read(self, name: str) -> bytes:
        return (self._folder / name).read_bytes()

    def file(self, name: str) -> CppFile:
        if name not in self._parsed:
            self._parsed[name] = CppFile(self.read(name))
        return self._parsed[name]

    def by_call(self, test: str, signatures: Sequence[Signature]) -> dict[tuple[str, CppCall], list[Signature]]:
        grouped = defaultdict(list)
        for signature in signatures:
            found = self._validates(test) if (signature.family or "").startswith("acl.") else self._nears(signature)
            if len(found) != 1:
                place = f"{signature.file}:{signature.line}" if signature.file else test
                count = f"{len(found)} calls fit" if found else "no EXPECT_NEAR or validate() fits"
                raise CannotEdit(f"{count} the failure of {place} (--source names the file)")
            grouped[found[0]].append(signature)
        return grouped

    def _nears(self, signature: Signature) -> list[tuple[str, CppCall]]:
        logged = PurePosixPath((signature.file or "").replace("\\", "/")).parts

        def shared(name: PurePosixPath) -> int:
            return max(size for size in range(len(name.parts) + 1) if name.parts[::-1][:size] == logged[::-1][:size])

        best = max(map(shared, self._names), default=0)
        names = [str(name) for name in self._names if shared(name) == best and (best or len(self._names) == 1)]
        calls = [(name, call) for name in names for call in self.file(name).assertions if call.name.text in cpp.NEAR]
        printed = [_squeezed(str(signature.details.get(f"{side}_expression", ""))) for side in ("actual", "desired")]
        same = [
            (name, call)
            for name, call in calls
            if [_squeezed(self.file(name).code(span)) for span in call.arguments[:2]] == printed
        ]
        there = [
            (name, call) for name, call in same or calls if call.name.line <= (signature.line or 0) <= call.close.line
        ]
        return there or same if same or not any(printed) else []

    def _validates(self, test: str) -> list[tuple[str, CppCall]]:
        case = test.partition("@")[0].replace("::", "/")
        if case not in self._cases:
            words = [word.encode() for word in case.split("/")]
            names = [name for name in map(str, self._names) if all(map(self.read(name).__contains__, words))]
            calls = ((name, call) for name in names for call in self.file(name).assertions)
            self._cases[case] = [
                (name, call)
                for name, call in calls
                if call.name.text == cpp.VALIDATE and f"/{call.case}".endswith(f"/{case}")
            ]
        return self._cases[case]


def _squeezed(code: str) -> str:
    return "".join(code.split())
