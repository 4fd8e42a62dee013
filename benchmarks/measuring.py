"""What the benchmarks share: timing a whole command, and the JUnit files that the peer is timed on."""

import os
import random
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

FLAKEWARDEN = Path(sys.executable).with_name("flakewarden")


@dataclass(frozen=True, order=True)
class Cost:
    """The wall time and the peak memory of one command."""

    seconds: float
    megabytes: float


def measure(*command, cwd, **variables):
    """Runs a command, and returns its cost with start-up included."""
    start = time.perf_counter()
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    child = subprocess.Popen([*map(str, command)], cwd=cwd, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{command} exited with status {child.returncode}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def write_junit(folder):
    """Writes 400,000 results in 200 files. Twenty tests fail one run in ten."""
    chance = random.Random(0)
    folder.mkdir()
    for run in range(200):
        with open(folder / f"run{run:03}.xml", "w") as out:
            day, hour = divmod(run, 20)
            out.write(f'<testsuites><testsuite name="unit" timestamp="2026-05-{day + 1:02}T{hour:02}:30:00">')
            for test in range(2000):
                out.write(
                    f'<testcase classname="suite.test_part{test // 40}.Cases" name="test_{test}[half]" time="0.02">'
                )
                if test < 20 and chance.random() < 0.1:
                    out.write('<failure message="ValueError: no">here</failure>')
                out.write("</testcase>")
            out.write("</testsuite></testsuites>")


def peer_on_junit(folder):
    """Returns the cost of flaky-tests-detection, from the files to its list of flaky tests."""
    windows = "--grouping-option runs --window-size 20 --window-count 10 --top-n 20"
    command = f"{Path(sys.executable).with_name('flaky')} --junit-files {folder} {windows} 2>/dev/null"
    return measure("sh", "-c", command, cwd=folder.parent)
