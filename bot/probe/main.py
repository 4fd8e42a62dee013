"""A worker's start: read its orders, put the hooks in place, and hand over to the test runner."""

from __future__ import annotations

import faulthandler
import gc
import importlib.util
import json
import os
import resource
import sys
from contextlib import suppress

from .compiled import SharedCode


def main(orders_file: str) -> None:
    with open(orders_file, encoding="utf-8") as stream:
        orders = json.load(stream)
    SharedCode(orders["compiled"]).use_for_imports()
    # Only now, so that the probe's own code is shared too.
    from .stopping import Stopped
    from .worker import Worker

    worker = Worker(orders, _report_crashes())
    if orders["runner"] == "pytest" or (orders["runner"] == "auto" and importlib.util.find_spec("pytest")):
        gc.disable()  # pytest starts a fifth sooner; its plugin turns this back on before the project is imported
        from .runners.pytest_runner import run
    else:
        from .runners.unittest_runner import run

        if orders["runner"] == "auto":
            worker.send("note", text=f"{sys.executable} has no pytest, so only unittest classes were looked for.")
    sys.path.insert(0, os.getcwd())  # as `python -m` does
    status = 0
    with suppress(Stopped):
        status = run(worker)
    worker.send("done")
    sys.exit(status)


def _report_crashes() -> int:
    """A crash leaves its stack in the log and no core file in the project. Returns a descriptor of that log."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    log = os.dup(2)
    faulthandler.enable(log)
    return log
