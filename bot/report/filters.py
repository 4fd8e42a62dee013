"""Values as the pages print them."""

import math
import re
import shlex
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from markupsafe import Markup

from bot.verdicts.model import Occurrence
from collectors.records import Signature
from collectors.signatures import Diagnosis, DiagnosisCode, diagnose

HINTS = {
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
LIKELY_BUGS = frozenset(
    {DiagnosisCode.TOO_LARGE, DiagnosisCode.NOT_FINITE, DiagnosisCode.WRONG_SHAPE, DiagnosisCode.WRONG_GRADIENT}
)

_WEB_ADDRESS = re.compile(r"https?://[^\x00-\x20\x7f\\]+", re.IGNORECASE | re.ASCII)
_MAX_ADDRESS = 2000
_MAX_ARGUMENT = 1000
_JOBS_REMEMBERED = 2**15  # a job's time and link are on the page of each test that failed in it


@lru_cache(maxsize=_JOBS_REMEMBERED)
def web_address(url: str | None) -> str | None:
    """The address, if it is safe to link: a manifest or a note may hold `javascript:`, or a password."""
    if not url or len(url) > _MAX_ADDRESS or not _WEB_ADDRESS.fullmatch(url):
        return None
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl() if parts.hostname else None


def clip(text: str, limit: int = 300) -> str:
    """Cuts the middle: the end of a test's name is what tells it from its neighbours."""
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def split_name(test: str) -> tuple[str, str]:
    """Its file and class, and its own name with any parameters."""
    cut = test.partition("[")[0].rfind("::")
    return ("", clip(test)) if cut < 0 else (clip(test[: cut + 2]), clip(test[cut + 2 :]))


def headline(signature: Signature) -> str:
    said = signature.message
    if signature.exception and not signature.family and not said.startswith(signature.exception):
        said = f"{signature.exception}: {said}" if said else signature.exception
    return clip(said or signature.exception or signature.family or "No message in the log", 200)


class Hint(NamedTuple):
    """The diagnosis, if there is one."""

    words: str = ""
    bug: bool = False  # it points to a bug, not to noise
    text: str = ""


def hint(signature: Signature) -> Hint:
    return as_hint(diagnose(signature))


def as_hint(found: Diagnosis | None) -> Hint:
    return Hint(HINTS.get(found.code, ""), found.code in LIKELY_BUGS, found.text) if found else Hint()


def facts(signature: Signature) -> list[tuple[str, str]]:
    """What the failure printed, by label."""
    numbers = {
        "Absolute error": signature.max_abs,
        "Relative error": signature.max_rel,
        "atol": signature.atol,
        "rtol": signature.rtol,
    }
    found = {
        "Kind": signature.kind,
        "Assertion": signature.family,
        "Place": signature.file and signature.file + (f":{signature.line}" if signature.line else ""),
        **{label: figure(value) for label, value in numbers.items() if value is not None},
        "Mismatched": _mismatched(signature),
        "Shape": signature.shape,
        "Type": signature.dtype,
    }
    return [(label, clip(value)) for label, value in found.items() if value]


def particulars(sighting: Occurrence) -> str:
    """What sets one failure apart from the others of its cause."""
    signature = sighting.signature
    found = [
        signature.max_abs is not None and f"absolute error {figure(signature.max_abs)}",
        signature.max_rel is not None and f"relative {figure(signature.max_rel)}",
        signature.mismatched is not None and f"{_mismatched(signature)} mismatched",
        sighting.failures + sighting.passes > 1 and f"{sighting.failures:,} failed and {sighting.passes:,} passed",
        bool(sighting.seeds) and f"seed {', '.join(map(str, sighting.seeds[:5]))}",
    ]
    return " · ".join(words for words in found if isinstance(words, str))


def _mismatched(signature: Signature) -> str | None:
    if signature.mismatched is None:
        return None
    return f"{signature.mismatched:,}" + (f" of {signature.total:,}" if signature.total else "")


def with_code(text: str) -> Markup:
    """Escapes the text, and sets what is between backticks as code."""
    pieces = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(piece) if place % 2 else piece for place, piece in pieces)


def argument(test: str) -> str | None:
    """The name as it can be pasted into a shell, unless it holds what a terminal might act on."""
    if not test.isprintable() or len(test) > _MAX_ARGUMENT:
        return None
    return "-- " * test.startswith("-") + shlex.quote(test)


def figure(value: float | str | None) -> str:
    return "–" if value is None else f"{float(value):.3g}"


def moment(value: datetime | date | str) -> datetime:
    """In UTC. Notes hold their times as text."""
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    if not isinstance(value, datetime):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


def day(value: datetime | date | str) -> str:
    return minute(value)[:10]


@lru_cache(maxsize=_JOBS_REMEMBERED)
def minute(value: datetime | date | str) -> str:
    return moment(value).isoformat(" ")[:16]


def age(since: datetime | date | str, now: datetime) -> str:
    days = max((now - moment(since)).days, 0)
    if days < 60:
        return {0: "under a day", 1: "1 day"}.get(days, f"{days} days")
    return f"{math.floor(days / 30.4 + 0.05)} months" if days < 730 else f"{days / 365.25:.1f} years"
