"""A pytest plugin that runs the tests it is asked for, as often as it is asked, in place of pytest's own loop."""

from __future__ import annotations

import ast
import importlib.util
import os
import sys
from typing import Any, Generator

import pytest
from _pytest.assertion import rewrite
from _pytest.runner import runtestprotocol

from .loading import Sources, stay_first
from .worker import Verdict, Worker

# Options, perhaps from the project's `addopts`, that would write in its folder, start other processes, reseed a run or
# wait for a person.
_OVERRIDES: dict[str, Any] = {
    "xmlpath": None,
    "htmlpath": None,
    "report_log": None,
    "json_report": False,
    "allure_report_dir": None,
    "log_file": os.devnull,
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "looponfail": False,
    "randomly_reset_seed": False,
    "randomly_reorganize": False,
    "usepdb": False,
    "maxfail": 0,
    "stepwise": False,
    "count": 1,
}


def run(worker: Worker) -> None:
    orders = worker.orders
    _load_through(worker.sources)
    arguments = [
        *orders["pytest_args"],
        "--capture=sys",  # what native code prints before a crash then reaches the log
        "--tb=native",  # the other styles parse the source again for each failure
        "--color=no",
        "--continue-on-collection-errors",
        f"--basetemp={orders['scratch']}/tmp",
        f"--override-ini=cache_dir={orders['scratch']}/cache",
        *(f"--ignore={path}" for path in orders["ignore"]),
        *orders["paths"],
    ]
    if hasattr(pytest, "version_tuple") and pytest.version_tuple[:2] >= (7, 3):
        arguments.insert(0, "--override-ini=tmp_path_retention_policy=failed")
    sys.exit(pytest.main(arguments, plugins=[_Plugin(worker)]))


def _load_through(sources: Sources) -> None:
    """pytest compiles test modules itself, and caches them by what is on the disk."""
    module: Any = rewrite
    rewrite_test, read_cache = module._rewrite_test, module._read_pyc

    def _rewrite_test(path: Any, config: Any) -> Any:
        source = sources.special(str(path))
        if source is None:
            return rewrite_test(path, config)

        def rewrite_asserts(tree: ast.Module) -> None:
            rewrite.rewrite_asserts(tree, source, str(path), config)

        return importlib.util.source_hash(source), sources.compile(str(path), source, rewrite_asserts)

    module._rewrite_test = _rewrite_test
    module._read_pyc = lambda path, *rest: None if sources.special(str(path)) is not None else read_cache(path, *rest)
    sys.dont_write_bytecode = True


def _path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


class _Plugin:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._verdict = Verdict()
        self._random_fixtures: list[tuple[Any, Any]] = []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        stay_first()
        early_config.known_args_namespace.cov_source = []  # pytest-cov starts this early
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        for name, value in _OVERRIDES.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        if isinstance(collector, pytest.Module) and not isinstance(collector, pytest.Package):
            with self._worker.importing(_path_of(collector)):
                yield
        else:
            yield

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when == "collect":
            error = call.excinfo.value
            cause = error.__cause__ if isinstance(error, node.CollectError) else None
            text = self._worker.places.format(cause or error)
            self._worker.send("error", file=self._worker.places.relative(_path_of(node)), text=text)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: Any) -> Generator[None, Any, None]:
        self._root = str(session.config.rootdir)
        yield

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            file = self._worker.places.relative(os.path.join(self._root, report.nodeid))
            self._worker.send("skipped", file=file, reason=_skip_reason(report))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        tests = [(self._id_of(item), _path_of(item), item) for item in session.items]
        reporter = session.config.pluginmanager.get_plugin("terminalreporter")
        last = None
        for item, seed in self._worker.requests(tests):
            if last is not None and item.parent is not last.parent:
                self._leave(last, item)
            self._run(item, seed)
            last = item
            if reporter:
                reporter.stats.clear()
        if last is not None:
            self._leave(last, None)
        self._worker.send("done")
        return True

    def _id_of(self, item: Any) -> str:
        _, separator, rest = item.nodeid.partition("::")
        return self._worker.places.relative(_path_of(item)) + separator + rest  # type: ignore[no-any-return]

    def _run(self, item: Any, seed: int) -> None:
        case, marks = getattr(item, "cls", None), list(item.own_markers)
        function = getattr(item, "originalname", None) or item.name
        with self._worker.run(_path_of(item), function, case, seed) as self._verdict:
            # With its own parent as the next item, only the function's fixtures are torn down.
            item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
            self._finish_random_fixtures()
        item.own_markers[:] = marks
        item._report_sections.clear()
        item.user_properties.clear()
        if case is not None:  # a new instance of the class for the next run
            vars(item).pop("_instance", None)
            item._obj = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        """Ahead of the plugins that retry a failed test."""
        runtestprotocol(item, log=False, nextitem=nextitem)
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        verdict = self._verdict
        if report.failed and call.excinfo:
            verdict.fail(self._worker.places.format(call.excinfo.value), call.excinfo.value)
        elif report.failed:
            text = str(report.longrepr)
            verdict.fail(text, status="xpassed" if "XPASS" in text or "Unexpected success" in text else "failed")
        elif hasattr(report, "wasxfail"):
            verdict.excuse("xfailed" if report.skipped else "xpassed", report.wasxfail)
        elif report.skipped:
            verdict.excuse("skipped", _skip_reason(report))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        """A wider fixture lasts from run to run, unless it failed or used randomness: then it belongs to this seed."""
        if fixturedef.scope == "function":
            yield
            return
        before = self._worker.seeder.fingerprint()
        outcome = yield
        if outcome.excinfo or self._worker.seeder.fingerprint() != before:
            self._random_fixtures.append((fixturedef, request))

    def _finish_random_fixtures(self) -> None:
        while self._random_fixtures:
            fixture, request = self._random_fixtures.pop()
            try:
                fixture.finish(request)
            except (Exception, pytest.fail.Exception) as error:
                self._verdict.fail(self._worker.places.format(error), error)

    def _leave(self, item: Any, following: Any) -> None:
        """Tears down the classes and modules that the following test is not in."""
        state = item.session._setupstate
        try:
            state.teardown_exact(*([following] if hasattr(pytest, "version_tuple") else [item, following]))
        except (Exception, pytest.fail.Exception) as error:
            self._worker.send("teardown", test=self._id_of(item), text=self._worker.places.format(error))


def _skip_reason(report: Any) -> str:
    reason = str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
    return reason[len("Skipped: ") :] if reason.startswith("Skipped: ") else reason
