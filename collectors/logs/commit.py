"""Which commit a log says was tested."""

import re

_HASH = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
_CHECKOUT = re.compile(
    rf"\n(?:\[command\].{{1,200}} log -1 --format=\S*%H\S*\n['\"]?(?P<actions>{_HASH})\b"
    rf"|HEAD is now at (?P<merge>[0-9a-f]{{7,64}}) Merge {_HASH} into {_HASH}"
    rf"|Checking out Revision (?P<jenkins>{_HASH})\b"
    r"|(?P<library>Loading library ))"
)
_MOST = 100


class Checkouts:
    def __init__(self) -> None:
        self._commits: list[str] = []
        self._merge: str | None = None
        self._in_library = False
        self._end = ""

    def watch(self, text: str) -> None:
        for match in _CHECKOUT.finditer(self._end + text):  # the hash is on the line after its command
            if match["library"]:
                self._in_library = True
            elif match["merge"]:
                self._merge = match["merge"]  # the last: a reused folder first shows where the job before left it
            elif self._in_library:
                self._in_library = False
            elif len(self._commits) < _MOST:
                self._commits.append(match["actions"] or match["jenkins"])
        last = text[max(text.rfind("\n"), 0) :]
        self._end = last if last.startswith("\n[command]") else ""

    @property
    def commit(self) -> str | None:
        """None where several repositories were checked out: a wrong commit would make different code look the same."""
        commits = set(self._commits)
        if len(commits) == 1:
            return commits.pop()
        if self._merge:
            return next(
                (commit for commit in commits if commit.startswith(self._merge)), None if commits else self._merge
            )
        return None
