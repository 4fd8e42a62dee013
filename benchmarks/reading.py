"""Reading logs, beside a plain Python loop over their lines.

    python benchmarks/reading.py [speed] [memory] [hostile] [start]

Times are CPU seconds, the best of a few turns, so other work on the machine matters little.
"""

import io
import random
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from collectors.reading import read_report

TESTS = 50_000
STAMP, RESULT, SUMMARY = map(re.compile, (r"^\S+Z ", r"(\S+::\S+) (PASSED|FAILED|SKIPPED)", r"=+ .* in [\d.]+s"))


def node(number: int) -> str:
    return f"tests/ops/test_m{number // 500}.py::TestOps::test_op{number}[float32-cuda]"


def stamped(lines: Iterable[str]) -> bytes:
    return "".join(f"2026-03-04T10:00:00.{at:07}Z {line}\n" for at, line in enumerate(lines)).encode()


def pytest_log(lines: Iterable[str], counts: str = f"{TESTS} passed") -> bytes:
    return stamped(["=== test session starts ===", f"collected {TESTS} items", *lines, f"=== {counts} in 600.00s ==="])


def logs() -> dict[str, bytes]:
    numbers = range(TESTS)
    verdicts = ("PASSED [0.0120s]", "SKIPPED [0.0010s] (Only runs on cuda)")
    return {
        "pytest -v": pytest_log(f"{node(n)} PASSED [{n // 500:3}%]" for n in numbers),
        "PyTorch": pytest_log((f"{node(n)} {verdicts[n % 2]} [ 50%]" for n in numbers), f"{TESTS // 2} passed"),
        "pytest -v -n": pytest_log(f"{start}{node(n)} " for n in numbers for start in ("", "[gw0] [ 50%] PASSED ")),
        "unittest -v": stamped(f"test_op{n} (ops.test_m.TestOps.test_op{n}) ... ok" for n in numbers),
        "GoogleTest": stamped(
            line for n in numbers for line in (f"[ RUN      ] Ops.Op{n}", f"[       OK ] Ops.Op{n} (3 ms)")
        ),
        "a build": stamped(f"[{n // 500:3}%] Building CXX object src/CMakeFiles/ops.dir/op{n}.cc.o" for n in numbers),
    }


def line_loop(log: bytes) -> None:
    found = []
    for line in io.TextIOWrapper(io.BytesIO(log)):
        line = STAMP.sub("", line, count=1)
        if match := RESULT.match(line):
            found.append(match.groups())
        elif SUMMARY.match(line):
            break


def read(log: bytes) -> None:
    read_report(io.BytesIO(log))


def seconds(work: Callable[[bytes], None], log: bytes) -> float:
    start = time.process_time()
    work(log)
    return time.process_time() - start


def speed() -> None:
    for name, log in logs().items():
        ours, loop = map(min, zip(*[(seconds(read, log), seconds(line_loop, log)) for _ in range(7)], strict=True))
        print(f"{name:14}{len(log) / ours / 1e6:5.0f} MB/s, {ours / loop:.2f} of the line loop's time")


class Generated:
    """A stream that is never whole in memory."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.size = chunks, 0

    def read(self, size: int) -> bytes:
        chunk = next(self.chunks, b"")
        self.size += len(chunk)
        return chunk


def memory() -> None:
    """The worst case: a gigabyte in which every line names another test."""
    block = stamped(f"{node(n).replace('ops/', '@/')} PASSED [ 50%]" for n in range(2000))
    stream = Generated(block.replace(b"@", b"%d" % n) for n in range(10**9 // len(block) + 1))
    report = read_report(stream)  # type: ignore[arg-type]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{stream.size / 1e9:.2f} GB, {len(report.passed):,} named and {report.unnamed_passed:,} counted: {peak:.0f} MB"
    )


def hostile() -> None:
    for name, chunk in {"one line": b"a::b [" * 2**15, "noise": random.Random(1).randbytes(2**18)}.items():
        stream, start = Generated(iter([chunk] * (200 * 10**6 // len(chunk)))), time.process_time()
        read_report(stream)  # type: ignore[arg-type]
        print(f"200 MB of {name}: {time.process_time() - start:.1f} s")


def start() -> None:
    def child(*command: str, given: bytes = b"") -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [Path(sys.executable).with_name(command[0]), *command[1:]], input=given, capture_output=True, check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    log = pytest_log(
        [f"{node(1)} FAILED", "=== FAILURES ===", "___ TestOps.test_op1 ___", "E   KeyError: 3"], "1 failed"
    )
    turns = [(child("flakewarden", "parse", "-", given=log), child("pytest", "--version")) for _ in range(7)]
    ours, theirs = map(min, zip(*turns, strict=True))
    print(f"parse of a small failing log: {ours:.3f} s; pytest --version: {theirs:.3f} s")


if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in (memory, speed, hostile, start)}
    for wanted in sys.argv[1:] or benchmarks:
        benchmarks[wanted]()
