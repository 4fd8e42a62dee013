"""What `stress --changed` found in a pull request's own CI run."""

from collections.abc import Mapping
from dataclasses import dataclass

WORKFLOW = "flakewarden-stress.yml"
STRESS_ARTIFACT = "flakewarden-stress"
MAX_RUNS = 10**9 - 1
MAX_SEED = 2**32 - 1


@dataclass(frozen=True, slots=True, kw_only=True)
class StressResult:
    test: str
    runs: int
    failures: int
    seed: int | None  # the first that failed


@dataclass(frozen=True, slots=True, kw_only=True)
class StressCheck:
    results: list[StressResult]  # never empty; the most failures first
    url: str | None


def parse_stress_check(document: Mapping[str, object]) -> StressCheck | None:
    """Reads the output of `stress --json`. A fork can have written anything there, so what is misshapen is dropped."""
    rows = document.get("tests")
    if not isinstance(rows, list):
        return None
    results = []
    for row in rows:
        match row:
            case {"test": str(test), "runs": int(runs), "failures": int(failures)} if 0 <= failures <= runs <= MAX_RUNS:
                seed = _first_seed(row.get("failing_seeds"))
                results.append(StressResult(test=test, runs=runs, failures=failures, seed=seed))
    if not results:
        return None
    results.sort(key=lambda result: -result.failures)
    url = document.get("url")
    return StressCheck(results=results, url=url if isinstance(url, str) else None)


def _first_seed(seeds: object) -> int | None:
    match seeds:
        case [int(seed), *_] if 0 <= seed <= MAX_SEED:
            return seed
    return None
