"""An exception that stands for whichever one it caught: `raise GaveUp() from error`, or `pytest.fail` in `except`."""

from dataclasses import replace

from collectors.signatures.exception import RaisedError
from collectors.signatures.families import infrastructure
from collectors.signatures.fingerprints import steady_words
from collectors.signatures.patterns import search
from collectors.signatures.places import own_frame, own_source
from collectors.signatures.tracebacks import read_handled

CUES = ("above exception",)


def unwrap(text: str, outer: RaisedError) -> list[RaisedError]:
    """Keeps the outer exception, since its words may say more, and tells it from others by what it caught."""
    caught = _caught_by(outer, text)
    if caught is None:
        return []
    if infrastructure.read(outer) or infrastructure.read(caught):
        return []  # the machine fails at any statement
    if within := _telling_part(caught, outer):
        return [replace(outer, within=within)]
    return []


def _caught_by(outer: RaisedError, text: str) -> RaisedError | None:
    if causes := outer.causes():
        return causes[-1]
    source = own_source(outer.frames)
    if source and not search(r"\braise\b|\bfail\(", source):
        return None  # a failure of its own, such as a check in `finally`
    handled = read_handled(text)
    return handled[0] if handled else None


def _telling_part(caught: RaisedError, outer: RaisedError) -> str:
    if not caught.frames:  # `--tb=line` shows only its words
        return "" if own_source(outer.frames) else steady_words(caught.message.partition("\n")[0])
    frame = own_frame(caught.frames)
    if frame is None:
        return ""
    catching = own_frame(outer.frames)
    is_in_one_function = catching is not None and (catching.file, catching.function) == (frame.file, frame.function)
    if is_in_one_function and caught.short_exception != "AssertionError":
        return ""  # the function only puts its own error in other words
    return f"{frame.file.rpartition('/')[2]} {frame.function or ''} {frame.source or ''}"
