"""A pytest plugin that runs the tests it is asked for, as often as it is asked, in place of pytest's own loop.

It works with pytest 6 and later. The project's own options, plugins, warning filters and output capture still apply.
"""

from __future__ import annotations

import gc
import os
import time
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Generator, Iterator

import pytest
from _pytest.runner import call_and_report

from ..compiled import SharedCode
from ..loading import stay_first
from ..module_data import without_literals
from ..observers import ObservedTest
from ..stopping import Stopped
from ..worker import FoundTest, RunOutcome, Worker
from .pytest_fixtures import SharedFixtures
from .pytest_loading import load_through

# Options that a trial overrides, since the project's `addopts` may set them.
_OVERRIDES: dict[str, Any] = {
    # These would write in the project's folder.
    "xmlpath": None,
    "htmlpath": None,
    "report_log": None,
    "json_report": False,
    "allure_report_dir": None,
    "log_file": os.devnull,
    # These would start other processes.
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "looponfail": False,
    # These would reseed or shuffle the tests.
    "randomly_reset_seed": False,
    "randomly_reorganize": False,
    # These would wait for a person.
    "usepdb": False,
    "trace": False,
    # These would change how often a test runs.
    "maxfail": 0,
    "stepwise": False,
    "count": 1,
}


def run(worker: Worker) -> int:
    instructions = worker.instructions
    load_through(worker.sources, SharedCode(instructions["compiled"]))
    arguments = [
        *instructions["pytest_args"],
        "--tb=native",  # the other styles parse the source again for each failure
        "--color=no",
        "--continue-on-collection-errors",
        f"--basetemp={instructions['scratch']}/tmp",
        *(f"--ignore={path}" for path in instructions["ignore"]),
        *instructions["paths"],
    ]
    fixtures = SharedFixtures(worker.seeder)
    return pytest.main(arguments, plugins=[_TrialPlugin(worker, fixtures), fixtures])


class _TrialPlugin:
    """Its hooks stand in the order in which pytest calls them: start-up, collection, and then the runs."""

    def __init__(self, worker: Worker, fixtures: SharedFixtures) -> None:
        self._worker = worker
        self._project = worker.project
        self._fixtures = fixtures
        self._scratch = worker.instructions["scratch"]
        self._rootdir = ""  # pytest's, from which its node ids start
        self._outcome = RunOutcome()  # of the present run
        self._round: list[Any] = []  # the tests that now run with one seed
        self._last_item: Any = None  # the test that ran last, while fixtures of its class, module or session are alive

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        gc.enable()  # main.py turned it off for pytest's own start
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

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: Any) -> Generator[None, Any, None]:
        self._rootdir = str(session.config.rootdir)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        if isinstance(collector, pytest.Module) and not isinstance(collector, pytest.Package):
            with self._worker.importing(_path_of(collector)):
                yield
        else:
            yield

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when != "collect":
            return
        error = call.excinfo.value
        if isinstance(error, node.CollectError) and error.__cause__:  # pytest's own wrapping of the module's error
            error = error.__cause__
        file = self._project.relative(_path_of(node))
        self._worker.send({"event": "error", "file": file, "text": self._project.format_error(error)})

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            file = self._project.relative(os.path.join(self._rootdir, report.nodeid))
            self._worker.send({"event": "skipped", "file": file, "reason": _skip_reason(report)})

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        _capture_in_named_files(session.config, self._worker.instructions["captured"])
        tests = [FoundTest(self._id_of(item), _path_of(item), item, partial(_parts_of, item)) for item in session.items]
        with suppress(Stopped):
            for items, seed in self._worker.rounds(tests):
                self._run_round(session.config, items, seed)
        self._tear_down_for(None)
        gc.freeze()  # pytest ends by collecting garbage several times, which takes longer than many a round
        return True

    def _id_of(self, item: Any) -> str:
        """Returns the node id with its path from the trial's folder, and not from pytest's rootdir."""
        _, separator, rest = item.nodeid.partition("::")
        return f"{self._project.relative(_path_of(item))}{separator}{rest}"

    def _run_round(self, config: Any, items: list[Any], seed: int) -> None:
        self._round = items
        self._tear_down_for(items[0])
        for item, following in zip(items, [*items[1:], None]):
            with _restored_afterwards(item):
                self._run_item(item, following, seed)
        self._fixtures.end_round(config, self._scratch, all_torn_down=self._last_item is None)
        reporter = config.pluginmanager.get_plugin("terminalreporter")
        if reporter:
            reporter.stats.clear()  # or it would grow with every round

    def _run_item(self, item: Any, following: Any, seed: int) -> None:
        test_class = getattr(item, "cls", None)
        function = getattr(item, "originalname", None) or item.name
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        with self._worker.run(ObservedTest(_path_of(item), function, test_class, parameters), seed) as outcome:
            self._outcome = outcome
            self._last_item = item
            if test_class is not None:
                getattr(item, "instance", None)  # made now: pytest's teardown expects one even if the set-up fails
            if not self._worker.instructions["in_order"]:
                self._fixtures.resume_generators(item)
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            fixtures_are_kept = self._last_item is not None
            if following is None and fixtures_are_kept:
                try:
                    self._fixtures.tear_down_those_of_this_seed()
                except (Exception, pytest.fail.Exception) as error:
                    outcome.fail(self._project.format_error(error), error)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        """Takes pytest's own steps, ahead of the plugins that would retry a failed test."""
        has_request = hasattr(item, "_request")
        if has_request and not item._request:
            item._initrequest()
        set_up = call_and_report(item, "setup", log=False)
        if set_up.passed and not self._worker.stopper.wanted:
            call_and_report(item, "call", log=False)
        if nextitem is not None:
            call_and_report(item, "teardown", log=False, nextitem=nextitem)
        else:
            self._tear_down_last_of_round(item)
        if has_request:
            item._request = False
            item.funcargs = None
        return True

    def _tear_down_last_of_round(self, item: Any) -> None:
        if self._fixtures.costly and self._worker.instructions["keep_costly_fixtures"]:
            # pytest keeps what the next item is in. A test's parent stands for the test's own next run.
            first = self._round[0]
            following = item.parent if first is item else first
            call_and_report(item, "teardown", log=False, nextitem=following)
            return
        started = time.perf_counter()
        call_and_report(item, "teardown", log=False, nextitem=None)
        self._fixtures.add_cost(time.perf_counter() - started)
        self._last_item = None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        result = yield
        report = result.get_result()
        if report.failed and call.excinfo:
            error = call.excinfo.value
            self._outcome.fail(self._project.format_error(error), error)
        elif report.failed:
            # With no error, it is a strict xfail that passed, or a plugin has failed the test.
            text = str(report.longrepr)
            passed_unexpectedly = "XPASS" in text or "Unexpected success" in text
            self._outcome.fail(text, status="xpassed" if passed_unexpectedly else "failed")
        elif hasattr(report, "wasxfail"):
            self._outcome.excuse("xfailed" if report.skipped else "xpassed", report.wasxfail)
        elif report.skipped:
            self._outcome.excuse("skipped", _skip_reason(report))

    def _tear_down_for(self, following: Any) -> None:
        """Tears down the classes and modules that the following test is not in; with none, the session too."""
        last = self._last_item
        if last is None:
            return
        try:
            if hasattr(pytest, "version_tuple"):
                last.session._setupstate.teardown_exact(following)
            else:  # before pytest 7
                last.session._setupstate.teardown_exact(last, following)
        except (Exception, pytest.fail.Exception) as error:
            text = self._project.format_error(error)
            self._worker.send({"event": "teardown", "test": self._id_of(last), "text": text})


@contextmanager
def _restored_afterwards(item: Any) -> Iterator[None]:
    """Makes an item as new for its next run. pytest expects to run each only once."""
    marks = list(item.own_markers)
    doctest = getattr(item, "dtest", None)
    doctest_globals = dict(doctest.globs) if doctest else {}
    yield
    item.own_markers[:] = marks
    item._report_sections.clear()
    item.user_properties.clear()
    if doctest:
        doctest.globs = doctest_globals
    if getattr(item, "cls", None) is not None:
        vars(item).pop("_instance", None)
        item._obj = None


def _parts_of(item: Any) -> list[Any]:
    if not hasattr(item, "function"):
        return [item]  # such as a doctest, which may read anything
    fixtures = [
        definition.func for definitions in item._fixtureinfo.name2fixturedefs.values() for definition in definitions
    ]
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    set_ups = [getattr(item.module, name, None) for name in ("setup_module", "setUpModule", "setup_function")]
    functions = [getattr(function, "__func__", function) for function in (item.function, *fixtures, *set_ups)]
    return [*functions, item.cls, *without_literals(parameters)]


def _path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)  # `path` is new in pytest 7


def _capture_in_named_files(config: Any, paths: list[str]) -> None:
    """Makes pytest capture into these files. Its own have no name, so native code's last words would die with it."""
    manager = config.pluginmanager.get_plugin("capturemanager")
    capturing = getattr(manager, "_global_capturing", None)
    if capturing is None or config.option.capture != "fd":
        return
    for stream, path in zip((capturing.out, capturing.err), paths):
        with open(path, "w+b") as named:
            os.dup2(named.fileno(), stream.tmpfile.fileno(), inheritable=False)


def _skip_reason(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        _file, _line, reason = report.longrepr
    else:
        reason = report.longrepr
    text = str(reason)
    if text.startswith("Skipped: "):
        return text[len("Skipped: ") :]
    return text
