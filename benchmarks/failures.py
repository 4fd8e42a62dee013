"""CPU time to read JUnit XML beside lxml's own tree of it, and a failure beside hostile text of growing length."""

import io
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np
from lxml import etree
from measuring import write_junit

from collectors.runners.junit.reader import read_junit
from collectors.signatures import MAX_TEXT, fingerprint, read_failure

HOSTILE = ("1", " ", "\n", "a.", "a/", "(", "E   ", "token=", "://a:", " x: array([", "a.cc:1: Failure\n")


def cpu_seconds(work):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(3))


def names_from_tree(content):
    cases = etree.fromstring(content).iter("testcase")
    return [(f"{case.get('classname')}::{case.get('name')}", len(case)) for case in cases]


def junit():
    with tempfile.TemporaryDirectory() as scratch:
        write_junit(Path(scratch, "xml"))
        files = [path.read_bytes() for path in Path(scratch, "xml").iterdir()]
    ours = cpu_seconds(lambda: [len(read_junit(io.BytesIO(content)).passed) for content in files])
    tree = cpu_seconds(lambda: [len(names_from_tree(content)) for content in files])
    print(f"400,000 JUnit results: {ours:.2f} s, {ours / tree:.2f} times the time to list them from lxml's tree")


def failures():
    try:
        np.testing.assert_allclose(np.linspace(1, 2, 500), np.linspace(1, 2.001, 500))
    except AssertionError:
        text = traceback.format_exc()
    seconds = cpu_seconds(lambda: [fingerprint(read_failure(text).signature) for _ in range(1000)])
    print(f"One numpy failure: {seconds:.2f} ms")
    worst, growth = max(hostile(start, unit) for start in ("", text) for unit in HOSTILE)
    print(f"The slowest hostile failure of {MAX_TEXT:,} characters: {worst:.2f} s, {growth:.1f} times a quarter of it")


def hostile(start, unit):
    whole = (start + unit * MAX_TEXT)[:MAX_TEXT]
    seconds = cpu_seconds(lambda: read_failure(whole))
    return seconds, seconds / cpu_seconds(lambda: read_failure(whole[: MAX_TEXT // 4]))


if __name__ == "__main__":
    junit()
    failures()
