"""A small history with something for every page of the report, and the pieces to build others."""

import random
from datetime import UTC, datetime, timedelta

from collectors.records import Failure, Flaw, Job, Kind, Outcome, ParsedFile, Problem, Result, Signature

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
NOW = MONDAY + timedelta(days=20)
MATMUL, CONV = "tests/test_ops.py::test_matmul[float32]", "tests/test_ops.py::TestConv::test_pad"
SOFTMAX, DOWNLOAD = "tests/test_nn.py::test_softmax", "tests/test_hub.py::test_download"
OWN_FAULT = "tests/test_nn.py::test_dropout"
STEADY = tuple(f"tests/test_core.py::test_case_{number}" for number in range(30))
HOSTILE = "</script></title><img src=x onerror=window.broken=1>\"'><svg/onload=window.broken=1>{{7*7}}`&amp;"
HOSTILE_TEST = f"=cmd|../../x.py::test_x[{HOSTILE}]"
HOSTILE_URL = "javascript:window.broken=1//https://ci.example.org"


def near_zero(error=3e-6, line=41):
    signature = Signature(
        Kind.TOLERANCE,
        "numpy.assert_allclose",
        "AssertionError",
        "Not equal to tolerance rtol=1e-05, atol=0",
        "tests/helpers.py",
        line,
        f"check_{line}",
        rtol=1e-5,
        atol=0.0,
        max_abs=error,
        max_rel=error * 5000,
        mismatched=2,
        total=4096,
    )
    return Failure(signature, f"E   Max absolute difference: {error}")


NAN = Failure(Signature(Kind.NAN, "numpy.assert_allclose", "AssertionError", "nan location mismatch", "nn.py", 7))
REFUSED = Failure(Signature(Kind.NETWORK, None, "ConnectionError", "Connection refused", "hub.py", 12), "refused")


def failed(test, failure, passes=0, seconds=None):
    return Result(test, Outcome.PASSED if passes else Outcome.FAILED, (failure,), passes, seconds)


def add(history, number, results=(), *, tests=STEADY, hours=12, problems=(), **facts):
    """The job of commit `number`, in which those of `tests` that have no result passed."""
    usual = {"platform": "cuda", "commit": f"{number + 0xABC:x}" * 10, "url": f"https://ci.example.org/job/{number}"}
    job = Job(str(number), MONDAY + timedelta(hours=hours * number), **usual | {"seconds": 600.0} | facts)
    passed = tuple(test for test in tests if test not in {result.test for result in results})
    history.add(
        job, [ParsedFile(passed=passed, results=tuple(results), problems=problems, name="test.log", digest="1")]
    )


def fill(history):
    """Over 40 commits: two flakes with one cause, a breakage on ROCm, a suspect, and a pull request's own fault."""
    rng, tests = random.Random(1), (*STEADY, MATMUL, CONV, SOFTMAX, DOWNLOAD, OWN_FAULT)
    for number in range(40):
        for platform in ("cuda", "rocm"):
            results = []
            if number % (5 if platform == "cuda" else 12) == 2:
                results.append(failed(MATMUL, near_zero(rng.uniform(1e-6, 9e-6))))
            if platform == "cuda" and number in (30, 38):
                results.append(failed(CONV, near_zero(), passes=1, seconds=20))
            if platform == "rocm" and number >= 34:
                results.append(failed(SOFTMAX, NAN))
            if platform == "cuda" and number == 36:
                results.append(failed(DOWNLOAD, REFUSED))
            add(history, number, results, tests=tests, platform=platform)
    add(history, 20, [failed(OWN_FAULT, NAN)], tests=tests, name="pull", branch="topic", pr=7, commit="f" * 40)
    history.add_gap(Job("gone", MONDAY + timedelta(days=18), platform="cuda"), "the log has expired")
    add(history, 21, tests=(), name="docs", problems=(Problem(Flaw.NO_TESTS, "no runner's output was found"),))


def add_outage(history):
    add(history, 40, [failed(test, REFUSED) for test in STEADY], platform="rocm")


def add_notes(history, root, text="ROCm gives wrong results", test=MATMUL, url="https://github.example.org/issues/12"):
    """A quarantine list, two skips with a trial, two measured assertions and two actions."""
    time = (NOW - timedelta(days=1)).isoformat()
    (root / "flakewarden-quarantine.toml").write_text(
        f"[[quarantine]]\ntest = '''{test}'''\nfailure = '''{text}'''\nfingerprint = 'ab'\nmax_error = 9e-5\n"
        f"issue = '{url}'\ndate = 2026-03-10\n"
    )
    skip = {"file": "tests/test_nn.py", "platform": "rocm", "code": "@skipIfRocm", "reason": text, "stance": "defect"}
    skips = [
        skip | {"key": "b", "line": 90, "tests": ["test_young"], "issue": None, "since": "2026-01-01T00:00:00+00:00"},
        skip | {"key": "a", "line": 8, "tests": [test], "issue": url, "since": "2021-03-01T00:00:00+00:00"},
    ]
    history.put_note("skips", "listing", {"version": 1, "time": time, "skips": skips})
    trial = {"version": 1, "platform": "rocm", "passes": 20, "needed": 20, "problem": None, "time": time}
    trial["source"] = {"context": "", "files": {}}
    history.put_note("skip-trial", "rocm|a", trial | {"key": "a", "decision": "keep", "failure": text})
    history.put_note("skip-trial", "rocm|b", trial | {"key": "b", "decision": "remove", "failure": None})
    site = {"version": 1, "platform": "cuda", "file": "tests/helpers.py", "line": 41, "function": "assert_allclose"}
    site |= {"dtype": "float32", "rtol": 1e-5, "atol": 0.0, "runs": 200, "failures": 0, "max_abs": 1e-6, "time": time}
    history.put_note("headroom", "a", site | {"test": CONV, "used": 0.82, "risk": "at_risk"})
    history.put_note("headroom", "b", site | {"test": test, "used": "inf", "risk": "failed", "failures": 3})
    history.put_note("headroom", "c", site | {"test": STEADY[0], "used": 0.1, "risk": "ok"})
    action = {"time": time, "tests": [test], "platform": "cuda", "title": text, "url": url}
    actions = [
        action | {"action": "open_issue", "number": 12, "reason": "It failed 8 of 40 runs."},
        action | {"action": "open_pr", "number": 13, "reason": text},
    ]
    history.put_note("ledger", "actions", actions)
    history.put_note("ledger", "issues", {test: {"number": 12, "url": url}})


def add_hostile(history, root):
    """Markup in every text that a log, a job or a note can hold, and a script where each link goes."""
    signature = Signature(Kind.TOLERANCE, HOSTILE, HOSTILE, HOSTILE, HOSTILE, 1, HOSTILE, 1e-5, 0.0, 1e-6, 1e-2)
    results = [failed(test, Failure(signature, HOSTILE), passes=1) for test in (HOSTILE_TEST, f"{HOSTILE_TEST}2")]
    facts = {"platform": HOSTILE, "name": HOSTILE, "commit": HOSTILE, "url": HOSTILE_URL}
    add(history, 1, results, branch=HOSTILE, problems=(Problem(Flaw.CUT_SHORT, HOSTILE),), **facts)
    add(history, 30, [failed(test, Failure(signature, HOSTILE)) for test in STEADY], **facts)
    history.add_gap(Job(HOSTILE, MONDAY, **facts), HOSTILE)
    history.put_note(
        "collect", "last", {"version": 1, "ok": False, "time": NOW, "last_success": None, "errors": [HOSTILE]}
    )
    add_notes(history, root, HOSTILE, HOSTILE_TEST, HOSTILE_URL)
