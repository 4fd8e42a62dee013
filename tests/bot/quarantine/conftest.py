import subprocess
import sys
from pathlib import Path

import pytest

from bot.quarantine.checkout import Checkout
from bot.quarantine.gate import run_gated
from bot.quarantine.new_entries import entry_for, with_retry
from collectors.reading import read_text
from collectors.records import Outcome
from tests.support.logs import write


class Project:
    """A folder of tests that fail in the known way, and in others when FAULT names one."""

    pytest = (sys.executable, "-m", "pytest", "-pno:cacheprovider")

    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        self.entries = []

    def write(self, files):
        write(self.folder, files)
        return self

    def script(self, name, text):
        self.write({name: f"#!/bin/sh\n{text}\n"})
        (self.folder / name).chmod(0o755)
        return f"./{name}"

    def quarantine(self, *command, retry=False):
        """Makes an entry for each test that fails in a plain run."""
        self._monkeypatch.setenv("FAULT", "")
        done = subprocess.run(command or self.pytest, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return self.quarantine_from(done.stdout, retry=retry)

    def quarantine_from(self, log, retry=False):
        read = Checkout(self.folder, Path()).read
        for result in read_text(log).results:
            if result.outcome is Outcome.FAILED:
                entry = entry_for(result.test, None, [one.signature for one in result.failures], read=read)
                self.entries.append(with_retry(entry, None) if retry else entry)
        assert self.entries, log
        return self

    def gate(self, *command, fault=""):
        self._monkeypatch.setenv("FAULT", fault)
        return run_gated(command or self.pytest, self.entries, None, self.folder)

    def is_green(self, *command, fault=""):
        result = self.gate(*command, fault=fault)
        assert (result.status, result.objections) == (0, ())
        return bool(result.excuses)

    def why_red(self, *command, fault=""):
        result = self.gate(*command, fault=fault)
        assert result.status != 0
        return " | ".join(result.objections)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # a file may be rewritten within one tick of its clock
    return Project(tmp_path, monkeypatch)
