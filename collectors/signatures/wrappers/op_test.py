"""The frames of Paddle's `OpTest`, through which the gradient check of every operator fails."""

from dataclasses import replace
from itertools import takewhile

from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.families import paddle
from collectors.signatures.patterns import match

CUES = paddle.CUES


def unwrap(text: str, outer: RaisedError) -> list[RaisedError]:
    if paddle.read(outer) is None:
        return []
    return [replace(outer, frames=tuple(takewhile(_is_outside_the_check, outer.frames)))]


def _is_outside_the_check(frame: TracebackFrame) -> bool:
    return not match(r"check_grad(?:_with_place)?$|_{0,2}assert_is_close$", frame.function or "")
