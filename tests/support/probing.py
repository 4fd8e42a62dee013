"""Runs a test's body under the probe's recorder in this process, which is far quicker than a trial."""

import ast
import math
import os
from textwrap import dedent, indent
from unittest import TestCase

import numpy as np
from _pytest.assertion.rewrite import rewrite_asserts

from bot.probe.frames import ProjectCode
from bot.probe.measuring.hook import Hook
from bot.probe.measuring.instrument import instrument
from bot.probe.measuring.recorder import Recorder
from bot.probe.measuring.taps import HOOK
from bot.trials.worker_events import EventReader

FILE = "test_probed.py"


class Probed:
    """A test whose body begins on line 2. It can use `np`, `math`, a `self` of unittest's, and its seeded `rng`."""

    def __init__(self, body, *, watched=True, by_pytest=True, carry_past=(), faults=False):
        self.source = "def test(self, rng):\n" + indent(dedent(body).strip("\n"), "    ") + "\n"
        tree = ast.parse(self.source)
        rewrite = (lambda tree: rewrite_asserts(tree, self.source.encode())) if by_pytest else None
        if watched:
            instrument(tree, rewrite)
        elif rewrite:
            rewrite(tree)
        project = ProjectCode("/nowhere")
        project.adopt(os.path.abspath(FILE))
        carried = [(site.family, [(frame.file, frame.line) for frame in site.frames]) for site in carry_past]
        options = {"carry_past": carried, "faults_at": [(FILE, None)] * faults, "record_locals": True}
        self._recorder = Recorder(project, options)
        self._reader = EventReader(0, None)
        self.names = {"np": np, "math": math, HOOK: Hook(self._recorder)}
        exec(compile(tree, os.path.abspath(FILE), "exec"), self.names)

    def run(self, seed=1):
        """Returns the `TrialRun`. What the test raised is left in `error`."""
        self.error = None
        self._recorder.begin("test")
        try:
            self.names["test"](TestCase(), np.random.default_rng(seed))
        except Exception as error:
            self.error = error
        recording = self._recorder.end(self.error)
        event = {
            "status": "failed" if self.error else "passed",
            "failure": f"{type(self.error).__name__}: {self.error}" if self.error else None,
            "sites": recording.new_sites,
            "readings": recording.readings,
            "bounds": recording.bounds,
            "ended_by": recording.ended_by,
        }
        rest = {"reason": "", "seconds": 0, "own_seed": False, "withheld": [], "observed": {}}
        return self._reader.read("test", seed, event | rest)

    def text_at(self, site):
        frame = site.frames[-1]
        return self.source.splitlines()[frame.line - 1][frame.column : frame.end_column]
