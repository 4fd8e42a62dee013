"""pytest compiles test modules and plugins itself, to rewrite their assertions. This hooks into that."""

from __future__ import annotations

import ast
import importlib.util
import sys
from pathlib import Path
from typing import Any

from _pytest.assertion import rewrite

from ..compiled import SharedCode
from ..loading import EditedSources


def load_through(sources: EditedSources, shared: SharedCode) -> None:
    """Edited and instrumented files bypass pytest's cache, which goes by what is on the disk."""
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
        code = shared.get("pytest", str(path), source, lambda: compile_test(path, config, special))
        return importlib.util.source_hash(source), code

    def read_cache(path: Any, *rest: Any) -> Any:
        if sources.special(str(path)) is not None:
            return None
        return usual_read(path, *rest)

    module._rewrite_test = rewrite_test
    module._read_pyc = read_cache
    sys.dont_write_bytecode = True
