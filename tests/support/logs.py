"""Ways to look at a report, and to make a log with a real runner."""

import os
import subprocess
import sys
import textwrap

from collectors.reading import read_text


def read(text):
    return read_text(textwrap.dedent(text).lstrip("\n"))


def failed(report):
    """Each failed test, with what its last failure says."""
    return {result.test: result.failures[-1].signature for result in report.results if result.outcome == "failed"}


def tries(report):
    return {result.test: (result.outcome, len(result.failures), result.passes) for result in report.results}


def passes(report):
    return len(report.passed) + report.unnamed_passed


def skips(report):
    return len(report.skipped) + report.unnamed_skipped


def flaws(report):
    return {problem.flaw for problem in report.problems}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    return folder


def output_of(folder, *command, **variables):
    outer = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "CI", "COLUMNS"))}
    environment = outer | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUNBUFFERED": "1"} | variables
    return subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout


def pytest_output(folder, flags="", **variables):
    return output_of(folder, sys.executable, "-m", "pytest", "--assert=plain", *flags.split(), **variables)
