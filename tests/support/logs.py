"""Ways to look at a report, and to make a log: with a real runner, or small for a stand-in to serve."""

import hashlib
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


def sha(seed):
    return hashlib.sha1(str(seed).encode()).hexdigest()


def pytest_log(passed=("test_a",), failed=()):
    """`pytest -v` on tests/test_shop.py."""
    lines = ["=" * 20 + " test session starts " + "=" * 20, f"collected {len(passed) + len(failed)} items", ""]
    lines += [f"tests/test_shop.py::{name} PASSED" for name in passed]
    lines += [f"tests/test_shop.py::{name} FAILED" for name in failed]
    if failed:
        lines += ["", "=" * 20 + " FAILURES " + "=" * 20]
    for name in failed:
        lines += ["_" * 20 + f" {name} " + "_" * 20, "", f"    def {name}():", ">       assert total() == 4"]
        lines += ["E       assert 3 == 4", "", "tests/test_shop.py:7: AssertionError"]
    counts = [f"{len(names)} {word}" for names, word in ((failed, "failed"), (passed, "passed")) if names]
    return "\n".join([*lines, "=" * 20 + f" {', '.join(counts)} in 0.12s " + "=" * 20, ""])


def junit_xml(passed=("test_a",), failed=()):
    cases = [f'<testcase classname="tests.test_shop" name="{name}"/>' for name in passed]
    failure = '<failure message="assert 3 == 4">E   assert 3 == 4\n\ntests/test_shop.py:7: AssertionError</failure>'
    cases += [f'<testcase classname="tests.test_shop" name="{name}">{failure}</testcase>' for name in failed]
    return f'<?xml version="1.0"?><testsuites><testsuite name="pytest">{"".join(cases)}</testsuite></testsuites>'
