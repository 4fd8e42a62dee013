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
    """Writes files into a folder, and runs trials there with settings that suit a quick test."""

    def __init__(self, folder, python=sys.executable):
        self.folder = Path(folder).resolve()
        self.python = str(python)

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(dedent(text).lstrip("\n"))
        return self

    def project(self, **settings):
        options = {"workers": 1, "hash_seeds": 1}  # each hash seed takes a process, and most of these tests need one
        if self.python == sys.executable:  # another's pytest may be too old for the option
            # Plugins take longer to load than most of these tests take to run.
            options["pytest_args"] = ["--disable-plugin-autoload"]
        return Project(self.folder, self.python, TrialSettings(**options | settings))

    def run(self, *tests, settings=None, **options):
        return run_trial(Trial(tests, **options), self.project(**settings or {}))

    def contents(self):
        """Returns every file with its bytes, and every folder with False."""
        contents = {}
        for path in self.folder.rglob("*"):
            if ".git" not in path.parts:
                contents[os.path.relpath(path, self.folder)] = path.read_bytes() if path.is_file() else False
        return contents


def by_name(outcome):
    """Returns each test's runs, by the last part of its id."""
    return {test.rpartition("::")[2]: runs for test, runs in outcome.by_test().items()}


def said(runs):
    """Returns what each run's failure said: these tests report a value by failing with it."""
    return [run.failure.excerpt.strip().splitlines()[-1] for run in runs]
