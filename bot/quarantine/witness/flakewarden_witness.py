"""A pytest plugin that tells `gate` which tests really passed, where pytest prints only dots.

It runs in the user's interpreter, so it needs nothing but the standard library of Python 3.8.
"""

from __future__ import annotations

import json
import os
from typing import Any

_request = json.loads(os.environ.pop("FLAKEWARDEN_WITNESS", "{}"))
_passed: list[str] = []

# Put back what `gate` changed to load this, so that a pytest which a test starts is left alone.
for _name, _value in _request.get("restore", {}).items():
    if _value is None:
        os.environ.pop(_name, None)
    else:
        os.environ[_name] = _value


def pytest_runtest_logreport(report: Any) -> None:
    is_subtest = hasattr(report, "context")  # it has its test's id, though that may yet be skipped
    if report.when == "call" and report.passed and not is_subtest and not hasattr(report, "wasxfail"):
        _passed.append(report.nodeid)


def pytest_terminal_summary(config: Any) -> None:
    if _request:
        with open(_request["file"], "w") as file:
            json.dump([config.cwd_relative_nodeid(test) for test in dict.fromkeys(_passed)], file)
