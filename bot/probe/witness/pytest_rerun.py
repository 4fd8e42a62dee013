"""Narrows the user's own pytest command to one test, for an entry with `retry = true`."""

from __future__ import annotations

import os
from typing import Any, Iterator

from pluggy import HookimplMarker

hookimpl = HookimplMarker("pytest")

# Where options say that the first run wrote its reports. A second run of one test must not replace them.
_OUTPUTS = (
    "xmlpath",
    "basetemp",
    "log_file",
    "htmlpath",
    "report_log",
    "json_report_file",
    "allure_report_dir",
    "benchmark_json",
    "durations_path",
)


class RerunPlugin:
    def __init__(self, test: str, scratch: str) -> None:
        self._test, self._scratch = test, scratch

    @hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Iterator[None]:
        options = early_config.known_args_namespace
        if hasattr(options, "no_cov"):  # pytest-cov starts here, and would erase the first run's data
            options.no_cov = True
            args.insert(0, "--no-cov")
        yield

    @hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        options = config.option
        os.makedirs(self._scratch, exist_ok=True)
        for name in _OUTPUTS:
            if getattr(options, name, None):
                setattr(options, name, os.path.join(self._scratch, name))
        if hasattr(options, "numprocesses"):
            options.numprocesses, options.dist, options.tx = 0, "no", []
        if hasattr(options, "reruns"):
            options.reruns = 0  # the first try has to pass
        file = os.path.join(str(config.rootpath), self._test.partition("::")[0])
        if os.path.isfile(file) and not options.pyargs:
            config.args = [file]
        yield

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
        """Picked before a plugin that shards the tests can drop it."""
        wanted = [item for item in items if item.nodeid == self._test]
        yield
        items[:] = wanted
