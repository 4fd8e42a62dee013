"""A notebook's cell that failed, as nbclient (for nbconvert and nbmake) and nbval report it."""

from dataclasses import replace

from collectors.signatures.exception import RaisedError
from collectors.signatures.patterns import compiled, last_match, search, text_of

CUES = ("while executing the following cell", "Notebook cell execution failed")

_COLOUR = r"\x1b\[[\d;]{0,20}m"
_CELL_IN_NBCLIENT = r"following cell:\n-{18}\n((?s:.{0,20000}?))\n-{18}$"
_CELL_IN_NBVAL = r"^Input:\n((?s:.{0,20000}?))\n\nTraceback:"
# IPython's traceback names the exception above its frames, and again with the message below them.
_HEADING = r"^(\w{1,80}) ++Traceback \(most recent call last\)"
_FAILING_LINE = r"^-{1,9}> ++\d++ ([^\n]*+)"


def unwrap(text: str, outer: RaisedError) -> list[RaisedError]:
    report = compiled(_COLOUR).sub("", outer.message)
    if outer.short_exception == "CellExecutionError":
        cell = text_of(rf"\AAn error occurred while executing the {_CELL_IN_NBCLIENT}", report)
    else:
        cell = text_of(rf"\ANotebook cell execution failed\n[^\n]*+\n\n{_CELL_IN_NBVAL}", report)
    if cell is None:
        return []
    heading = last_match(_HEADING, report)
    if heading is None:  # its output differs from the stored one, or it ran out of time
        reason = text_of(r"^Cell \d++: ([^\n]++)", report) or report
        return [replace(outer, message=reason, within=cell)]
    traceback = report[heading.end() :]
    name = heading[1]
    start = search(r"^\w{1,80}: ?", traceback)
    message = traceback[start.end() :].strip() if start else ""
    failing_line = text_of(_FAILING_LINE, traceback) or ""
    return [RaisedError(message, name, outer.frames, within=f"{failing_line} {cell}")]
