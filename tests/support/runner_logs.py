"""A small, whole log of each runner, in which one test passes and another fails."""

from tests.support.sample_logs import GTEST

RED_LOGS = {
    "gtest": "\n".join(GTEST),
    "acl": """\
Seed = 42
Running [1] 'NEON/Add/RunSmall@Shape=1x2'
  Wall clock/Wall clock time:    AVG=2.0000 us
Running [2] 'NEON/Add/RunKnown@Path=a/b'
EXPECTED ERROR: Expectation 'a == b' failed.
Running [3] 'NEON/Add/RunLarge@Shape=9x9'
ERROR: Expectation 'a == b' failed.
Executed 4 test(s) (1 passed, 1 expected failures, 1 failed, 0 crashed, 1 disabled) in 3 second(s)
""",
    "boost": """\
Running 2 test cases...
Entering test module "m"
o.cpp(3): Entering test suite "moon"
o.cpp(4): Entering test case "rise<a/b>"
o.cpp(4): warning: in "moon/rise<a/b>": condition x is not satisfied
o.cpp(4): Leaving test case "rise<a/b>"; testing time: 9us
o.cpp(6): Test case "moon/wane" is skipped because disabled
o.cpp(8): Entering test case "set"
o.cpp(9): fatal error: in "void tilt(int)": std::domain_error: too far
o.cpp(8): Leaving test case "set"; testing time: 9us
o.cpp(3): Leaving test suite "moon"; testing time: 30us
Leaving test module "m"; testing time: 40us

Test module "m" has failed with:
  1 test case out of 3 passed
  1 test case out of 3 failed
  1 assertion out of 1 failed
""",
    "cargo": """\
running 2 tests
.F
failures:

---- grid::area stdout ----
thread 'grid::area' (71) panicked at src/mesh.rs:40:9:
assertion `left == right` failed
  left: 1.5
 right: 2.0

failures:
    grid::area

test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.25s
""",
    "cppunit": """\
!!!FAILURES!!!
Test Results:
Run:  3   Failures: 1   Errors: 1


1) test: Band::gain (F) line: 31 band.cpp
double equality assertion failed
- Expected: 8
- Actual  : 8.25
- Delta   : 0.125


2) test: Band::taps (E)
uncaught exception of type std::exception (or derived).
- no taps
""",
    "doctest-cpp": """\
[doctest] doctest version is "2.4.12"
[doctest] run with "--help" for options
===============================================================================
grid.cpp:7:
DESCRIPTION: words
TEST SUITE: grid
TEST CASE:  refines
  once

grid.cpp:9: ERROR: CHECK( n == 4 ) is NOT correct!
  values: CHECK( 3 == 4 )

===============================================================================
grid.cpp:7:
DESCRIPTION: words
TEST SUITE: grid
TEST CASE:  refines
  twice

grid.cpp:9: ERROR: CHECK( n == 4 ) is NOT correct!
  values: CHECK( 3 == 4 )

===============================================================================
grid.cpp:7:
  Scenario: grows
     Given: a cell

grid.cpp:9: ERROR: CHECK( n == 4 ) is NOT correct!
  values: CHECK( 3 == 4 )

===============================================================================
[doctest] test cases: 5 | 3 passed | 2 failed | 0 skipped
[doctest] assertions: 9 | 8 passed | 1 failed |
[doctest] Status: FAILURE!
""",
    "go": """\
=== RUN   TestHuge
    mesh_test.go:5: takes an hour
--- SKIP: TestHuge (0.00s)
=== RUN   TestArea
=== RUN   TestArea/flat
=== PAUSE TestArea/flat
=== RUN   TestArea/bent
=== PAUSE TestArea/bent
=== CONT  TestArea/bent
=== CONT  TestArea/flat
    mesh_test.go:20: all is well
=== NAME  TestArea/bent
    mesh_test.go:22: too small
--- FAIL: TestArea (0.50s)
    --- FAIL: TestArea/bent (0.25s)
    --- PASS: TestArea/flat (0.25s)
FAIL
FAIL\tgeo/mesh\t0.250s
?   \tgeo/cmd\t[no test files]
=== RUN   TestArea
--- PASS: TestArea (0.00s)
PASS
ok  \tgeo/io\t0.010s
FAIL
""",
    "gotestsum": """\
PASS io.TestArea (0.00s)
=== RUN   TestArea/bent
FAIL mesh.TestArea/bent (0.25s)

=== Skipped
=== SKIP: mesh TestHuge (0.00s)
    mesh_test.go:5: takes an hour

=== Failed
=== FAIL: mesh TestArea/bent (0.25s)
    mesh_test.go:22: too small

=== FAIL: mesh TestArea (0.25s)

DONE 9 tests, 1 skipped, 2 failures in 1.250s
""",
    "gradle": """\
> Task :classes UP-TO-DATE

> Task :test

RateTest > a FAILED
    java.lang.AssertionError at RateTest.java:21

3 tests completed, 1 failed

BUILD SUCCESSFUL in 4s
""",
    "julia": """\
Test Summary: | Pass  Fail  Error  Broken  Total     Time
Mesh          |    9     2      1       1     13  1m02.5s
  flat        |    4     1                     5     0.2s
    area      |    4     1                     5     0.1s
  bent        |          1      1              2     0.2s
    area      |          1                     1     0.1s
  io | files  |    5                    1      6     0.0s
ERROR: LoadError: Some tests did not pass: 9 passed, 2 failed, 1 errored, 1 broken.
in expression starting at a.jl:3
""",
    "nextest": """\
Finished
    Starting 2 tests across 1 binary
     TIMEOUT [   0.125s] (1/2) mesh::io area
        LEAK [   0.125s] (1/2) mesh::io edges
────────────
     Summary [   1.500s] 2 tests run: 1 passed (1 leaky), 1 timed out, 0 skipped
     TIMEOUT [   0.125s] (1/2) mesh::io area
""",
    "pytest": """\
=== test session starts ===
collected 2 items

t/a.py RRF. [100%]
=== short test summary info ===
FAILED t/a.py::test_a
=== 1 failed, 1 passed, 2 rerun in 1.00s ===
""",
    "surefire": """\
[INFO] Results:
[ERROR] Failures:
[ERROR]   SumTest.adds:7->Base.check:9 expected:<1.0> but was:<1.1>
[ERROR] Errors:
[ERROR]   SumTest>Base.loads:9 » IllegalState no database
[ERROR] Tests run: 5, Failures: 1, Errors: 1, Skipped: 0
""",
    "teamcity": """\
##teamcity[testSuiteStarted flowId='1' name='cart']
##teamcity[testSuiteStarted flowId='2' name='till']
##teamcity[testStarted flowId='1' name='adds up']
##teamcity[testStarted flowId='2' name='adds up']
an open line##teamcity[testFailed message='off by 1' flowId='2' name='adds up']
##teamcity[testFinished flowId='1' name='adds up']
##teamcity[testFinished flowId='2' name='adds up']
##teamcity[testSuiteFinished flowId='1' name='adds up']
##teamcity[testSuiteFinished flowId='2' name='adds up']
""",
    "testflo": """\
$ testflo
t/test_a.py:A.test_b  ... FAIL (00:00:1.25, 64 MB)
Traceback (most recent call last):
  File "t/test_a.py", line 8, in test_b
    f()
KeyError: 3

..

The following tests failed:
test_a.py:A.test_b


Passed:  4
Failed:  1
Skipped: 0


Ran 9 tests using 2 processes
Wall clock time:   00:00:3.50
""",
    "testthat": """\
── Failure ('test-area.R:12:3'): area: adds up ──
`area` not equal to 2.
1/1 mismatches
[1] 2.5 - 2 == 0.5
[ FAIL 1 | WARN 1 | SKIP 2 | PASS 30 ]
""",
    "unittest": """\
======================================================================
FAIL: test_scale0 (1.5) (__main__.T)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "t.py", line 3, in t
KeyError: 1

----------------------------------------------------------------------
Ran 4 tests in 0.1s

FAILED (KNOWNFAIL=2, failures=1)
""",
}
