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
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._open = open  # a test may replace the built-in one, and then import something

    def get(self, kind: str, path: str, source: bytes, make: Callable[[], CodeType]) -> CodeType:
        """`kind` tells apart the ways in which one source can be compiled."""
        name = hashlib.sha256(b"\0".join([kind.encode(), os.fsencode(path), source])).hexdigest()
        file = os.path.join(self._folder, name)
        with suppress(OSError), self._open(file, "rb") as stream:
            return marshal.loads(stream.read())  # type: ignore[no-any-return]
        code = make()
        unfinished = f"{file}.{os.getpid()}.{threading.get_ident()}"
        with suppress(OSError):
            with self._open(unfinished, "wb") as stream:
                stream.write(marshal.dumps(code))
            os.replace(unfinished, file)
        return code

    def use_for_imports(self) -> None:
        """Python comes here only for a module that has no bytecode of its own."""
        usual: Any = SourceFileLoader.source_to_code

        def source_to_code(loader: Any, data: Any, path: Any, *args: Any, **options: Any) -> Any:
            if options or not isinstance(data, bytes):
                return usual(loader, data, path, *args, **options)
            return self.get("plain", path, data, lambda: usual(loader, data, path, *args))

        SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]
