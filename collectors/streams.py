"""A file object over blocks of bytes, for a parser that wants to call `read`."""

import io
from collections.abc import Iterable
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


def stream_of(blocks: Iterable[bytes]) -> BinaryIO:
    """A buffered stream of the blocks' bytes. It takes a block only when it needs one, and passes errors through."""
    return io.BufferedReader(_BlockStream(blocks))


class _BlockStream(io.RawIOBase):
    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self._current = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if size := self._current.readinto(buffer):
            return size
        for block in self._blocks:
            if block:  # to read nothing would mean that the stream has ended
                self._current = io.BytesIO(block)
                return self._current.readinto(buffer)
        return 0
