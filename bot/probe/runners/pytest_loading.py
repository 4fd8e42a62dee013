"""Hooks into pytest's own compiling of test modules and plugins, which it does to rewrite their assertions."""

from __future__ import annotations

import ast
import importlib.util
import sys
from pathlib import Path
from typing import Any

from _pytest.assertion import rewrite

from ..compiled import SharedCode
from ..edited_sources import EditedSources


def load_through(sources: EditedSources, shared: SharedCode) -> None:
    """Makes pytest compile the edited and instrumented text of its modules, and share the code with other workers."""
    module: Any = rewrite
    original_rewrite_test = module._rewrite_test
    original_read_pyc = module._read_pyc

    def compile_test(path: Any, config: Any, replacement: bytes | None) -> Any:
        if replacement is None:
            _, code = original_rewrite_test(path, config)
            return code

        def rewrite_asserts(tree: ast.Module) -> None:
            rewrite.rewrite_asserts(tree, replacement, str(path), config)

        return sources.compile(str(path), replacement, rewrite_asserts)

    def rewrite_test(path: Any, config: Any) -> Any:
        replacement = sources.source_for(str(path))
        source = Path(path).read_bytes() if replacement is None else replacement
        code = shared.get("pytest", str(path), source, lambda: compile_test(path, config, replacement))
        return importlib.util.source_hash(source), code

    def read_pyc(path: Any, *rest: Any) -> Any:
        if sources.source_for(str(path)) is not None:  # pytest's cache goes by what is on the disk
            return None
        return original_read_pyc(path, *rest)

    module._rewrite_test = rewrite_test
    module._read_pyc = read_pyc
    sys.dont_write_bytecode = True
