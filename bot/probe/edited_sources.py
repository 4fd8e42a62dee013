"""Imports edited and instrumented source in place of the file on disk, under that file's real path.

So a trial of an edit changes nothing in the project. A process that a test starts does not see the edit.
"""

from __future__ import annotations

import ast
import importlib.util
import linecache
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType
from typing import Any, Callable, Collection

from .frames import ProjectCode
from .measuring.instrument import instrument, may_compare
from .protocol import Instructions

# An observer may add its own change to each file of test code. It is given the tree and the file's relative path.
TEST_CODE_REWRITES: list[Callable[[ast.Module, str], None]] = []


class EditedSources:
    """Compiles the files that must not be run as they are on disk."""

    def __init__(self, project: ProjectCode, instructions: Instructions, on_edit_loaded: Callable[[str], None]) -> None:
        self._project = project
        self._edits = instructions["edits"]
        self._edited_names = {os.path.basename(path) for path in self._edits}
        self._measuring = instructions["probe"]
        self._on_edit_loaded = on_edit_loaded
        self._hook_loader()
        if absent := {path for path in self._edits if not os.path.exists(path)}:
            sys.meta_path.insert(0, _AbsentModuleFinder(absent))

    def _hook_loader(self) -> None:
        # The hook is on the class, because editable installs and `spec_from_file_location` get past any finder.
        original = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            source = self.source_for(loader.path)
            if source is None:
                return original(loader, fullname)
            return self.compile(loader.path, source)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def source_for(self, path: str) -> bytes | None:
        """Returns the text to compile in place of the file and its cached bytecode, or None to import it as usual."""
        # Every import comes here, so the cheap look at a name goes before each look at the disk.
        if os.path.basename(path) in self._edited_names and os.path.realpath(path) in self._edits:
            return self._load_edit(path)
        if TEST_CODE_REWRITES and self._project.may_be_test_code(path):
            return _read(path)
        if self._measuring and self._project.may_be_test_code(path):
            source = _read(path)
            if may_compare(source):
                return source
        return None

    def _load_edit(self, path: str) -> bytes:
        real_path = os.path.realpath(path)
        source = _read(self._edits[real_path])
        lines = [line + "\n" for line in importlib.util.decode_source(source).split("\n")]
        # Tracebacks must quote the edited text. With no modification time, the entry is never refreshed from the disk.
        linecache.cache[path] = (len(source), None, lines, path)
        self._on_edit_loaded(real_path)
        return source

    def compile(self, path: str, source: bytes, rewrite: Callable[[ast.Module], None] | None = None) -> CodeType:
        """Compiles what `source_for` gave. `rewrite` is the runner's own change to the tree."""
        tree = ast.parse(source, path)
        if TEST_CODE_REWRITES and self._project.may_be_test_code(path):
            for rewrite_test_code in TEST_CODE_REWRITES:
                rewrite_test_code(tree, self._project.own_path(path) or path)
        if self._measuring:
            instrument(tree, rewrite)
        elif rewrite:
            rewrite(tree)
        return compile(tree, path, "exec", dont_inherit=True)


class _AbsentModuleFinder:
    """Finds the modules that an edit brings back, and that have no file on the disk."""

    def __init__(self, paths: Collection[str]) -> None:
        self._paths = paths
        self._names = {part for path in paths for part in os.path.splitext(path)[0].split(os.sep)[-2:]}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        last_name = name.rpartition(".")[2]
        if last_name not in self._names:
            return None
        for folder in path or sys.path:
            stem = os.path.join(os.path.realpath(folder), last_name)
            for file in (os.path.join(stem, "__init__.py"), stem + ".py"):
                if file in self._paths:
                    return importlib.util.spec_from_file_location(name, file)
        return None


def _read(path: str) -> bytes:
    with open(path, "rb") as stream:
        return stream.read()
