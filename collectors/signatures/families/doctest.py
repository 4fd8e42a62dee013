"""A doctest's example that printed something else. `wrappers.doctests` finds it in the runner's report."""

from dataclasses import replace

from collectors.records import Kind, Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import NUMBER, compiled

CUES = ("DocTestFailure",)

_NUMBER_IN_OUTPUT = rf"(?<![\w.]){NUMBER}(?!\w)"


def read(raised: RaisedError) -> Signature | None:
    if raised.exception != "DocTestFailure":
        return None
    expected, got = _outputs(raised.message)
    summary = f"Expected {expected[:90] or 'nothing'}, got {got[:90] or 'nothing'}"
    signature = Signature(Kind.OTHER, "doctest", message=summary)
    if _without_numbers(expected) != _without_numbers(got):
        return signature
    pairs = zip(_numbers(got), _numbers(expected), strict=False)
    differing = [pair for pair in pairs if values.gap(*pair)]
    if not differing:
        return signature
    largest = max(values.gap(*pair) for pair in differing)
    signature = replace(signature, kind=Kind.EXACT, max_abs=largest if values.finite(largest) else None)
    return values.with_failing_pairs(signature, *values.unzip(differing))


def _outputs(message: str) -> tuple[str, str]:
    """Gives the expected output and the real one, each on one line. Of a diff it gives the lines that differ."""
    if message.startswith("Differences"):
        expected = " ".join(compiled(r"^ {4}-([^\n]*+)").findall(message))
        got = " ".join(compiled(r"^ {4}\+([^\n]*+)").findall(message))
    else:
        above, _, below = message.partition("\nGot")
        expected = above.partition("\n")[2]
        got = below.partition("\n")[2]
    return " ".join(expected.split()), " ".join(got.split())


def _numbers(output: str) -> list[float]:
    return [float(printed) for printed in compiled(_NUMBER_IN_OUTPUT).findall(output)]


def _without_numbers(output: str) -> str:
    return compiled(_NUMBER_IN_OUTPUT).sub("#", output).replace(" ", "")  # arrays pad their numbers to one width
