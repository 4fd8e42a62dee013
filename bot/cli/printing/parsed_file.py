"""What `parse` shows of a file, as JSON and as text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from bot.support.strict_json import known_fields, plain
from collectors.records import Failure, Flaw, Outcome, ParsedFile, Result, Signature


def totals(parsed_files: Sequence[ParsedFile]) -> dict[str, int]:
    """Counts the tests by their final outcome, with those that a runner only counted."""
    counts = {"passed": 0, "failed": 0, "skipped": 0}
    for parsed in parsed_files:
        outcomes = Counter(result.outcome for result in parsed.results)
        counts["passed"] += outcomes[Outcome.PASSED] + len(parsed.passed) + parsed.unnamed_passed
        counts["failed"] += outcomes[Outcome.FAILED] + parsed.unnamed_failed
        counts["skipped"] += outcomes[Outcome.SKIPPED] + len(parsed.skipped) + parsed.unnamed_skipped
    return counts


def document(parsed_files: Sequence[ParsedFile]) -> dict[str, object]:
    """Several files, as in an archive, are added up, and each is also described under `files`."""
    results: list[Mapping[str, object]] = []
    problems = []
    for parsed in parsed_files:
        if len(parsed_files) > 1:
            results += [{**result, "file": parsed.name} for result in _results(parsed)]
        else:
            results += _results(parsed)
        problems += [{"file": parsed.name, **plain(problem)} for problem in parsed.problems]
    return {
        "totals": totals(parsed_files),
        "results": results,
        "problems": problems,
        "files": [_file(parsed) for parsed in parsed_files],
    }


def _file(parsed: ParsedFile) -> dict[str, object]:
    return {
        "name": parsed.name,
        "runners": parsed.runners,
        "totals": totals([parsed]),
        "unnamed": {
            "passed": parsed.unnamed_passed,
            "failed": parsed.unnamed_failed,
            "skipped": parsed.unnamed_skipped,
        },
        "covered": parsed.covered,
        "selection": parsed.selection,
        "environment": parsed.environment,
        "time": parsed.time,
        "seconds": parsed.seconds,
        "commit": parsed.commit,
        "gated": parsed.gated,
    }


def _results(parsed: ParsedFile) -> Iterator[Mapping[str, object]]:
    for result in parsed.results:
        failure = _most_telling_failure(result)
        yield {
            "test": result.test,
            "outcome": result.outcome,
            **(_failure(failure) if failure else {}),
            "passes": result.passes,
            "failures": [known_fields(failed_try.signature) for failed_try in result.failures],
            "seconds": result.seconds,
        }
    yield from ({"test": test, "outcome": "passed"} for test in parsed.passed)
    yield from ({"test": test, "outcome": "skipped"} for test in parsed.skipped)


def _most_telling_failure(result: Result) -> Failure | None:
    """Gives the last failure whose text was printed, or else the last."""
    for failure in reversed(result.failures):
        if failure.excerpt:
            return failure
    return result.failures[-1] if result.failures else None


def _failure(failure: Failure) -> dict[str, object]:
    from collectors.signatures import diagnose, fingerprint  # a log with no failure never loads these

    return {
        "signature": known_fields(failure.signature),
        "fingerprint": fingerprint(failure.signature),
        "diagnosis": diagnose(failure.signature),
        "excerpt": failure.excerpt,
        "seed": failure.seed,
    }


def describe(parsed: ParsedFile, everything: bool = False) -> Iterator[str]:
    """The failures come first, so that the counts and the warnings are what stays on the screen."""
    for result in parsed.results:
        yield from _describe_result(result)
        yield ""
    if everything:
        yield from (f"PASSED {_one_line(test)}" for test in parsed.passed)
        yield from (f"SKIPPED {_one_line(test)}" for test in parsed.skipped)
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in totals([parsed]).items())
    runners = f" ({', '.join(parsed.runners)})" if parsed.runners else ""
    yield f"{parsed.name}: {counts}{runners}"
    if parsed.unnamed_failed:
        yield f"  {parsed.unnamed_failed:,} of the failures cannot be laid at a test."
    flaws = {problem.flaw for problem in parsed.problems}
    for problem in parsed.problems:
        if problem.flaw is Flaw.NO_TESTS and Flaw.UNKNOWN_RUN in flaws:
            continue  # the other says why
        yield f"  Warning: {problem.detail.rstrip('.')}."


def _heading(result: Result) -> str:
    outcome = result.outcome.upper()
    if result.outcome is Outcome.PASSED and result.failures:
        outcome = "PASSED ON RETRY"
    heading = f"{outcome} {_one_line(result.test)}"
    if len(result.failures) + result.passes > 1:
        heading += f" (failures: {len(result.failures)}, passes: {result.passes})"
    return heading


def _describe_result(result: Result) -> Iterator[str]:
    yield _heading(result)
    failure = _most_telling_failure(result)
    if failure is None:
        return
    from collectors.signatures import diagnose  # a log with no failure never loads the signatures

    signature = failure.signature
    said = [text for text in (signature.exception, signature.message) if text]
    yield f"  {signature.kind}: {': '.join(dict.fromkeys(said)) or 'the log does not say why'}"
    if signature.file and signature.line:
        yield f"  at {signature.file}:{signature.line}"
    elif signature.file:
        yield f"  at {signature.file}"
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
