"""Tells of the files that the replays have left changed."""

from contextlib import suppress

from bot.fix.order.refusals import in_a_list
from bot.support.formatting import printable
from bot.support.git import GitError, git
from bot.trials.replays import Replays


class LeftOverFiles:
    """Compares the work tree with what it was when this was made."""

    def __init__(self, replays: Replays) -> None:
        self._replays = replays
        self._changed_before = self._uncommitted()

    def sentences(self) -> list[str]:
        """Names the files that could not be put back, and those that may as well be a person's."""
        sentences = [printable(note) for note in self._replays.notes]
        names = sorted(printable(name) for name in self._uncommitted() - self._changed_before)
        if names:
            changed = f"While the tests ran, {in_a_list(names)} changed."
            sentences.append(f"{changed} No test was seen to do that, so it was not undone.")
        return sentences

    def _uncommitted(self) -> set[str]:
        options = ("--modified", "--others", "--exclude-standard", "--exclude=.flakewarden", "-z")
        with suppress(GitError):
            return set(git(self._replays.project.folder, "ls-files", *options).split("\0")) - {""}
        return set()
