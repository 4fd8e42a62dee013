"""Jobs, parsed files and JSON documents with their secrets masked."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

from collectors.masking.text import mask, mask_link, mask_name, mask_names
from collectors.records import Failure, Job, ParsedFile, Result, Signature


def masked_job(job: Job) -> Job:
    """Masks a job's link as a link, and each of its other texts as a name."""
    texts = {}
    for field in fields(job):
        value = getattr(job, field.name)
        if isinstance(value, str) and field.name != "url":
            texts[field.name] = value
    masked = mask_names(list(texts.values()))
    changes: dict[str, Any] = {name: masked[text] for name, text in texts.items() if text in masked}
    if job.url:
        changes["url"] = mask_link(job.url)
    return replace(job, **changes)


def with_masked_names(parsed: ParsedFile) -> ParsedFile:
    """Masks the names of a file and its tests. A reader leaves tests the ids by which their runner knows them."""
    failed = [result.test for result in parsed.results]
    masked = mask_names([*failed, *parsed.passed, *parsed.skipped, *parsed.covered])
    return replace(
        parsed,
        name=mask_name(parsed.name),
        results=tuple(replace(result, test=masked.get(result.test, result.test)) for result in parsed.results),
        passed=tuple(masked.get(test, test) for test in parsed.passed),
        skipped=tuple(masked.get(test, test) for test in parsed.skipped),
        covered=tuple(masked.get(path, path) for path in parsed.covered),
    )


def with_masked_failures(result: Result) -> Result:
    """Masks failures that no reader of this process has masked."""
    masked: dict[Signature, Signature] = {}  # a trial's runs fail in the same words
    failures = []
    for failure in result.failures:
        if failure.signature not in masked:
            masked[failure.signature] = masked_signature(failure.signature)
        failures.append(Failure(masked[failure.signature], mask(failure.excerpt), failure.seed))
    return replace(result, failures=tuple(failures))


def masked_signature(signature: Signature) -> Signature:
    details = {name: mask(value) if isinstance(value, str) else value for name, value in signature.details.items()}
    file = mask(signature.file) if signature.file else signature.file
    return replace(signature, message=mask(signature.message), file=file, details=details)


def masked_document(document: Any) -> Any:
    """Masks each key and text of plain JSON as a name, since any of them may be a test's id."""
    masked = mask_names(list(texts_in(document)))
    return with_texts_replaced(document, masked) if masked else document


def texts_in(document: Any) -> Iterator[str]:
    """Yields each key and text of plain JSON, at any depth."""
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
    """Copies plain JSON, with a new text in place of each key and text that `new` has one for."""
    if isinstance(document, str):
        return new.get(document, document)
    if isinstance(document, dict):
        return {new.get(key, key): with_texts_replaced(value, new) for key, value in document.items()}
    if isinstance(document, list):
        return [with_texts_replaced(item, new) for item in document]
    return document
