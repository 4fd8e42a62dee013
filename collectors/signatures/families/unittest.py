"""unittest's `assertAlmostEqual`, and its `assertEqual` of two numbers."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import match, search


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    limit = search(r" within <wrapped> (places|delta)(?: \(<wrapped> difference\))?", message)
    if not limit:
        equal = match(r"(?:Scalars failed [^\n]{0,40}! )?<wrapped> != <wrapped>(?: :|$)", message)
        return values.of_pair(Kind.EXACT, "unittest.assertEqual", equal[1], equal[2]) if equal else None
    actual, unequal, desired = message[: limit.start()].rpartition("\n")[2].partition(" != ")
    if not unequal:
        return None
    difference = float(limit[3]) if limit[3] else None
    kind = Kind.TOLERANCE if values.finite(difference) else Kind.NAN
    signature = values.of_pair(kind, "unittest.assertAlmostEqual", actual, desired)
    signature = replace(signature, max_abs=values.known(difference))
    if limit[2] == "delta":
        return replace(signature, atol=float(limit[1]))
    return values.with_details(signature, places=float(limit[1]))
