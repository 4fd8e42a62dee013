"""Keeps output of any length in bounded memory."""

from collections import deque


class ClippedText:
    """The first `head` and about the last `tail` characters of a text. `str()` gives them, with a mark between."""

    def __init__(self, head: int = 32_000, tail: int = 96_000) -> None:
        self._max_head = head
        self._max_tail = tail
        self._head = ""
        self._tail: deque[str] = deque()
        self._tail_size = 0

    def add(self, text: str) -> None:
        room = self._max_head - len(self._head)
        if room > 0:
            self._head += text[:room]
            text = text[room:]
        if not text:
            return
        self._tail.append(text[-self._max_tail :])
        self._tail_size += len(self._tail[-1])
        while self._tail_size - len(self._tail[0]) >= self._max_tail:
            self._tail_size -= len(self._tail.popleft())

    def __str__(self) -> str:
        tail = "".join(self._tail)
        if len(tail) >= self._max_tail:  # something was left out, so the first line is not whole
            first_newline = max(tail.find("\n"), 0)
            tail = "\n[...]" + tail[first_newline:]
        return self._head + tail
