"""Small logs and JUnit files, for the stand-in services to serve."""

import hashlib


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
