"""Starts a worker: reads its instructions, puts the hooks in place, and hands over to the test runner."""

from __future__ import annotations

import faulthandler
import gc
import importlib.util
import json
import os
import resource
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Callable

from .compiled import SharedCode

if TYPE_CHECKING:
    from .protocol import Instructions
    from .worker import Worker


def main(instructions_file: str) -> None:
    with open(instructions_file, encoding="utf-8") as stream:
        instructions: Instructions = json.load(stream)
    SharedCode(instructions["compiled"]).use_for_imports()
    # The rest of the probe is imported only now, so that its compiled code is shared too.
    from .stopping import Stopped
    from .worker import Worker

    worker = Worker(instructions, log=_report_crashes())
    run = _choose_runner(worker)
    sys.path.insert(0, os.getcwd())  # as `python -m` does
    status = 0
    with suppress(Stopped):
        status = run(worker)
    worker.send({"event": "done"})
    sys.exit(status)


def _choose_runner(worker: Worker) -> Callable[[Worker], int]:
    """Imports only the runner that is needed: the tests' interpreter may have no pytest."""
    name = worker.instructions["runner"]
    if name == "auto" and importlib.util.find_spec("pytest"):
        name = "pytest"
    if name == "pytest":
        gc.disable()  # pytest starts a fifth sooner; our plugin turns this back on before the project is imported
        from .runners import pytest_runner

        return pytest_runner.run

    from .runners import unittest_runner

    if name == "auto":
        text = f"{sys.executable} has no pytest, so only unittest classes were looked for."
        worker.send({"event": "note", "text": text})
    return unittest_runner.run


def _report_crashes() -> int:
    """Makes a crash leave its stack in the log, and no core file in the project. Returns a descriptor of the log."""
    _, hard_limit = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, hard_limit))
    log = os.dup(2)
    faulthandler.enable(log)
    return log
