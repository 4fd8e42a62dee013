"""Compiled code that the processes of a trial share, since they may write no bytecode in the project."""

from __future__ import annotations

import hashlib
import marshal
import os
import threading
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, Callable


class SharedCode:
    """A folder of code objects, each named by a hash of its source."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._open = open  # a test may replace the built-in one, and then import something

    def get(self, kind: str, path: str, source: bytes, compile_source: Callable[[], CodeType]) -> CodeType:
        """Returns the stored code, or compiles and stores it. `kind` tells apart the ways of compiling one source."""
        key = b"\0".join([kind.encode(), os.fsencode(path), source])
        file = os.path.join(self._folder, hashlib.sha256(key).hexdigest())
        with suppress(OSError), self._open(file, "rb") as stream:
            stored: CodeType = marshal.loads(stream.read())
            return stored
        code = compile_source()
        with suppress(OSError):
            self._store(file, code)
        return code

    def _store(self, file: str, code: CodeType) -> None:
        # Another worker may read the file at any moment, so it appears only when it is whole.
        unfinished = f"{file}.{os.getpid()}.{threading.get_ident()}"
        with self._open(unfinished, "wb") as stream:
            stream.write(marshal.dumps(code))
        os.replace(unfinished, file)

    def use_for_imports(self) -> None:
        """Shares the code of every module that is imported from now on and has no bytecode of its own."""
        original: Any = SourceFileLoader.source_to_code

        def source_to_code(loader: Any, data: Any, path: Any, *args: Any, **options: Any) -> Any:
            if options or not isinstance(data, bytes):
                return original(loader, data, path, *args, **options)
            return self.get("plain", path, data, lambda: original(loader, data, path, *args))

        SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]
