"""Two messages of PyTorch's `assertEqual` in early versions. `torch` and `comparisons` read its others."""

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import match, search

CUES = ("Scalars failed to compare as equal", " not less than or equal to ")

# Up to 0.4.0, a small tensor is printed as a scale and, on the next line, a factor. Its type may follow on a third.
_ERROR_ON_SEVERAL_LINES = (
    r"(?:tensor\()?(?:<number> \*\s++)?<number>(?:(?:, [^()]{1,160})?\)|\s++\[torch\.[^\n]{1,100}\])"
    r"\s++not less than or equal to <number>"
)


def read(raised: RaisedError) -> Signature | None:
    if found := match(_ERROR_ON_SEVERAL_LINES, raised.message):
        scale, factor, limit = found.groups()
        return values.past_limit("torch.assertEqual", float(scale or 1) * float(factor), float(limit))
    if scalars := search(r"Scalars failed to compare as equal! <number> != <number>", raised.message):
        return values.of_pair(Kind.EXACT, "torch.assertEqual", scalars[1], scalars[2])
    return None
