"""Waits for this process to start pytest or unittest. Until then it costs next to nothing."""

from __future__ import annotations

from types import ModuleType

from ..loading import when_imported
from .process_record import ProcessRecorder


def install(start_folder: str) -> None:
    recorder = ProcessRecorder(start_folder)

    def watch_pytest(module: ModuleType) -> None:
        from . import pytest_watcher

        pytest_watcher.attach(module, recorder)

    def watch_unittest(module: ModuleType) -> None:
        from . import unittest_watcher

        unittest_watcher.attach(module, recorder)

    when_imported("_pytest.config", watch_pytest)
    when_imported("unittest.main", watch_unittest)
