"""Finds a pattern in a download as its blocks go by."""

import re

MAX_MATCHES = 1000
MAX_MATCH_BYTES = 512


class MatchCollector:
    """A tap that keeps the groups of a short pattern's first matches, also of those that straddle two blocks."""

    def __init__(self, pattern: re.Pattern[bytes]) -> None:
        self.found: list[tuple[str, ...]] = []
        self._pattern = pattern
        self._tail = b""  # the end of the last block, in which a match may have begun

    def __call__(self, block: bytes) -> None:
        text = self._tail + block
        end_of_matches = 0
        for match in self._pattern.finditer(text):
            end_of_matches = match.end()
            if len(self.found) < MAX_MATCHES:
                self.found.append(tuple(group.decode(errors="replace") for group in match.groups(b"")))
        self._tail = text[max(end_of_matches, len(text) - MAX_MATCH_BYTES) :]
