"""What one process tells `gate`. The keys are the fields of `bot.quarantine.witness.ProcessRecord`."""

from __future__ import annotations

import atexit
import json
import os
import sys
from typing import Any

REQUEST = "FLAKEWARDEN_WITNESS"


class ProcessRecorder:
    def __init__(self, start_folder: str) -> None:
        self._start_folder = start_folder
        self._request = json.loads(os.environ[REQUEST])
        self._pid = os.getpid()
        self._childrens_work_at_start = _childrens_work()
        self._last_uncaught: BaseException | None = None
        self._script: str | None = None
        self._folder = ""
        self.runner: str | None = None
        self.has_ended = False
        self.objections: list[str] = []
        self.passed: list[str] = []
        self.failures: list[dict[str, Any]] = []
        # Registered before any of the tests' own, so it runs after them all, and not at all if one ends the process.
        atexit.register(self._at_exit)

    @property
    def only(self) -> str | None:
        """The one test to run, when `gate` runs it again."""
        return self._request.get("only")  # type: ignore[no-any-return]

    @property
    def scratch(self) -> str:
        return os.path.join(self._request["folder"], "scratch")

    def known_tolerances(self, test: str) -> dict[str, float] | None:
        """The `rtol` and `atol` of a quarantined test's known failure, or 0 where it has none. None for other tests."""
        function = test.partition("[")[0].rpartition("::")[2]
        return self._request["quarantined"].get(function)  # type: ignore[no-any-return]

    def begin(self, runner: str) -> None:
        self.runner = runner
        self._script = sys.argv[0]
        self._folder = os.getcwd()
        self._write(has_exited=False)

    def end(self) -> None:
        """The runner has given its status."""
        self.has_ended = True
        self._last_uncaught = getattr(sys, "last_value", None)  # pytest keeps a failed test's exception there

    def hide_from_children(self) -> None:
        """Takes out what `gate` put into the environment, so that a Python which a test starts is left alone."""
        os.environ.pop(REQUEST, None)
        folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        if self._start_folder not in folders:
            return
        others = [folder for folder in folders if folder != self._start_folder]
        if others:
            os.environ["PYTHONPATH"] = os.pathsep.join(others)
        else:
            del os.environ["PYTHONPATH"]

    def _at_exit(self) -> None:
        if os.getpid() != self._pid:  # a forked child
            return
        uncaught = getattr(sys, "last_value", None)
        if self.has_ended and uncaught is not self._last_uncaught:
            self.objections.append(f"{type(uncaught).__name__} was raised after the tests had ended")
        if self.runner or _childrens_work() > self._childrens_work_at_start:
            self._write(has_exited=True)

    def _write(self, has_exited: bool) -> None:
        record = {
            "pid": self._pid,
            "script": self._script or sys.argv[0],
            "runner": self.runner,
            "folder": self._folder,
            "is_whole": self.has_ended and has_exited,
            "objections": self.objections,
            "passed": self.passed,
            "failures": self.failures,
        }
        try:
            with open(os.path.join(self._request["folder"], f"{self._pid}.json"), "w", encoding="ascii") as file:
                json.dump(record, file)
        except OSError:
            pass  # a full disk must not disturb the tests; `gate` misses the record, and stays red


def _childrens_work() -> int:
    """Grows whenever a program that this process started has ended."""
    if sys.platform == "win32":
        return int("subprocess" in sys.modules)
    import resource

    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
