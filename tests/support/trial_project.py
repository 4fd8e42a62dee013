"""A small project in a folder, to run real trials in."""

import os
import sys
from pathlib import Path
from textwrap import dedent

from bot.settings.trials import TrialSettings
from bot.trials.local import run_trial
from bot.trials.model import Trial
from bot.trials.project import Project


class Sample:
    def __init__(self, folder, python=sys.executable):
        self.folder, self.python = Path(folder).resolve(), str(python)

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(dedent(text).lstrip("\n"))
        return self

    def project(self, **settings):
        # Plugins take longer to load than most of these tests take to run.
        options = {"workers": 1, "pytest_args": ["--disable-plugin-autoload"] * (self.python == sys.executable)}
        options["hash_seeds"] = 1  # each takes a process, and most of these tests need only one
        return Project(self.folder, self.python, TrialSettings(**options | settings))

    def run(self, *tests, settings=None, **options):
        return run_trial(Trial(tests, **options), self.project(**settings or {}))

    def contents(self):
        """Every folder and file, with its bytes."""
        paths = (path for path in self.folder.rglob("*") if ".git" not in path.parts)
        return {os.path.relpath(path, self.folder): path.is_file() and path.read_bytes() for path in paths}


def by_name(outcome):
    """Each test's runs, by the last part of its id."""
    return {test.rpartition("::")[2]: runs for test, runs in outcome.by_test().items()}


def said(runs):
    """What each run's failure said: these tests report a value by failing with it."""
    return [run.failure.excerpt.strip().splitlines()[-1] for run in runs]
