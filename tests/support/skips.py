"""A small project on disk, whose skips are listed and edited in this process."""

from textwrap import dedent

from bot.settings.load import Settings
from bot.skips.edit.addition import add_skip
from bot.skips.edit.removal import remove_skips
from bot.skips.listing import find_skips
from bot.sourcecode.text import write_files


class Project:
    def __init__(self, root, files=None, **settings):
        self.root = root
        self.settings = Settings.model_validate(settings)
        for name, text in (files or {}).items():
            self.write(name, text)

    def write(self, name, text, newline="\n"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").replace("\n", newline).encode())

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def listing(self, platform="rocm"):
        return find_skips(self.root, self.settings, platform)

    def skips(self, platform="rocm"):
        listing = self.listing(platform)
        assert not listing.unread
        return list(listing.skips)

    def remove(self, skips=None, platform="rocm", parts=None):
        skips = [skip for skip in self.skips(platform) if skip.editable] if skips is None else skips
        chosen = {skip.key: parts for skip in skips} if parts else None
        write_files(self.root, remove_skips(self.root, skips, self.settings, chosen))

    def add(self, test, platform="rocm", reason="fails", narrowing=None):
        edits = add_skip(self.root, test, platform, reason, self.settings, narrowing)
        write_files(self.root, edits)
        return edits


def sides(diff):
    """The text before and after, from lines that begin with "-", "+" or a space."""
    lines = [line or " " for line in diff.strip("\n").split("\n")]
    return tuple("".join(line[1:] + "\n" for line in lines if line[0] in f" {mark}") for mark in "-+")


def cases(text):
    """`=== name` begins each."""
    return dict(piece.split("\n", 1) for piece in text.split("\n=== ")[1:])
