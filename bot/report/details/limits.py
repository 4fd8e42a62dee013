"""How much the page of one incident or one test shows."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    platforms: int  # whose runs are drawn
    points: int  # in a chart of errors

    # Of a test:
    runs: int
    causes: int
    failures: int

    # Of an incident:
    runs_around_start: int  # in its grid, on each side
    newest_runs: int
    grid_functions: int
    grid_cases: int  # of all those functions together
    functions: int  # in its list of tests
    cases: int  # of all those functions together


FULL = Limits(
    platforms=10,
    points=50,
    runs=150,
    causes=5,
    failures=20,
    runs_around_start=8,
    newest_runs=20,
    grid_functions=12,
    grid_cases=24,
    functions=200,
    cases=500,
)
BRIEF = Limits(
    platforms=1,
    points=12,
    runs=80,
    causes=2,
    failures=5,
    runs_around_start=3,
    newest_runs=8,
    grid_functions=3,
    grid_cases=0,
    functions=20,
    cases=50,
)
