"""Makes the entry for a test's known failures."""

import datetime
import math
from collections.abc import Sequence

from bot.quarantine.entries import QuarantineEntry, is_far_stricter, known_fingerprint, why_never_excused
from bot.quarantine.sizes import (
    failing_column,
    largest_share_to_excuse,
    largest_to_excuse,
    most_differing_to_excuse,
    size_of,
)
from bot.quarantine.statements import ReadFile, trail_of
from collectors.errors import UserError
from collectors.records import Signature
from collectors.signatures import absolute_limit, shows_its_worst_error
from collectors.signatures.former_fingerprints import former_mark


class CannotQuarantine(UserError):
    """No entry could tell this failure from a real bug."""


def entry_for(
    test: str,
    platform: str | None,
    signatures: Sequence[Signature],
    issue: str | None = None,
    date: datetime.date | None = None,
    *,
    read: ReadFile | None = None,
) -> QuarantineEntry:
    """The entry for the last of these failures. Its limits leave room for the earlier ones of the same cause."""
    known = signatures[-1]
    if reason := why_never_excused(known):
        raise CannotQuarantine(f"{test} cannot be quarantined: {reason}. Fix it, or use `flakewarden skips add`.")
    alike = [signature for signature in signatures if _is_alike(signature, known)]
    trail = trail_of(known, read) if read else None
    columns = {failing_column(signature) for signature in alike}
    return QuarantineEntry(
        test=test,
        platform=platform,
        failure=_in_words(known),
        fingerprint=known_fingerprint(known) or "",
        statements=trail.statements if trail else (),
        columns=tuple(sorted(column for column in columns if column)),
        max_error=largest_to_excuse(alike),
        max_relative_error=largest_share_to_excuse(alike),
        max_mismatched=most_differing_to_excuse(alike),
        rtol=_written(known.rtol),
        atol=_written(absolute_limit(known) if "decimals" in known.details else known.atol),
        limit=known.limit,
        must_measure=size_of(known) is not None and not shows_its_worst_error(known),
        issue=issue,
        date=date,
        replaces=former_mark(known),
    )


def with_retry(entry: QuarantineEntry, rate: float | None) -> QuarantineEntry:
    """`rate` is how often the test is known to fail."""
    return entry.model_copy(update={"retry": True, "rate": float(f"{rate:.2g}") if rate else None})


def _in_words(known: Signature) -> str:
    what = known.message or known.exception or known.kind
    if known.file and known.line:
        return f"{what} ({known.file}:{known.line})"
    return what


def _is_alike(signature: Signature, known: Signature) -> bool:
    if known_fingerprint(signature) != known_fingerprint(known) or why_never_excused(signature):
        return False
    return not is_far_stricter(signature, known) and not is_far_stricter(known, signature)


def _written(tolerance: float | None) -> float | None:
    return tolerance if tolerance and 0 < tolerance < math.inf else None
