"""A failure as the pages print it: its headline, its diagnosis and its figures."""

from typing import NamedTuple

from bot.report.filters import clip, figure
from bot.verdicts.model import Occurrence
from collectors.records import Kind, Signature
from collectors.signatures.diagnosis import Diagnosis, DiagnosisCode, diagnose
from collectors.signatures.likely_bugs import LIKELY_BUGS

MAX_HEADLINE_LENGTH = 200
MAX_SEEDS = 5

_LABELS = {
    DiagnosisCode.NEAR_ZERO: "Near zero, no atol",
    DiagnosisCode.ROUNDING: "Rounding noise",
    DiagnosisCode.TOO_LARGE: "Too large for rounding",
    DiagnosisCode.NOT_FINITE: "NaN or infinity",
    DiagnosisCode.WRONG_SHAPE: "Wrong shape",
    DiagnosisCode.SINGULARITY: "Gradient singularity",
    DiagnosisCode.WRONG_GRADIENT: "Wrong gradient",
    DiagnosisCode.TIMEOUT: "Timeout",
    DiagnosisCode.CRASH: "Crash",
    DiagnosisCode.RESOURCE: "Out of resources",
    DiagnosisCode.NETWORK: "Network",
    DiagnosisCode.UNEXPECTED_PASS: "Expected failure passes",
}


class Hint(NamedTuple):
    """A diagnosis as a page shows it. It is empty where there is none."""

    words: str = ""  # a short label
    bug: bool = False  # it points to a bug, not to noise
    text: str = ""


def hint(signature: Signature) -> Hint:
    return as_hint(diagnose(signature))


def as_hint(diagnosis: Diagnosis | None) -> Hint:
    if diagnosis is None:
        return Hint()
    return Hint(_LABELS.get(diagnosis.code, ""), bug=diagnosis.code in LIKELY_BUGS, text=diagnosis.text)


def headline(signature: Signature) -> str:
    """Return what the failure says, in one line."""
    message = signature.message
    exception = signature.exception
    if not message:
        message = exception or signature.family or "No message in the log"
    elif exception and not signature.family and not message.startswith(exception):
        # A known assertion's message is clear alone. Any other needs its exception.
        message = f"{exception}: {message}"
    return clip(message, MAX_HEADLINE_LENGTH)


def facts(signature: Signature) -> list[tuple[str, str]]:
    """Return what the failure printed, by label."""
    location = signature.file
    if signature.file and signature.line:
        location = f"{signature.file}:{signature.line}"
    numbers = {
        "Absolute error": signature.max_abs,
        "Relative error": signature.max_rel,
        "atol": signature.atol,
        "rtol": signature.rtol,
    }
    found = {
        "Kind": None if signature.kind is Kind.OTHER else signature.kind,
        "Assertion": signature.family,
        "Place": location,
        **{label: figure(value) for label, value in numbers.items() if value is not None},
        "Mismatched": _mismatched(signature),
        "Shape": signature.shape,
        "Type": signature.dtype,
    }
    return [(label, clip(value)) for label, value in found.items() if value]


def particulars(failure: Occurrence) -> str:
    """Return what sets one failure apart from the others of its cause."""
    signature = failure.signature
    found = []
    if signature.max_abs is not None:
        found.append(f"absolute error {figure(signature.max_abs)}")
    if signature.max_rel is not None:
        found.append(f"relative {figure(signature.max_rel)}")
    if signature.mismatched is not None:
        found.append(f"{_mismatched(signature)} mismatched")
    if failure.failures + failure.passes > 1:
        found.append(f"{failure.failures:,} failed and {failure.passes:,} passed")
    if failure.seeds:
        found.append(f"seed {', '.join(map(str, failure.seeds[:MAX_SEEDS]))}")
    return " · ".join(found)


def _mismatched(signature: Signature) -> str | None:
    if signature.mismatched is None:
        return None
    if signature.total:
        return f"{signature.mismatched:,} of {signature.total:,}"
    return f"{signature.mismatched:,}"
