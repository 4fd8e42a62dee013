"""Finds what went wrong in the whole output of a test program that no runner's reader knows.

Its first line is often a banner, which is the same however it fails. So the message is the line that most surely tells
of a fault. The fingerprint covers every such line and the last one, so that a known fault cannot hide a new one.
"""

import hashlib
from dataclasses import replace

from collectors.masking.text import mask
from collectors.records import Kind, Signature
from collectors.signatures.failures import read_signature
from collectors.signatures.fingerprints import steady_words
from collectors.signatures.patterns import compiled, match, search
from collectors.signatures.values import with_details

MAX_LINE = 1000  # characters that are looked at
LAST_LINES = 5  # that stand for an output in which no line tells of a fault

_SURE_SIGN = (
    r"\b(?:FAIL(?:ED|URE)?|ERROR|FATAL)\b|\b(?:[Ee]rror|[Ff]atal|[Ff]ailed|[Ff]ailure) ?[:!]|what\(\):|^not ok\b"
    r"|\b[Aa]ssert(?:ion)?\b.{0,300}\bfail"
)
_LIKELY_SIGN = (
    r"(?i)\b(?:fail|mismatch|exceed|differs?\b|wrong|incorrect|invalid|unexpected|expected|cannot|could not|unable"
    r"|exception|abort|not (?:equal|close|found|converge))"
)
_DENIAL = r"(?i)\b(?:0|no) (?:tests? )?(?:error|fail)\w*+|\b(?:errors?|failed|failures?) ?[:=] ?0(?![.\d])"
# A line of only these words says that something failed, and not what.
_STOCK_WORD = (
    r"aborted|all|are|assertions?|been|cases?|checks?|code|core|done|dumped|errors?|exit(?:ed|ing)?|fail(?:ed|ures?)?"
    r"|fatal|finished|has|have|in|m?s|more|occurred|of|ok|one|or|out|pass(?:ed)?|results?|run|sec(?:onds)?|some|status"
    r"|stop|suite|tests?|the|there|total|was|were|with"
)
# What make, CMake's scripts and MPI's launchers add to any failure of the program that they start.
_WRAPPERS_LINE = (
    r"g?make(?:\[\d+\])?: |ninja: |CMake Error at \S+ \(message\):|Call Stack \(most recent"
    r"|mpi(?:run|exec) (?:has|detected|noticed)|Primary job +terminated|a non-zero exit code|the job to be terminated"
    r"|Process name: \[\[|MPI_ABORT was invoked"
)
_TRACEBACK = "Traceback (most recent call last)"


def signature_of_program(output: str, whole: Signature) -> Signature:
    """Gives the signature of a failed program. `whole` is what its output says when it is read as one failure."""
    if (whole.exception or "").endswith("CalledProcessError"):  # a Python script only passed on the exit status
        output = output.rpartition(_TRACEBACK)[0]
        whole = read_signature(output)
    lines = [line.strip()[:MAX_LINE] for line in output.split("\n") if line.strip()]
    if lines and _is_recognised(whole, lines[0]):
        return whole
    telling = _telling_lines([line for line in lines if _says_something(line)])
    if not telling:
        return Signature(whole.kind)
    signature = read_signature(telling[0])
    if whole.kind is not Kind.OTHER:
        signature = replace(signature, kind=whole.kind)
    return with_details(signature, also=_digest_of_the_rest(telling))


def _is_recognised(whole: Signature, first_line: str) -> bool:
    """Whether an assertion or a traceback was found. Any text's first line is taken for a message, which is no find."""
    if whole.family:
        return True
    alone = read_signature(first_line)
    return (whole.exception, whole.file, whole.line) != (alone.exception, alone.file, alone.line)


def _says_something(line: str) -> bool:
    if match(_WRAPPERS_LINE, line):
        return False
    return search(rf"(?i)(?<![a-z_])(?!(?:{_STOCK_WORD})(?![a-z_]))[a-z_]", line) is not None


def _telling_lines(lines: list[str]) -> list[str]:
    """The lines that make the fingerprint. The first is the message."""
    sure = []
    likely = []
    for line in lines:
        claim = compiled(_DENIAL).sub("", line)
        if search(_SURE_SIGN, claim):
            sure.append(line)
        elif search(_LIKELY_SIGN, claim):
            likely.append(line)
    if sure or likely:
        return [*sure, *likely, lines[-1]]
    return lines[::-1][:LAST_LINES]


def _digest_of_the_rest(telling: list[str]) -> str | None:
    first, *rest = (steady_words(line) for line in mask("\n".join(telling)).split("\n"))
    wordings = sorted(set(rest) - {first})
    if not wordings:
        return None
    return hashlib.sha256("\n".join(wordings).encode(errors="replace")).hexdigest()[:16]
