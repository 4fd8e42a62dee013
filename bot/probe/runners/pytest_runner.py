"""A pytest plugin that runs the tests it is asked for, as often as it is asked, in place of pytest's own loop."""

from __future__ import annotations

import gc
import os
import time
from typing import Any, Generator

import pytest
from _pytest.runner import call_and_report

from ..compiled import SharedCode
from ..loading import stay_first
from ..stopping import Stopped
from ..worker import RunOutcome, Worker
from .pytest_fixtures import SharedFixtures
from .pytest_loading import load_through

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
    "trace": False,
    "maxfail": 0,
    "stepwise": False,
    "count": 1,
}


def run(worker: Worker) -> int:
    orders = worker.orders
    load_through(worker.sources, SharedCode(orders["compiled"]))
    arguments = [
        *orders["pytest_args"],
        "--tb=native",  # the other styles parse the source again for each failure
        "--color=no",
        "--continue-on-collection-errors",
        f"--basetemp={orders['scratch']}/tmp",
        *(f"--ignore={path}" for path in orders["ignore"]),
        *orders["paths"],
    ]
    fixtures = SharedFixtures(worker.seeder)
    return pytest.main(arguments, plugins=[_Plugin(worker, fixtures), fixtures])


def _path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


class _Plugin:
    def __init__(self, worker: Worker, fixtures: SharedFixtures) -> None:
        self._worker = worker
        self._fixtures = fixtures
        self._scratch: str = worker.orders["scratch"]
        self._verdict = RunOutcome()
        self._round: list[Any] = []  # the tests that now run with one seed
        self._last: Any = None  # the test that ran last, while fixtures of its class, module or session are alive

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        gc.enable()
        stay_first()
        early_config.known_args_namespace.cov_source = []  # pytest-cov starts this early
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        for name, value in _OVERRIDES.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        # Not by --override-ini, which is an error in a strict project that has turned the cache off.
        config._inicache["cache_dir"] = os.path.join(self._scratch, "cache")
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
        _capture_in_named_files(session.config, self._worker.orders["captured"])
        tests = [(self._id_of(item), _path_of(item), item) for item in session.items]
        try:
            for items, seed in self._worker.rounds(tests):
                self._run_round(session.config, items, seed)
        except Stopped:
            pass
        self._tear_down_for(None)
        gc.freeze()  # pytest ends by collecting garbage several times, which takes longer than many a round
        return True

    def _id_of(self, item: Any) -> str:
        _, separator, rest = item.nodeid.partition("::")
        return self._worker.places.relative(_path_of(item)) + separator + rest  # type: ignore[no-any-return]

    def _run_round(self, config: Any, items: list[Any], seed: int) -> None:
        self._round = items
        self._tear_down_for(items[0])
        for item, following in zip(items, [*items[1:], None]):
            self._run(item, following, seed)
        self._fixtures.end_round(config, self._last is None, self._scratch)
        reporter = config.pluginmanager.get_plugin("terminalreporter")
        if reporter:
            reporter.stats.clear()

    def _run(self, item: Any, following: Any, seed: int) -> None:
        case = getattr(item, "cls", None)
        function = getattr(item, "originalname", None) or item.name
        marks = list(item.own_markers)
        doctest = getattr(item, "dtest", None)
        doctest_globals = dict(doctest.globs) if doctest else {}
        with self._worker.run(_path_of(item), function, case, seed) as self._verdict:
            self._last = item
            if case is not None:
                getattr(item, "instance", None)  # made now: pytest's teardown expects one even if the set-up fails
            self._fixtures.resume_generators(item)
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            if following is None and self._last is not None:
                try:
                    self._fixtures.finish_those_of_this_seed()
                except (Exception, pytest.fail.Exception) as error:
                    self._verdict.fail(self._worker.places.format(error), error)
        # What follows makes the item as new for its next run.
        item.own_markers[:] = marks
        item._report_sections.clear()
        item.user_properties.clear()
        if doctest:
            doctest.globs = doctest_globals
        if case is not None:
            vars(item).pop("_instance", None)
            item._obj = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        """pytest's own steps, ahead of the plugins that retry a failed test."""
        has_request = hasattr(item, "_request")
        if has_request and not item._request:
            item._initrequest()
        if call_and_report(item, "setup", log=False).passed and not self._worker.stopper.wanted:
            call_and_report(item, "call", log=False)
        if nextitem is not None:
            call_and_report(item, "teardown", log=False, nextitem=nextitem)
        else:
            self._tear_down_last_of_round(item)
        if has_request:
            item._request, item.funcargs = False, None
        return True

    def _tear_down_last_of_round(self, item: Any) -> None:
        if self._fixtures.costly and self._worker.orders["keep_costly_fixtures"]:
            # pytest keeps what the next item is in. A test's parent stands for the test's own next run.
            first = self._round[0]
            call_and_report(item, "teardown", log=False, nextitem=item.parent if first is item else first)
            return
        started = time.perf_counter()
        call_and_report(item, "teardown", log=False, nextitem=None)
        self._fixtures.add_cost(time.perf_counter() - started)
        self._last = None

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

    def _tear_down_for(self, following: Any) -> None:
        """Tears down the classes and modules that the following test is not in; with none, the session too."""
        last = self._last
        if last is None:
            return
        arguments = [following] if hasattr(pytest, "version_tuple") else [last, following]  # before pytest 7
        try:
            last.session._setupstate.teardown_exact(*arguments)
        except (Exception, pytest.fail.Exception) as error:
            self._worker.send("teardown", test=self._id_of(last), text=self._worker.places.format(error))


def _capture_in_named_files(config: Any, paths: list[str]) -> None:
    """pytest captures output in files that have no name, where the last words of native code would die with it."""
    capturing = getattr(config.pluginmanager.get_plugin("capturemanager"), "_global_capturing", None)
    if capturing is None or config.option.capture != "fd":
        return
    for stream, path in zip((capturing.out, capturing.err), paths):
        with open(path, "w+b") as named:
            os.dup2(named.fileno(), stream.tmpfile.fileno(), inheritable=False)


def _skip_reason(report: Any) -> str:
    reason = str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
    return reason[len("Skipped: ") :] if reason.startswith("Skipped: ") else reason
