"""unittest's `assertAlmostEqual`, and its `assertEqual` of two numbers."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import match, search

CUES = (" != ",)


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    limit = search(r" within <wrapped> (places|delta)(?: \(<wrapped> difference\))?", message)
    if limit is None:
        return _equal(message)
    printed_limit, unit, printed_difference = limit.groups()
    start_of_line = message[: limit.start()].rpartition("\n")[2]
    actual, operator, desired = start_of_line.partition(" != ")
    if not operator:
        return None  # `assertNotAlmostEqual` has `==` there
    difference = float(printed_difference) if printed_difference else None
    signature = values.of_pair(values.kind_by_size(difference), "unittest.assertAlmostEqual", actual, desired)
    signature = replace(signature, max_abs=values.known(difference))
    if unit == "delta":
        return replace(signature, atol=float(printed_limit))
    return values.with_details(signature, places=float(printed_limit))


def _equal(message: str) -> Signature | None:
    found = match(r"(?:Scalars failed [^\n]{0,40}! )?<wrapped> != <wrapped>(?: :|$)", message)
    if found is None:
        return None
    return values.of_pair(Kind.EXACT, "unittest.assertEqual", found[1], found[2])
