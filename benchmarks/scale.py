"""`status`, a dry `act` and `report` on a history of PyTorch's size, beside flaky-tests-detection on 400,000 results.

    uv run --group benchmarks python benchmarks/scale.py
    .ci/postgres uv run --group benchmarks python benchmarks/scale.py --postgres

The full size is 200,000 tests on 10 platforms, in 50 commits of 40 shards: 20,000 jobs and 100 million results.
Files are dealt to shards anew for each commit, 3% of the tests are skipped, and 5,000 tests fail on some platforms.
A tenth of the size has a tenth of the tests, shards and failures.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from measuring import FLAKEWARDEN, measure, peer_on_junit, write_junit

PLATFORMS, COMMITS, SHARD, FILE = 10, 50, 5000, 100
START = datetime(2026, 5, 1, tzinfo=UTC)
FAILURE = """\
{file}:{line}: in {function}
    np.testing.assert_allclose(got, want, rtol=1e-5)
E   AssertionError:
E   Not equal to tolerance rtol=1e-05, atol=0
E
E   Mismatched elements: 2 / 4096 (0.0488%)
E   Max absolute difference among violations: {error:.6e}
E   Max relative difference among violations: {relative:.6f}
E    ACTUAL: array([ 1.204113, -0.388012,  2.50331 , ...,  0.771204], dtype=float32)
E    DESIRED: array([ 1.204113, -0.388012,  2.50331 , ...,  0.771204], dtype=float32)
"""


def name(test):
    return f"test/area{test // 5000}/test_part{test // FILE}.py::TestOps::test_op{test % 4000}[cuda-float32]"


def jobs(tests):
    from collectors.records import Job, Outcome, ParsedFile, Result
    from collectors.signatures import read_failure

    chance, names = random.Random(0), [name(test) for test in range(tests)]
    failing = chance.sample(range(tests), tests // 40)
    skipped = set(chance.sample(range(tests), tests * 3 // 100)) - set(failing)
    plan = {
        test: (chance.sample(range(PLATFORMS), chance.choice([1, 1, 2, 10])), chance.randrange(COMMITS))
        for test in failing
    }

    def fails(test, platform, commit):
        platforms, when = plan[test]
        return platform in platforms and (
            commit == when or (commit > when if test % 50 == 0 else chance.random() < 0.05)
        )

    def failure(test):
        error, file = chance.uniform(1e-7, 9e-7), names[test].partition("::")[0]
        text = FAILURE.format(
            file=file, line=test % FILE + 1, function=f"test_op{test}", error=error, relative=error * 1e3
        )
        return Result(names[test], Outcome.FAILED, (read_failure(text),))

    files = list(range(0, tests, FILE))
    for commit in range(COMMITS):
        chance.shuffle(files)
        for shard in range(tests // SHARD):
            members = {test for first in files[shard :: tests // SHARD] for test in range(first, first + FILE)}
            steady = tuple(names[test] for test in sorted(members - skipped - plan.keys()))
            skips, shaky = tuple(names[test] for test in members & skipped), sorted(members & plan.keys())
            for platform in range(PLATFORMS):
                red = [test for test in shaky if fails(test, platform, commit)]
                passed = steady + tuple(names[test] for test in shaky if test not in red)
                job = Job(
                    run=str(commit),
                    time=START + timedelta(hours=12 * commit),
                    platform=f"platform{platform}",
                    name=f"test {shard}",
                    branch="main",
                    commit=f"{commit + 1:02x}" * 20,
                    seconds=1800.0,
                    url=f"https://ci.example.org/{commit}/{platform}/{shard}",
                )
                yield job, ParsedFile(passed=passed, skipped=skips, results=tuple(map(failure, red)), digest="log")


def build(where, tests):
    """Returns the database's size in bytes."""
    from bot.history.store import open_history

    with open_history(where) as history:
        for job, report in jobs(tests):
            history.add(job, [report])
        if not history.database.is_sqlite:
            with history.database.reading() as connection:
                return connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar()
    return os.path.getsize(where)


def new_database(folder, label, postgres):
    if not postgres:
        return str(folder / f"{label}.db")
    import psycopg

    server, database = os.environ["TEST_POSTGRES_URL"], f"{label}_{time.time_ns()}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {database}")
    return f"{server.rpartition('/')[0]}/{database}"


def one_more_job(folder, where, turn):
    lines = [
        "=== test session starts ===",
        *(f"{name(test)} PASSED" for test in range(SHARD)),
        "=== 5000 passed in 9.00s ===",
    ]
    (folder / "job.log").write_text("\n".join(lines))
    facts = ("--run", f"more{turn}", "--platform", "platform0", "--time", START.isoformat())
    return measure(FLAKEWARDEN, "ingest", "job.log", *facts, cwd=folder, FLAKEWARDEN_DB=where).seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--postgres", action="store_true", help="use the server that TEST_POSTGRES_URL names")
    postgres = parser.parse_args().postgres
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sizes = {"tenth": 20_000, "full": 200_000}
        where = {label: new_database(folder, label, postgres) for label in sizes}
        with ProcessPoolExecutor(2) as pool:  # apart, or the commands would inherit the builder's peak memory
            _, size = pool.map(build, where.values(), sizes.values())
        print(f"database: {size / 2**20:.0f} MB, {size / (sizes['full'] * PLATFORMS * COMMITS):.2f} bytes a result")
        write_junit(folder / "junit")
        peer = min(peer_on_junit(folder / "junit") for _ in range(2))
        print(f"flaky-tests-detection on 400,000 results: {peer.seconds:.1f} s")
        for command in (("status", "--json"), ("act", "--json"), ("report", "--out", "site")):
            tenth, full = (measure(FLAKEWARDEN, *command, cwd=folder, FLAKEWARDEN_DB=where[label]) for label in sizes)
            print(
                f"{command[0]}: {full.seconds:.1f} s, {full.seconds / peer.seconds:.2f}x the peer's time, "
                f"{full.megabytes:.0f} MB; {full.seconds / tenth.seconds:.1f}x the time of a tenth of the size"
            )
        turns = [
            (
                one_more_job(folder, where["full"], turn),
                one_more_job(folder, new_database(folder, f"empty{turn}", postgres), turn),
            )
            for turn in range(7)
        ]
        full, empty = map(statistics.median, zip(*turns, strict=True))
        print(f"one more job: {full:.2f} s, {full / empty:.2f}x its time in an empty history")


if __name__ == "__main__":
    main()
