"""Runs `verify`'s trials in this process, with the real observer, so that a whole verdict takes a tenth of a second.

The project is `ops.py` and one function in `test_it.py`. Both can use `np`, `pytest` and `default_rng`.
"""

import ast
import functools
import os
import sys
import traceback
from contextlib import chdir
from textwrap import dedent, indent
from types import ModuleType
from unittest import TestCase, mock

import numpy as np
import pytest

from bot.probe.checking.rewriting import HOOK, rewrite
from bot.probe.frames import ProjectCode
from bot.probe.observers import ObservedTest
from bot.probe.observers.checks import CheckObserver
from bot.settings.load import Settings
from bot.trials.model import RunStatus, TrialOutcome, TrialRun
from bot.verify.difference import ChangedFile
from bot.verify.model import VerifyRequest
from bot.verify.verifying import verify_test
from collectors.records import Failure, Signature

TEST = "test_it.py::test_it"


class _Dice:
    """Stands in for the probe's seeder, which would patch this process's numpy."""

    def begin(self, seed, offset):
        self._seed = seed
        self._shift = 1000 * seed * offset
        self._uses = 0
        self.own_seed = False

    def usage(self):
        return self._uses

    def default_rng(self, seed=None):
        self._uses += 1
        self.own_seed |= seed is not None
        return np.random.default_rng([self._seed, self._uses] if seed is None else seed + self._shift)


@functools.lru_cache
def _compile(source, path, with_calls):
    tree = ast.parse(source)
    rewrite(tree, path.name, with_calls)
    return compile(tree, path, "exec")


def _run_trial(trial, project, progress=None):
    dice = _Dice()
    options = trial.observers.get("checks", {"calls": False, "faults": {}})
    faults = {str(seed): planned for seed, planned in options["faults"].items()}
    observer = CheckObserver(options | {"faults": faults}, ProjectCode(project.folder), dice)
    modules = {}
    for name in ("ops", "test_it"):
        path = project.folder / f"{name}.py"
        code = _compile(trial.edits.get(str(path)) or path.read_bytes(), path, options["calls"])
        module = modules[name] = ModuleType(name)
        vars(module).update(modules, __file__=str(path), np=np, pytest=pytest, default_rng=dice.default_rng)
        vars(module)[HOOK] = observer
        exec(code, vars(module))

    runs = []
    with mock.patch.dict(sys.modules, modules), mock.patch.dict(os.environ):
        for seed in trial.all_seeds:
            os.environ["FLAKEWARDEN_SEED"] = str(seed)
            dice.begin(seed, trial.offset_seeds)
            observer.begin(ObservedTest("test_it.py", "test_it", None, {}))
            status, failure = _end_of(modules["test_it"].test_it)
            observed = {
                "checks": observer.end(None),
                "functions": [],
                "reads": {"opened": [], "starts_program": False, "namesakes": {}},
            }
            runs.append(TrialRun(TEST, seed, status, failure, own_seed=dice.own_seed, hash_seed=1, observed=observed))
    return TrialOutcome(tests=(TEST,), runs=tuple(runs))


def _end_of(test):
    try:
        test(TestCase())
    except pytest.skip.Exception:
        return RunStatus.SKIPPED, None
    except (Exception, pytest.fail.Exception) as error:
        files = [os.path.basename(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(error.__traceback__)]
        file = "ops.py" if "ops.py" in files else "test_it.py"
        return RunStatus.FAILED, Failure(Signature(exception=type(error).__name__, file=file))
    return RunStatus.PASSED, None


def verify_change(folder, old_body, new_body=None, old_ops="", new_ops=None, runs=40, **options):
    """Judges a change to the test's body, to `ops.py` or to both."""
    versions = {
        "test_it.py": [
            f"def test_it(self):\n{indent(dedent(body), '    ')}\n" for body in (old_body, new_body or old_body)
        ],
        "ops.py": [dedent(old_ops) + "\n", dedent(new_ops or old_ops) + "\n"],
    }
    files = []
    for name, (old, new) in versions.items():
        (folder / name).write_text(new)
        if old != new:
            files.append(ChangedFile(folder.resolve(), name, old.encode()))
    request = VerifyRequest(folder=folder, test=TEST, base="main", python=sys.executable, runs=runs, **options)
    with (
        chdir(folder),
        # Most of the time goes on the runs with a fault, and these tests need fewer.
        mock.patch.multiple("bot.verify.planting", _TRIES_AT_BASE=3, _TRIES_WITH_CHANGE=4, _SPARE_CALLS=12),
        mock.patch("bot.verify.verifying.changed_files", return_value=files),
        mock.patch("bot.verify.bench.run_trial", _run_trial),
        mock.patch("bot.trials.replays.run_trial", _run_trial),
    ):
        return verify_test(request, Settings())
