import gzip
import json
import zipfile

import pytest

LOG = """=== test session starts ===
collecting ... collected 3 items
a.py::test_a PASSED [ 33%]
a.py::test_s SKIPPED (no GPU) [ 66%]
a.py::test_b\x07 FAILED [100%]
=== FAILURES ===
___ test_b\x07 ___
a.py:4: in test_b
    np.testing.assert_allclose(got, want, rtol=1e-5)
E   AssertionError:
E   Not equal to tolerance rtol=1e-05, atol=0
E
E   Mismatched elements: 1 / 200 (0.5%)
E   Max absolute difference: 3.e-07
E   Max relative difference: inf
=== 1 failed, 1 passed, 1 skipped in 1.00s ===
"""
# `parse` runs inside users' CI jobs, so it has to start quickly.
HEAVY = {"sqlalchemy", "numpy", "pandas", "scipy", "pydantic", "jinja2", "rich", "lxml", "requests", "bot.settings"}


def imports_of(done):
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.slow
def test_json_from_standard_input_without_the_heavy_libraries(flakewarden):
    done = flakewarden("parse", "-", "--json", input=LOG, PYTHONPROFILEIMPORTTIME=1)
    answer = json.loads(done.stdout)
    assert (answer["totals"], answer["problems"]) == ({"passed": 1, "failed": 1, "skipped": 1}, [])
    assert [result["outcome"] for result in answer["results"]] == ["failed", "passed", "skipped"]
    signature = answer["results"][0]["signature"]
    assert (signature["kind"], signature["atol"], signature["max_rel"], signature["line"]) == ("tolerance", 0, "inf", 4)
    imported = imports_of(done)
    assert "collectors.reading" in imported
    assert not imported & HEAVY


def test_text_from_a_compressed_log_that_was_cut_short(flakewarden, tmp_path):
    (tmp_path / "job.log.gz").write_bytes(gzip.compress(LOG.rpartition("=== 1")[0].encode()))
    text = flakewarden("parse", "job.log.gz").stdout
    assert "FAILED a.py::test_b\ufffd\n" in text
    assert "1 of 200 values differ" in text
    assert "atol is 0" in text
    assert (
        "job.log.gz: 1 passed, 1 failed, 1 skipped (pytest)\n  Warning: pytest never printed its closing line" in text
    )
    assert not (tmp_path / ".flakewarden").exists()


def test_an_archive_is_added_up(flakewarden, tmp_path):
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr("test.txt", LOG)
        archive.writestr("lint.txt", "nothing to do")
        archive.writestr("more.xml", '<testsuite><testcase classname="T" name="test_c"/></testsuite>')
    answer = flakewarden.json("parse", "run.zip")
    assert answer["totals"] == {"passed": 2, "failed": 1, "skipped": 1}
    assert [(problem["file"], problem["flaw"]) for problem in answer["problems"]] == [("run.zip/lint.txt", "no_tests")]


@pytest.mark.slow
def test_bad_input_gets_a_message(flakewarden, tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(LOG.encode())[:40])
    assert "does not exist" in flakewarden("parse", "absent.log", status=2).stderr
    assert "cannot be read" in flakewarden("parse", "cut.gz", status=2).stderr


def test_a_green_log_loads_no_signatures_and_no_other_command(flakewarden, tmp_path):
    (tmp_path / "job.log").write_text("=== test session starts ===\na.py::test_a PASSED\n=== 1 passed in 1.00s ===\n")
    done = flakewarden("parse", "job.log", PYTHONPROFILEIMPORTTIME=1)
    imported = imports_of(done)
    assert "collectors.runners.registry" in imported
    assert not imported & {*HEAVY, "collectors.signatures"}
    assert {name.split(".")[1] for name in imported if name.startswith("bot.")} <= {"cli", "support"}
