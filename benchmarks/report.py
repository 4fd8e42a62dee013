"""The report of 50,000 failing tests on 20 platforms: the time to write it, its first page, and its list of tests.

    uv run --group benchmarks python benchmarks/report.py [--everywhere] [--keep FOLDER]

The tests are the cases of 10,000 functions, in six commits. A quarter of the functions are flaky, and the rest broke at
one commit or another, each in its own words. A function fails on one, two or all of the platforms, and with
--everywhere on all. The peer is `status --json`, which judges the same history and writes no page.
"""

import argparse
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from measuring import FLAKEWARDEN, measure

from tests.support.browser import chromium

FUNCTIONS, CASES, PLATFORMS, COMMITS = 10_000, 5, 20, 6
START = datetime(2026, 5, 1, tzinfo=UTC)


def build(database, functions, everywhere):
    from bot.history.store import open_history
    from collectors.records import Failure, Job, Outcome, ParsedFile, Result, Signature

    chance = random.Random(0)
    plans = []
    for number in range(functions):
        file = f"test/area{number // 1000}/test_part{number // 20}.py"
        word = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=8))
        signature = Signature(exception="RuntimeError", message=f"no kernel for {word}", file=f"{word}.py", line=7)
        spread = PLATFORMS if everywhere else chance.choice([1, 1, 2, PLATFORMS])
        plans.append(
            {
                "cases": [f"{file}::TestOps::test_{word}[float{8 * 2**case}]" for case in range(CASES)],
                "failure": (Failure(signature, f"{word}.py:7: in launch\nE   RuntimeError: no kernel for {word}"),),
                "platforms": set(chance.sample(range(PLATFORMS), spread)),
                "is_flaky": number % 4 == 0,
                "commit": chance.randrange(COMMITS - 2),
            }
        )
    # With so many passes beside them, no job's failures are taken for an outage.
    steady = [f"test/steady/test_part{number // 100}.py::test_{number}" for number in range(4 * functions * CASES)]
    with open_history(database) as history:
        for commit in range(COMMITS):
            for platform in range(PLATFORMS):
                passed, results = list(steady), []
                for plan in plans:
                    fails = commit == plan["commit"] if plan["is_flaky"] else commit >= plan["commit"]
                    if not fails or platform not in plan["platforms"]:
                        passed += plan["cases"]
                    elif plan["is_flaky"]:
                        results += [Result(case, Outcome.PASSED, plan["failure"], passes=1) for case in plan["cases"]]
                    else:
                        results += [Result(case, Outcome.FAILED, plan["failure"]) for case in plan["cases"]]
                job = Job(
                    run=str(commit),
                    time=START + timedelta(days=commit),
                    platform=f"platform{platform}",
                    commit=f"{commit + 1:02x}" * 20,
                    url=f"https://ci.example.org/{commit}/{platform}",
                )
                history.add(job, [ParsedFile(passed=tuple(passed), results=tuple(results), digest="log")])


def look_at(site, tests):
    with chromium() as browser:
        page = browser.new_page()
        loaded = []
        page.on("request", lambda request: loaded.append(urlsplit(request.url)))
        page.goto((site / "index.html").as_uri())
        size = sum(Path(url2pathname(url.path)).stat().st_size for url in loaded if url.scheme == "file")
        print(f"the first page, with all that it loads: {size / 1000:.0f} kB")

        began = time.perf_counter()
        page.goto((site / "tests.html").as_uri())
        opened = time.perf_counter()
        count = page.inner_text("#count")
        page.get_by_role("searchbox").fill("part7.py float64")
        searched = time.perf_counter()
        print(f"the list of tests: {(site / 'tests.js').stat().st_size / 1e6:.1f} MB; it says: {count}")
        print(f"it opens in {opened - began:.1f} s, and is searched in {searched - opened:.2f} s")

        page.evaluate("() => { flakewarden.list = (data) => (window.pages = data.tests.map(([page]) => page)) }")
        page.add_script_tag(url="tests.js")
        reached = sum((site / "tests" / f"{name}.html").exists() for name in set(page.evaluate("window.pages")))
        print(f"tests that the list links to a page: {reached:,} of {tests:,}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--everywhere", action="store_true", help="every test fails on all the platforms")
    parser.add_argument("--keep", type=Path, help="leave the histories and the reports in this folder")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.keep or Path(scratch)).resolve()
        sizes = {"tenth": FUNCTIONS // 10, "full": FUNCTIONS}
        folder.mkdir(exist_ok=True)
        with ProcessPoolExecutor(2) as pool:  # apart, or the commands would inherit the builder's peak memory
            list(pool.map(build, [folder / f"{label}.db" for label in sizes], sizes.values(), [given.everywhere] * 2))
        peer = measure(FLAKEWARDEN, "status", "--json", cwd=folder, FLAKEWARDEN_DB="full.db")
        tenth, full = (
            measure(FLAKEWARDEN, "report", "--out", label, cwd=folder, FLAKEWARDEN_DB=f"{label}.db") for label in sizes
        )
        files = [path.stat().st_size for path in (folder / "full").rglob("*.*")]
        print(f"status --json: {peer.seconds:.1f} s, {peer.megabytes:.0f} MB")
        print(
            f"report: {full.seconds:.1f} s, {full.seconds / peer.seconds:.1f}x the peer's time, "
            f"{full.megabytes:.0f} MB; {full.seconds / tenth.seconds:.1f}x the time of a tenth of the size; "
            f"{len(files):,} files of {sum(files) / 1e6:.0f} MB"
        )
        look_at(folder / "full", FUNCTIONS * CASES)


if __name__ == "__main__":
    main()
