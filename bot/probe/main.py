"""A worker's start: read its orders, put the hooks in place, and hand over to the test runner."""

from __future__ import annotations

import faulthandler
import importlib.util
import json
import os
import resource
import signal
import sys

from .worker import Worker


def main(orders_file: str) -> None:
    with open(orders_file, encoding="utf-8") as stream:
        orders = json.load(stream)
    _report_deaths()
    worker = Worker(orders)
    if orders["runner"] == "pytest" or (orders["runner"] == "auto" and importlib.util.find_spec("pytest")):
        from .pytest_runner import run
    else:
        from .unittest_runner import run

        if orders["runner"] == "auto":
            worker.send("note", text=f"{sys.executable} has no pytest, so only unittest classes were looked for.")
    sys.path.insert(0, os.getcwd())  # as `python -m` does
    run(worker)


def _report_deaths() -> None:
    """A crash leaves its stack in the log and no core file in the project. A hung worker is sent SIGUSR2."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    log = os.dup(2)
    faulthandler.enable(log)
    faulthandler.register(signal.SIGUSR2, log, chain=True)
