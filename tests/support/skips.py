"""A small project on disk, whose skips are listed and edited in this process, and the checks of an edit."""

import re
import shlex
from textwrap import dedent

import pytest
from typer.testing import CliRunner

from bot.cli.app import build_app
from bot.settings.load import Settings
from bot.skips.cleanup.evidence import trials_by_skip
from bot.skips.cleanup.plan import plan_clean_up
from bot.skips.edit.add_to_table import TableEntry
from bot.skips.edit.addition import Narrowing, add_skip
from bot.skips.edit.removal import remove_skips
from bot.skips.listing import find_skips
from bot.skips.trial.sources import SourceOfTests
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.text import write_files
from collectors.test_ids import file_of

NEWLINES = ["\n", "\r\n"]

# What a test file finds beside it when a skip is added.
_NEIGHBOURS = {
    "common.py": """
        import pytest
        TEST_WITH_ROCM = False
        off = pytest.mark.skipif(TEST_WITH_ROCM, reason="fails")
        def skipIfRocm(func=None, *, msg=""): ...
        def skip_if_rocm(reason): ...
        def skipOnRocm(): ...
    """,
    "test_b.py": "from common import TEST_WITH_ROCM\n",
}


class Project:
    def __init__(self, root, files=None, **settings):
        self.root = root
        self.settings = Settings.model_validate(settings)
        self.trial_notes = []
        for name, text in (files or {}).items():
            self.write(name, text)

    def write(self, name, text, newline="\n"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(text, str):
            text = dedent(text).lstrip("\n").replace("\n", newline).encode()
        path.write_bytes(text)

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def listing(self, platform="rocm"):
        return find_skips(self.root, self.settings, platform)

    def skips(self, platform="rocm"):
        listing = self.listing(platform)
        assert not listing.unread
        return list(listing.skips)

    def remove(self, skips=None, platform="rocm", parts=None):
        if skips is None:
            skips = [skip for skip in self.skips(platform) if skip.editable]
        chosen = {skip.key: parts for skip in skips} if parts else None
        write_files(self.root, remove_skips(self.root, skips, self.settings, chosen))

    def add(self, test, platform="rocm", reason="fails", narrowing=None):
        edits = add_skip(self.root, test, platform, reason, self.settings, narrowing)
        write_files(self.root, edits)
        return edits

    def clean_up(self):
        """Plans the clean-up with the trials that `tried` has noted."""
        skips = self.skips(None)
        return plan_clean_up(skips, trials_by_skip(skips, self.trial_notes, self.root, known_void={}))

    def tried(self, skip, decision="remove", tests=None, **fields):
        """Notes a trial of the files as they are now, as `skips trial` would."""
        tests = tests or [f"{skip.file}::{test}" for test in skip.tests]
        source = SourceOfTests.under(self.root).record(skip, map(file_of, tests))
        note = {"key": skip.key, "file": skip.file, "line": skip.line, "platform": skip.platform, "tests": tests}
        note |= {"time": "2026-03-01T00:00:00+00:00", "passes": 20, "processes": 20, "needed": 20, "source": source}
        note |= {"decision": decision, "failure": None, "problem": None, **fields}
        self.trial_notes.append(note)
        return note

    def edit(self, name, old, new):
        text = self.read(name)
        assert old in text
        self.write(name, text.replace(old, new, 1).encode())


def run_skips(command):
    """Runs a `flakewarden skips` command in this process, split as a shell would. It gives what was printed."""
    program, *arguments = shlex.split(command)
    assert program == "flakewarden"
    return CliRunner().invoke(build_app("skips"), arguments, catch_exceptions=False).stdout


def sides(diff):
    """Gives the text before and the text after, from lines that begin with "-", "+" or a space."""
    lines = [line or " " for line in diff.strip("\n").split("\n")]
    return tuple("".join(line[1:] + "\n" for line in lines if line[0] in f" {mark}") for mark in "-+")


def cases(text):
    """Splits a text into named cases, each of which begins with a line `=== name`."""
    return dict(piece.split("\n", 1) for piece in text.split("\n=== ")[1:])


def assert_removal(root, diff, newline, neighbours=None):
    """Checks that removing the ROCm skips of a Python file makes this diff, byte for byte."""
    before, after = sides(diff)
    project = Project(root, neighbours)
    project.write("test_a.py", before, newline)
    project.remove()
    assert project.read("test_a.py") == after.replace("\n", newline)
    assert not [skip for skip in project.skips() if skip.editable]


def assert_removal_from_file(root, file, diff, newline):
    """Checks the same for a file that is not Python, all of whose ROCm skips must be removable."""
    before, after = sides(diff)
    project = Project(root)
    project.write(file, before, newline)
    assert all(skip.editable for skip in project.skips())
    project.remove()
    assert project.read(file).rstrip() == after.replace("\n", newline).rstrip()


def assert_refused(root, text, why):
    """Checks that a Python file's one ROCm skip is listed, and left to a person with these words."""
    project = Project(root, {"test_a.py": text})
    [skip] = project.skips()
    assert why in skip.refusal
    assert not skip.worth_a_trial
    with pytest.raises(CannotEdit, match=re.escape(why)):
        project.remove([skip])


def assert_addition(root, test, diff, newline):
    """Checks that adding a ROCm skip makes this diff, and that removing the skip undoes it, byte for byte."""
    before, after = (side.replace("\n", newline) for side in sides(diff))
    file = test.partition(":")[0]
    project = Project(root, {**_NEIGHBOURS, file: before.encode()})
    old_keys = {skip.key for skip in project.skips()}
    narrowing = Narrowing(entry=TableEntry("T::test_a", "cuda", "half"))
    project.add(test, narrowing=narrowing)
    assert project.read(file) == after
    if "::" in test:
        assert project.add(test, narrowing=narrowing) == {}
    project.remove([skip for skip in project.skips() if skip.key not in old_keys])
    assert project.read(file) == before
