"""How quickly `serve` answers on the history of `scale.py`, each page beside the server's own smallest answer.

uv run python benchmarks/live.py [--database FILE]
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import requests
from measuring import FLAKEWARDEN
from scale import build

PAGES = ("healthz", "", "tests.js", "causes.html", "platforms.html", "trends.html", "api/v1/tests?q=op1", "tests.csv")


def milliseconds(url):
    start = time.perf_counter()
    requests.get(url, timeout=600).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def time_pages(server):
    start = time.perf_counter()
    url = next(found[1] for line in server.stderr if (found := re.search(r"report is at (\S+)", line)))
    while not (tests := requests.get(url + "api/v1/tests", timeout=600)).ok:
        time.sleep(0.2)
    print(f"first verdicts after {time.perf_counter() - start:.1f} s")
    pages = (*PAGES, f"tests/{tests.json()['tests'][0]['id']}.html")
    times = {page: statistics.median(milliseconds(url + page) for _ in range(9)) for page in pages}
    for page, taken in times.items():
        print(f"/{page}: {taken:.0f} ms, {taken / times['healthz']:.1f}x /healthz")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", type=Path, help="a history to use, in place of building one")
    given = parser.parse_args().database
    with tempfile.TemporaryDirectory() as folder:
        database = str(given.resolve() if given else Path(folder, "history.db"))
        if not given:
            with ProcessPoolExecutor(1) as pool:
                pool.submit(build, database, 200_000).result()
        variables = {name: value for name, value in os.environ.items() if not re.match("GITHUB_|FLAKEWARDEN_", name)}
        command, variables["FLAKEWARDEN_DB"] = [FLAKEWARDEN, "serve", "--port", "0"], database
        with subprocess.Popen(command, cwd=folder, env=variables, stderr=subprocess.PIPE, text=True) as server:
            try:
                time_pages(server)
            finally:
                server.terminate()
            print(f"peak memory: {os.wait4(server.pid, 0)[2].ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
