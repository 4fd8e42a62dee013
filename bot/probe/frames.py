"""Tells the project's own code from its libraries' and from the probe's, in stacks and tracebacks."""

from __future__ import annotations

import itertools
import os
import re
import sys
import traceback
from types import CodeType, FrameType

from .protocol import Frame

_PROBE_FOLDER = os.path.dirname(os.path.abspath(__file__)) + os.sep
_LIBRARY = re.compile(r"(?:^|/)(?:(?:site|dist)-packages|lib/python3[.\d]*t?)/")
_RUNNER = re.compile(r"/(?:_pytest|pluggy)/|/unittest/(?:case|suite)\.py$|^<frozen importlib|/importlib/__init__\.py$")
_TEST_CODE = re.compile(r"(?:^|[/_])(?:conf|unit)?test", re.IGNORECASE)
_MAX_FAILURE_LENGTH = 20_000


def is_test_code(file: str) -> bool:
    """Says whether a path is that of tests, their fixtures or their helpers. `stats/_hypotests.py` is none."""
    return _TEST_CODE.search(file) is not None


def caller() -> FrameType:
    """Returns the nearest frame that is neither the probe's nor in the module `random`."""
    frame = sys._getframe(1)
    while frame.f_back:
        in_probe = frame.f_code.co_filename.startswith(_PROBE_FOLDER)
        if not in_probe and frame.f_globals.get("__name__") != "random":
            break
        frame = frame.f_back
    return frame


class ProjectCode:
    """Knows which files are the project's. Every assertion asks about its whole stack, so the answers are cached."""

    def __init__(self, root: str) -> None:
        self._root = os.path.join(os.path.realpath(root), "")
        self._folder = os.getcwd()  # tests may change it
        self._own_paths: dict[str, str | None] = {}
        self._described: dict[tuple[int, int], tuple[CodeType, Frame]] = {}

    def relative(self, path: str) -> str:
        """Returns the path from the folder that the trial runs in."""
        return os.path.relpath(os.path.join(self._folder, path), self._folder)

    def adopt(self, path: str) -> None:
        """Counts a file of tests as the project's wherever it lies, even in site-packages."""
        self._own_paths[path] = self.own_path(path) or self.relative(path)

    def own_path(self, path: str) -> str | None:
        """Returns a file's relative path if it is the project's, and else None."""
        if path not in self._own_paths:
            self._own_paths[path] = self._find_own_path(path)
        return self._own_paths[path]

    def _find_own_path(self, path: str) -> str | None:
        if path.startswith(("<", _PROBE_FOLDER)):
            return None
        real = os.path.realpath(os.path.join(self._folder, path))
        if not real.startswith(self._root):
            return None
        if _LIBRARY.search(real[len(self._root) :]):  # a virtual environment inside the project
            return None
        return self.relative(real)

    def may_be_test_code(self, path: str) -> bool:
        """Says whether it is one of the project's files, with "test" anywhere in its path from the project's root."""
        if "test" not in path.lower():
            return False
        own_path = self.own_path(path)
        if own_path is None:
            return False
        return "test" in os.path.relpath(os.path.join(self._folder, own_path), self._root).lower()

    def is_loading_an_inner_module(self) -> bool:
        """Says whether the code under test is importing a part of itself, and not a module that the tests asked for."""
        codes = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
        loading = (code.co_filename for code in codes if code.co_name == "<module>")
        module_and_importer = list(itertools.islice(loading, 2))
        if len(module_and_importer) < 2:
            return False
        return all(self.own_path(path) and not self.may_be_test_code(path) for path in module_and_importer)

    def stack(self, test_function: str) -> list[FrameType]:
        """Returns the project's frames that led here, from the test's down."""
        frames: list[FrameType] = []
        frame: FrameType | None = sys._getframe(1)
        while frame:
            if self.own_path(frame.f_code.co_filename):
                frames.append(frame)
            elif not frames and frame.f_code.co_name == "_call_reprcompare":
                return []  # pytest is comparing again, to explain a failure
            frame = frame.f_back
        frames.reverse()
        names = [frame.f_code.co_name for frame in frames]
        if test_function in names:
            return frames[names.index(test_function) :]
        return frames

    def describe(self, frame: FrameType) -> Frame:
        """Says where one of the project's frames has got to."""
        code = frame.f_code
        key = (id(code), frame.f_lasti)
        if key not in self._described:
            file = self.own_path(code.co_filename) or code.co_filename
            # The code is kept, so that its id is never reused.
            self._described[key] = code, (file, frame.f_lineno, code.co_name, *_end_line_and_columns(frame))
        return self._described[key][1]

    def format_error(self, error: BaseException) -> str:
        """Returns Python's traceback, without the runner's frames or the probe's."""
        whole = traceback.TracebackException(type(error), error, error.__traceback__)
        waiting = [whole]
        while waiting:
            exception = waiting.pop()
            exception.stack = self._without_runner(exception.stack)
            grouped = getattr(exception, "exceptions", None) or ()
            for linked in (exception.__cause__, exception.__context__, *grouped):
                if linked:
                    waiting.append(linked)
        text = "".join(whole.format())
        if len(text) <= _MAX_FAILURE_LENGTH:
            return text
        half = _MAX_FAILURE_LENGTH // 2
        return text[:half] + "\n...\n" + text[-half:]

    def _without_runner(self, stack: traceback.StackSummary) -> traceback.StackSummary:
        kept = []
        for frame in stack:
            if frame.filename.startswith(_PROBE_FOLDER) or _RUNNER.search(frame.filename):
                continue
            file = self.own_path(frame.filename) or frame.filename
            kept.append((file, frame.lineno or 0, frame.name, frame.line))
        return traceback.StackSummary.from_list(kept)


def _end_line_and_columns(frame: FrameType) -> tuple[int | None, int | None, int | None]:
    if sys.version_info < (3, 11):
        return None, None, None
    instruction = frame.f_lasti // 2  # each takes two bytes
    position = next(itertools.islice(frame.f_code.co_positions(), instruction, None))
    return position[1:]
