"""Release 0.1 masked less, so a failure with a secret had another fingerprint, which quarantine entries still hold.

That one is a quick hash of words that hold the secret, so a signature keeps only a slow hash of it.
"""

from dataclasses import replace

from collectors.masking.text import slow_digest
from collectors.records import Signature

MAX_FORMER = 100  # in one process, so that a log with thousands of secrets is still read quickly
_DETAIL = "former_fingerprint"
_hashed: set[str] = set()


def with_former_fingerprint(signature: Signature, former: str | None) -> Signature:
    """Notes in a signature the fingerprint that release 0.1 gave to the same failure."""
    if former is None:
        return signature
    if former not in _hashed and len(_hashed) >= MAX_FORMER:
        return signature
    _hashed.add(former)
    return replace(signature, details={**signature.details, _DETAIL: _slow_hash(former)})


def had_fingerprint(signature: Signature, former: str) -> bool:
    """Whether release 0.1 gave this fingerprint to the failure."""
    return _DETAIL in signature.details and signature.details[_DETAIL] == _slow_hash(former)


def _slow_hash(fingerprint: str) -> str:
    return slow_digest(fingerprint)[:8].hex()
