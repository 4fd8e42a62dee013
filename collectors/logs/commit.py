"""Which commit a log says was tested."""

from collectors.lazy_pattern import LazyPattern

_HASH = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
_CHECKOUT = LazyPattern(
    rf"\n(?:\[command\].{{1,200}} log -1 --format=\S*%H\S*\n['\"]?(?P<actions>{_HASH})\b"
    rf"|HEAD is now at (?P<merge>[0-9a-f]{{7,64}}) Merge {_HASH} into {_HASH}"
    rf"|Checking out Revision (?P<jenkins>{_HASH})\b"
    r"|(?P<library>Loading library ))"
)
MAX_CHECKOUTS = 100


class Checkouts:
    """The commits that the checkout steps of Actions and Jenkins print."""

    def __init__(self) -> None:
        self._commits: list[str] = []
        self._merge: str | None = None  # a pull request's merge, perhaps abbreviated
        self._in_library = False  # Jenkins checks out a pipeline's shared library as it does the project
        self._last_command = ""  # the hash is on the line after its command, which may be in the next text

    def watch(self, text: str) -> None:
        for match in _CHECKOUT.finditer(self._last_command + text):
            if match["library"]:
                self._in_library = True
            elif match["merge"]:
                self._merge = match["merge"]  # the last: a reused folder first shows where the job before left it
            elif self._in_library:
                self._in_library = False
            elif len(self._commits) < MAX_CHECKOUTS:
                self._commits.append(match["actions"] or match["jenkins"])
        last_line = text[max(text.rfind("\n"), 0) :]
        self._last_command = last_line if last_line.startswith("\n[command]") else ""

    @property
    def commit(self) -> str | None:
        """The commit that was tested, or None if that is in doubt.

        Where several repositories were checked out, only a pull request's merge says which is the project. A wrong
        commit would make different code look the same.
        """
        commits = set(self._commits)
        if len(commits) == 1:
            return commits.pop()
        if not commits:
            return self._merge
        if self._merge:
            for commit in commits:
                if commit.startswith(self._merge):
                    return commit
        return None
