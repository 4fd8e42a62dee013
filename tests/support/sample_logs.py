"""The lines of small logs, each with one pass and one failure."""

from dataclasses import replace

PYTEST = """=== test session starts ===
collecting ... collected 2 items

a.py::test_a[é b] PASSED [ 50%]
a.py::test_b FAILED [100%]

=== FAILURES ===
___ test_b ___
a.py:4: in test_b
    check()
E   KeyError: 'x'
=== 1 failed, 1 passed in 1.00s ===""".splitlines()
GTEST = """[==========] Running 2 tests from 1 test suite.
[ RUN      ] A.Fine
[       OK ] A.Fine (0 ms)
[ RUN      ] A.Bad
a.cc:3: Failure
Failed
[  FAILED  ] A.Bad (1 ms)
[==========] 2 tests from 1 test suite ran. (1 ms total)
[  PASSED  ] 1 test.
[  FAILED  ] 1 test, listed below:
[  FAILED  ] A.Bad

 1 FAILED TEST""".splitlines()
UNITTEST = f"""test_a (m.T) ... ok
test_b (m.T) ... ERROR

{"=" * 70}
ERROR: test_b (m.T)
{"-" * 70}
OSError: x

{"-" * 70}
Ran 2 tests in 0.1s

FAILED (errors=1)""".splitlines()


def story(report):
    """What must stay the same however a log was saved."""
    return replace(report, time=None, seconds=None, digest="")
