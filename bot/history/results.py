"""Stores a file's results: a row for each test that failed, and one for each way in which it did."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count

import sqlalchemy as sa

from bot.history import rows, schema
from bot.history.numbering import next_id
from bot.history.texts import store_once
from collectors.records import Failure, Origin, Result
from collectors.signatures import fingerprint, severity

MAX_EXCERPTS_PER_FILE = 2000
MAX_EXCERPTS_PER_CAUSE = 200  # in one file: an outage fails thousands of tests with the same words
MAX_EXCERPT_BYTES = 8000
MAX_SEEDS = 100  # of one failure

_ADD_RESULTS = schema.result.insert()
_ADD_FAILURES = schema.failure.insert()
_ADD_EXCERPTS = schema.excerpts.insert()
_SILENT = Failure()  # a try that failed and printed nothing, as a retry often does


def put_results(
    connection: sa.Connection, file_id: int, origin: Origin, results: Sequence[Result], test_ids: Sequence[int]
) -> None:
    result_rows: list[rows.Row] = []
    causes: list[tuple[int, Sequence[Failure]]] = []
    for result_id, result, test_id in zip(count(next_id(connection, schema.result)), results, test_ids):
        ways = _by_cause(result.failures)
        # In a log, several subtests of one try can fail; in a trial each failure is a run of its own.
        failed_tries = max(map(len, ways), default=0) if origin is Origin.CI else len(result.failures)
        result_rows.append(
            {
                "id": result_id,
                "file_id": file_id,
                "test_id": test_id,
                "outcome": str(result.outcome),
                "passes": rows.bounded(result.passes),
                "failures": failed_tries,
                "seconds": result.seconds,
            }
        )
        causes += [(result_id, alike) for alike in ways]
    connection.execute(_ADD_RESULTS, result_rows)
    if causes:
        _put_failures(connection, file_id, causes)


def _by_cause(failures: Sequence[Failure]) -> list[Sequence[Failure]]:
    """Group one test's failed tries. A rare NaN among a trial's many small errors must keep a row of its own."""
    if len(failures) == 1:
        return [failures]
    printed = [failure.signature for failure in failures if failure != _SILENT]
    groups = defaultdict(list)
    for failure in failures:
        signature = failure.signature
        if printed and failure == _SILENT:
            signature = printed[-1]  # it is taken to have failed as the last try that said how
        groups[signature.kind, signature.exception, fingerprint(signature)].append(failure)
    return list(groups.values())


def _put_failures(connection: sa.Connection, file_id: int, causes: list[tuple[int, Sequence[Failure]]]) -> None:
    """Store a row for each of the causes, which are the id of a result and its tries that failed alike."""
    failure_rows: list[rows.Row] = []
    signature_rows: list[rows.Row] = []
    excerpts = _Excerpts()
    for failure_id, (result_id, alike) in enumerate(causes, next_id(connection, schema.failure)):
        worst = max(reversed(alike), key=lambda failure: (severity(failure.signature), failure != _SILENT))
        seeds = dict.fromkeys(failure.seed for failure in (worst, *alike) if failure.seed is not None)
        cause = fingerprint(worst.signature)
        signature_rows.append({"text": rows.signature_to_text(worst.signature), "fingerprint": cause})
        failure_rows.append(
            {
                "id": failure_id,
                "result_id": result_id,
                "tries": len(alike),
                "seeds": json.dumps(list(seeds)[:MAX_SEEDS]),
                "excerpt": excerpts.add(worst.excerpt, cause),
            }
        )
    signature_ids = store_once(connection, schema.signature, signature_rows)
    for row, signature_id in zip(failure_rows, signature_ids, strict=True):
        row["signature_id"] = signature_id
    connection.execute(_ADD_FAILURES, failure_rows)
    if excerpts.texts:
        compressed = rows.excerpts_to_bytes(excerpts.texts)
        connection.execute(_ADD_EXCERPTS, {"file_id": file_id, "texts": compressed})


class _Excerpts:
    """The excerpts of one file that are kept."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._by_cause: Counter[str | None] = Counter()

    def add(self, excerpt: str, cause: str | None) -> int | None:
        """Keep the excerpt if there is room, and return its position in `texts`, or else None."""
        is_full = len(self.texts) >= MAX_EXCERPTS_PER_FILE or self._by_cause[cause] >= MAX_EXCERPTS_PER_CAUSE
        if not excerpt or is_full:
            return None
        self._by_cause[cause] += 1
        self.texts.append(rows.storable(excerpt, MAX_EXCERPT_BYTES))
        return len(self.texts) - 1
