"""The fingerprint that release 0.1 gave to a failure, which quarantine entries and issues still hold.

It can differ from today's for two reasons:

- That release read less: it lacked a family, or left a wrapper on. The signature then keeps the mark of that reading.
- It masked less. That fingerprint is a quick hash of words that hold a secret, so only a slow hash of it is kept.
"""

from dataclasses import replace

from collectors.masking.text import slow_digest
from collectors.records import Signature
from collectors.signatures.fingerprints import mark_of, site_of
from collectors.signatures.values import flag, with_details

MAX_FORMER = 100  # in one process, so that a log with thousands of secrets is still read quickly
# The names of details
_HASHED = "former_fingerprint"
_MARK = "former_mark"
_WAS_SHARED = "former_was_shared"
_hashed: set[str] = set()


def with_former_reading(signature: Signature, former: Signature) -> Signature:
    """Notes in a signature the mark of `former`, which is how release 0.1 read the same failure."""
    if mark_of(former) == mark_of(signature):
        return without_former_fingerprints(signature) if former_mark(signature) else signature
    has_same_statement = "source" in former.details and site_of(former) == site_of(signature)
    was_shared = not has_same_statement or "within" in signature.details
    notes = {_MARK: mark_of(former), _WAS_SHARED: flag(was_shared), _HASHED: former.details.get(_HASHED)}
    return with_details(without_former_fingerprints(signature), **notes)


def with_former_fingerprint(signature: Signature, former: str | None) -> Signature:
    """Notes in a signature the fingerprint that release 0.1 made from words with a secret."""
    if former is None:
        return signature
    if former not in _hashed and len(_hashed) >= MAX_FORMER:
        return signature
    _hashed.add(former)
    return replace(signature, details={**signature.details, _HASHED: _slow_hash(former)})


def former_mark(signature: Signature) -> str | None:
    """The fingerprint in release 0.1's reading, or the kind if that gave none. None if it read the failure as today."""
    mark = signature.details.get(_MARK)
    return None if mark is None else str(mark)


def had_fingerprint(signature: Signature, former: str) -> bool:
    """Whether release 0.1 gave this fingerprint to the failure."""
    if former_mark(signature) == former:
        return True
    return _HASHED in signature.details and signature.details[_HASHED] == _slow_hash(former)


def shared_its_former_fingerprint(signature: Signature) -> bool:
    """Whether release 0.1 saw only a wrapper, and so gave the same fingerprint to failures at other statements."""
    return _WAS_SHARED in signature.details


def without_former_fingerprints(signature: Signature) -> Signature:
    """For a signature whose former fingerprint is not known."""
    details = {name: value for name, value in signature.details.items() if name not in (_HASHED, _MARK, _WAS_SHARED)}
    return replace(signature, details=details)


def _slow_hash(fingerprint: str) -> str:
    return slow_digest(fingerprint)[:8].hex()
