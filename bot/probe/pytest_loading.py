"""pytest compiles test modules and plugins itself, to rewrite their assertions. This hooks into that."""

from __future__ import annotations

import ast
import hashlib
import importlib.util
import marshal
import os
import sys
from pathlib import Path
from typing import Any

from _pytest.assertion import rewrite

from .loading import Sources


def load_through(sources: Sources, shared_folder: str) -> None:
    """Edited and instrumented files bypass pytest's cache, which goes by what is on the disk.

    Nothing is cached in the project. Rewriting is slow, so the processes of a trial share its results in a folder.
    """
    module: Any = rewrite
    usual_rewrite, usual_read = module._rewrite_test, module._read_pyc

    def compile_test(path: Any, config: Any, special: bytes | None) -> Any:
        if special is None:
            return usual_rewrite(path, config)[1]

        def rewrite_asserts(tree: ast.Module) -> None:
            rewrite.rewrite_asserts(tree, special, str(path), config)

        return sources.compile(str(path), special, rewrite_asserts)

    def rewrite_test(path: Any, config: Any) -> Any:
        special = sources.special(str(path))
        source = Path(path).read_bytes() if special is None else special
        shared = Path(shared_folder, hashlib.sha256(os.fsencode(path) + b"\0" + source).hexdigest())
        if shared.exists():
            code = marshal.loads(shared.read_bytes())
        else:
            code = compile_test(path, config, special)
            unfinished = shared.with_suffix(f".{os.getpid()}")
            unfinished.write_bytes(marshal.dumps(code))
            unfinished.replace(shared)
        return importlib.util.source_hash(source), code

    def read_cache(path: Any, *rest: Any) -> Any:
        if sources.special(str(path)) is not None:
            return None
        return usual_read(path, *rest)

    module._rewrite_test = rewrite_test
    module._read_pyc = read_cache
    sys.dont_write_bytecode = True
