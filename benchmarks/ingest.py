"""From files to the history and to verdicts, beside a peer on the same files. The best of three turns each.

uv run --group benchmarks python benchmarks/ingest.py [FOLDER OTHER_FLAKEWARDEN]

With a folder of real logs, it times only their `ingest`, beside that of another installation of flakewarden.
"""

import itertools
import sys
import tempfile
from pathlib import Path

from measuring import FLAKEWARDEN, measure, peer_on_junit, write_junit

# The least that a script of one's own would do: find each line's result, and keep nothing.
LOOP = r"""
import re, sys
time, outcome, end = re.compile(r"\S+Z "), re.compile(r"(\S+::\S+) (PASSED|FAILED|SKIPPED)"), re.compile(r"=+ .* in \d")
for name in sys.argv[1:]:
    results = []
    for line in open(name):
        text = time.sub("", line, 1)
        if found := outcome.match(text):
            results.append(found.groups())
        elif end.match(text):
            break
"""


def write_logs(folder):
    """40 Actions logs of 50,000 passes each: 200 MB."""
    folder.mkdir()
    tests = [
        f"test/kernels/test_part{n // 400}.py::Cases::test_{n}[bfloat16-gpu] PASSED [{n // 500:3}%]"
        for n in range(50_000)
    ]
    lines = ["===== test session starts =====", "collected 50000 items", *tests, "===== 50000 passed in 900.00s ====="]
    for run in range(40):
        stamped = (f"2026-05-01T08:{run:02}:00.{number:07}Z {line}\n" for number, line in enumerate(lines))
        (folder / f"run{run}.log").write_text("".join(stamped))


def race(name, ours, peer):
    turns = [(ours(f"{name}{turn}.db"), peer().seconds) for turn in range(3)]
    mine, other = map(min, zip(*turns, strict=True))
    print(f"{name}: {mine:.2f} s beside {other:.2f} s, {other / mine:.2f}x the speed")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_junit(folder / "junit")
        write_logs(folder / "logs")

        def run(database, *command):
            return measure(FLAKEWARDEN, *command, cwd=folder, FLAKEWARDEN_DB=database).seconds

        race(
            "junit", lambda db: run(db, "ingest", "junit") + run(db, "status"), lambda: peer_on_junit(folder / "junit")
        )
        race(
            "logs",
            lambda db: run(db, "ingest", "logs"),
            lambda: measure(sys.executable, "-c", LOOP, *folder.glob("logs/*"), cwd=folder),
        )


def beside_another(logs, other):
    with tempfile.TemporaryDirectory() as scratch:
        turns = itertools.count()

        def ingest(program):
            return measure(program, "ingest", Path(logs).resolve(), cwd=scratch, FLAKEWARDEN_DB=f"{next(turns)}.db")

        race(logs, lambda _: ingest(FLAKEWARDEN).seconds, lambda: ingest(other))


if __name__ == "__main__":
    if sys.argv[1:]:
        beside_another(*sys.argv[1:])
    else:
        main()
