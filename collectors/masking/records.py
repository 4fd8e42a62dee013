"""Jobs, reports and JSON documents with their secrets masked."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

from collectors.masking.text import mask, mask_link, mask_name, mask_names
from collectors.records import Failure, Job, ParsedFile, Result, Signature


def masked_job(job: Job) -> Job:
    texts = {field.name: getattr(job, field.name) for field in fields(job) if field.name != "url"}
    texts = {name: text for name, text in texts.items() if isinstance(text, str)}
    masked = mask_names(list(texts.values()))
    changed: dict[str, Any] = {name: masked[text] for name, text in texts.items() if text in masked}
    return replace(job, **changed, url=job.url and mask_link(job.url))


def with_masked_names(report: ParsedFile) -> ParsedFile:
    """A reader masks a log's text, but leaves tests the ids by which their runner knows them."""
    masked = mask_names([*(result.test for result in report.results), *report.passed, *report.skipped, *report.covered])
    return replace(
        report,
        name=mask_name(report.name),
        results=tuple(replace(result, test=masked.get(result.test, result.test)) for result in report.results),
        passed=tuple(masked.get(test, test) for test in report.passed),
        skipped=tuple(masked.get(test, test) for test in report.skipped),
        covered=tuple(masked.get(path, path) for path in report.covered),
    )


def with_masked_failures(result: Result) -> Result:
    """For failures that no reader of this process has masked."""
    masked: dict[Signature, Signature] = {}  # a trial's runs fail in the same words
    failures = []
    for failure in result.failures:
        if failure.signature not in masked:
            masked[failure.signature] = masked_signature(failure.signature)
        failures.append(Failure(masked[failure.signature], mask(failure.excerpt), failure.seed))
    return replace(result, failures=tuple(failures))


def masked_signature(signature: Signature) -> Signature:
    return replace(
        signature,
        message=mask(signature.message),
        file=signature.file and mask(signature.file),
        details={name: mask(value) if isinstance(value, str) else value for name, value in signature.details.items()},
    )


def masked_document(document: Any) -> Any:
    """Plain JSON with each of its keys and texts masked as a name, since any of them may be a test's id."""
    masked = mask_names(list(texts_in(document)))
    return with_texts_replaced(document, masked) if masked else document


def texts_in(document: Any) -> Iterator[str]:
    if isinstance(document, str):
        yield document
    elif isinstance(document, dict):
        for key, value in document.items():
            yield from texts_in(key)
            yield from texts_in(value)
    elif isinstance(document, list):
        for item in document:
            yield from texts_in(item)


def with_texts_replaced(document: Any, new: Mapping[str, str]) -> Any:
    if isinstance(document, str):
        return new.get(document, document)
    if isinstance(document, dict):
        return {new.get(key, key): with_texts_replaced(value, new) for key, value in document.items()}
    if isinstance(document, list):
        return [with_texts_replaced(item, new) for item in document]
    return document
