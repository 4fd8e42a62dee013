"""Reads a failure's text into a signature, and gives a signature its fingerprint and its diagnosis.

`failures` is the way in. `dispatch` takes off the traceback and any of the `wrappers`, and asks the `families` that
`registry` lists. The bot imports what it needs from this module.
"""

from collectors.signatures.diagnosis import Diagnosis, DiagnosisCode, diagnose, is_unexpected_pass
from collectors.signatures.error_sizes import error_size, shows_its_worst_error
from collectors.signatures.failures import MAX_TEXT, read_failure, read_signature
from collectors.signatures.fingerprints import fingerprint, steady_words, telling_words
from collectors.signatures.likely_bugs import (
    LIKELY_BUGS,
    NOISE_FACTOR,
    a_suspected_bug,
    as_a_jump,
    diagnose_together,
    is_a_jump,
    looks_like_a_bug,
    noise_limit,
    severity,
    suspected_bugs,
)
from collectors.signatures.locating import STACK_SEPARATOR
from collectors.signatures.measured_error import absolute_limit

__all__ = [
    "LIKELY_BUGS",
    "MAX_TEXT",
    "NOISE_FACTOR",
    "STACK_SEPARATOR",
    "Diagnosis",
    "DiagnosisCode",
    "a_suspected_bug",
    "absolute_limit",
    "as_a_jump",
    "diagnose",
    "diagnose_together",
    "error_size",
    "fingerprint",
    "is_a_jump",
    "is_unexpected_pass",
    "looks_like_a_bug",
    "noise_limit",
    "read_failure",
    "read_signature",
    "severity",
    "shows_its_worst_error",
    "steady_words",
    "suspected_bugs",
    "telling_words",
]
