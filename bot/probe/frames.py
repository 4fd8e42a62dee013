"""Telling the project's own code from its libraries' and from ours, in stacks and tracebacks."""

from __future__ import annotations

import itertools
import os
import re
import sys
import traceback
from types import CodeType, FrameType
from typing import Any

_OURS = os.path.dirname(os.path.abspath(__file__)) + os.sep
_LIBRARY = re.compile(r"(?:^|/)(?:(?:site|dist)-packages|lib/python3[.\d]*t?)/")
_RUNNER = re.compile(r"/(?:_pytest|pluggy)/|/unittest/(?:case|suite)\.py$|^<frozen importlib|/importlib/__init__\.py$")
_LONGEST_FAILURE = 20_000


def caller() -> FrameType:
    """The nearest frame that is neither ours nor `random`'s."""
    frame = sys._getframe(1)
    while frame.f_back and (frame.f_code.co_filename.startswith(_OURS) or frame.f_globals.get("__name__") == "random"):
        frame = frame.f_back
    return frame


class Places:
    def __init__(self, root: str) -> None:
        self._root = os.path.join(os.path.realpath(root), "")
        self._folder = os.getcwd()  # tests may change it
        self._own: dict[str, str | None] = {}
        self._frames: dict[tuple[int, int], tuple[CodeType, tuple[Any, ...]]] = {}

    def relative(self, path: str) -> str:
        return os.path.relpath(os.path.join(self._folder, path), self._folder)

    def adopt(self, path: str) -> None:
        """A file of tests is the project's wherever it lies, even in site-packages."""
        self._own[path] = self.own(path) or self.relative(path)

    def own(self, path: str) -> str | None:
        """A file's relative path if it is the project's, else None."""
        if path not in self._own:
            real = os.path.realpath(os.path.join(self._folder, path))
            inside = real.startswith(self._root) and not _LIBRARY.search(real[len(self._root) :])
            self._own[path] = self.relative(real) if inside and not path.startswith(("<", _OURS)) else None
        return self._own[path]

    def stack(self, test_function: str) -> list[FrameType]:
        """The project's frames that led here, from the test down. Empty while pytest explains a failure."""
        frames: list[FrameType] = []
        frame: FrameType | None = sys._getframe(1)
        while frame:
            if self.own(frame.f_code.co_filename):
                frames.append(frame)
            elif not frames and frame.f_code.co_name == "_call_reprcompare":
                return []
            frame = frame.f_back
        frames.reverse()
        names = [frame.f_code.co_name for frame in frames]
        return frames[names.index(test_function) :] if test_function in names else frames

    def describe(self, frame: FrameType) -> tuple[Any, ...]:
        """File, line, function, end line, column and end column."""
        code = frame.f_code
        key = (id(code), frame.f_lasti)
        if key not in self._frames:
            span: tuple[int | None, ...] = (None, None, None)
            if sys.version_info >= (3, 11):
                span = next(itertools.islice(code.co_positions(), frame.f_lasti // 2, None))[1:]
            # The code is kept, so that its id is never reused.
            self._frames[key] = code, (self.own(code.co_filename), frame.f_lineno, code.co_name, *span)
        return self._frames[key][1]

    def format(self, error: BaseException) -> str:
        """Python's traceback, without the runner's frames or ours."""
        summary = traceback.TracebackException(type(error), error, error.__traceback__)
        waiting = [summary]
        while waiting:
            each = waiting.pop()
            each.stack = traceback.StackSummary.from_list(
                [
                    (self.own(frame.filename) or frame.filename, frame.lineno or 0, frame.name, frame.line)
                    for frame in each.stack
                    if not frame.filename.startswith(_OURS) and not _RUNNER.search(frame.filename)
                ]
            )
            waiting += filter(None, (each.__cause__, each.__context__, *(getattr(each, "exceptions", None) or ())))
        text = "".join(summary.format())
        half = _LONGEST_FAILURE // 2
        return text if len(text) <= _LONGEST_FAILURE else text[:half] + "\n...\n" + text[-half:]
