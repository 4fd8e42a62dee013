"""What `parse` shows of a report, as JSON and as text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from bot.support.strict_json import plain
from collectors.records import Failure, Outcome, ParsedFile, Result, Signature


def totals(reports: Sequence[ParsedFile]) -> dict[str, int]:
    """Tests by final outcome, with those that a runner only counted."""
    outcomes = Counter(result.outcome for report in reports for result in report.results)
    return {
        "passed": outcomes[Outcome.PASSED] + sum(len(each.passed) + each.unnamed_passed for each in reports),
        "failed": outcomes[Outcome.FAILED] + sum(each.unnamed_failed for each in reports),
        "skipped": outcomes[Outcome.SKIPPED] + sum(len(each.skipped) + each.unnamed_skipped for each in reports),
    }


def document(reports: Sequence[ParsedFile]) -> dict[str, object]:
    """Several files, as in an archive, are added up, and each is also described under `files`."""
    several = len(reports) > 1
    return {
        "totals": totals(reports),
        "results": [
            {**result, "file": report.name} if several else result for report in reports for result in _results(report)
        ],
        "problems": [{"file": each.name, **plain(problem)} for each in reports for problem in each.problems],
        "files": [_file(report) for report in reports],
    }


def _file(report: ParsedFile) -> dict[str, object]:
    return {
        "name": report.name,
        "runners": report.runners,
        "totals": totals([report]),
        "unnamed": {
            "passed": report.unnamed_passed,
            "failed": report.unnamed_failed,
            "skipped": report.unnamed_skipped,
        },
        "covered": report.covered,
        "selection": report.selection,
        "environment": report.environment,
        "time": report.time,
        "seconds": report.seconds,
        "commit": report.commit,
        "gated": report.gated,
    }


def _results(report: ParsedFile) -> Iterator[Mapping[str, object]]:
    for result in report.results:
        failure = _telling(result)
        yield {
            "test": result.test,
            "outcome": result.outcome,
            **(_failure(failure) if failure else {}),
            "passes": result.passes,
            "failures": [_known(each.signature) for each in result.failures],
            "seconds": result.seconds,
        }
    yield from ({"test": test, "outcome": "passed"} for test in report.passed)
    yield from ({"test": test, "outcome": "skipped"} for test in report.skipped)


def _telling(result: Result) -> Failure | None:
    """The last failure, or the last whose text was printed."""
    explained = [failure for failure in result.failures if failure.excerpt] or result.failures
    return explained[-1] if explained else None


def _failure(failure: Failure) -> dict[str, object]:
    from collectors.signatures import diagnose, fingerprint

    return {
        "signature": _known(failure.signature),
        "fingerprint": fingerprint(failure.signature),
        "diagnosis": diagnose(failure.signature),
        "excerpt": failure.excerpt,
        "seed": failure.seed,
    }


def _known(signature: Signature) -> dict[str, object]:
    return {key: value for key, value in plain(signature).items() if value not in (None, "", [], {})}


def describe(report: ParsedFile, everything: bool = False) -> Iterator[str]:
    """The failures come first, so that the counts and the warnings are what stays on the screen."""
    for result in report.results:
        yield from _describe_result(result)
        yield ""
    if everything:
        yield from (f"PASSED {_one_line(test)}" for test in report.passed)
        yield from (f"SKIPPED {_one_line(test)}" for test in report.skipped)
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in totals([report]).items())
    yield f"{report.name}: {counts}" + (f" ({', '.join(report.runners)})" if report.runners else "")
    if report.unnamed_failed:
        yield f"  {report.unnamed_failed:,} of the failures cannot be laid at a test."
    for problem in report.problems:
        yield f"  Warning: {problem.detail.rstrip('.')}."


def _describe_result(result: Result) -> Iterator[str]:
    retried = result.outcome is Outcome.PASSED and result.failures
    tries = (
        f" (failures: {len(result.failures)}, passes: {result.passes})"
        if len(result.failures) + result.passes > 1
        else ""
    )
    yield f"{'PASSED ON RETRY' if retried else result.outcome.upper()} {_one_line(result.test)}{tries}"
    failure = _telling(result)
    if failure is None:
        return
    from collectors.signatures import diagnose

    signature = failure.signature
    said = ": ".join(dict.fromkeys(filter(None, (signature.exception, signature.message))))
    yield f"  {signature.kind}: {said or 'the log does not say why'}"
    if signature.file:
        yield f"  at {signature.file}" + (f":{signature.line}" if signature.line else "")
    if numbers := list(_numbers(signature)):
        yield "  " + ", ".join(numbers)
    if diagnosis := diagnose(signature):
        yield f"  {diagnosis.text}"


def _numbers(signature: Signature) -> Iterator[str]:
    if signature.mismatched is not None and signature.total is not None:
        yield f"{signature.mismatched:,} of {signature.total:,} values differ"
    labels = {
        "largest error": signature.max_abs,
        "largest relative error": signature.max_rel,
        "rtol": signature.rtol,
        "atol": signature.atol,
    }
    yield from (f"{label} {value:.3g}" for label, value in labels.items() if value is not None)


def _one_line(name: str) -> str:
    return name.replace("\n", "\\n")
