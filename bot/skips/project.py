"""A project's files, and the skips in each."""

import hashlib
import os
import re
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.analysis.conditions import Conditions
from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.marks import Marks
from bot.skips.analysis.side_effects import Effects
from bot.skips.classify import MARKER, linked_issue, says_flaky, stance_of
from bot.skips.idioms import gtest
from bot.skips.idioms.text_lists import list_platforms, list_sites
from bot.skips.model import ELSEWHERE, Idiom, Skip
from bot.skips.python_search import python_sites
from bot.sourcecode.modules import Module, Modules
from bot.sourcecode.text import SourceFile, read_source, require_parsable
from bot.sourcecode.walk import NOT_THE_PROJECT, source_files
from bot.support.git import GitError, git

_HASH_COMMENT = re.compile(r"""(?:^|\s)#+ ?([^\r\n]*)|"[^"\r\n]*"|'[^'\r\n]*'""")
_SLASH_COMMENT = re.compile(r'''//+ ?([^\r\n]*)|"[^"\r\n]*"''')
_MAX_COMMENT_LINES = 12


@dataclass(frozen=True)
class FileSkips:
    """One file's skips, each with the site that can take it out."""

    source: SourceFile
    module: Module | None
    sites: dict[Skip, SkipLocation]


class SkipProject:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.root = root
        self.settings = settings
        self.modules = Modules(root, self.files)
        self.conditions = Conditions(settings, self.modules)
        self.vocabulary = self.conditions.vocabulary
        self.marks = Marks(self.conditions)
        self.effects = Effects(self.marks)

    @cached_property
    def files(self) -> list[str]:
        """Those that git does not ignore; outside a repository, all but hidden folders and environments."""
        try:
            listed = git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        except GitError:
            listed = []
        files = {file for file in listed if file and _is_plain_file(self.root, file)}
        own = [file for file in files if not NOT_THE_PROJECT.intersection(file.split("/"))]
        return sorted(own) or self.walk(self.root)

    def walk(self, top: Path) -> list[str]:
        return sorted(file.relative_to(self.root).as_posix() for file in source_files(top) if not file.is_symlink())

    def is_excluded(self, file: str) -> bool:
        patterns = self.settings.skips.exclude
        return any(fnmatchcase(file, pattern) or fnmatchcase(file, f"{pattern.rstrip('/')}/*") for pattern in patterns)

    def may_hold_skips(self, file: str) -> bool:
        return file.endswith((".py", *gtest.SUFFIXES)) or list_platforms(file, self.vocabulary) is not None

    def read(self, file: str) -> FileSkips:
        """Raises one of `modules.UNREADABLE`."""
        require_parsable(self.root / file)
        module = None
        if file.endswith(".py"):
            module = self.modules.read(file)
            source, sites = module.source, python_sites(module, self.effects)
        elif file.endswith(gtest.SUFFIXES):
            source = read_source(self.root / file)
            has_tests = "TEST" in source.text
            sites = list(gtest.GoogleTests(source, self.effects).sites()) if has_tests else []
        else:
            source = read_source(self.root / file)
            sites = list(list_sites(file, source, list_platforms(file, self.vocabulary) or [], self.vocabulary))
        repeats: Counter[str] = Counter()
        skips = {}
        for site in sorted(sites, key=lambda site: site.lines):
            identity = "\0".join([site.platform, site.idiom, site.scope, "".join(site.code.split()), site.reason])
            repeats[identity] += 1
            digest = hashlib.sha256(f"{identity}\0{repeats[identity]}".encode(errors="replace")).hexdigest()
            skips[self._describe(f"{file}#{digest[:12]}", file, source, site)] = site
        return FileSkips(source, module, skips)

    def _describe(self, key: str, file: str, source: SourceFile, site: SkipLocation) -> Skip:
        comment = site.reason if site.idiom in (Idiom.LIST, Idiom.DISABLED_JSON) else _comments(source, site)
        names = [file, *(f"{file}::{test}" for test in site.tests)]
        gate = site.gate or (site.platform == ELSEWHERE and not says_flaky(site.reason))
        line, end_line = site.entry or site.lines
        return Skip(
            key=key,
            file=file,
            line=line,
            end_line=end_line,
            own_line=site.lines[0],
            platform=site.platform,
            idiom=site.idiom,
            effect=site.effect,
            tests=site.tests,
            parts=site.parts,
            code=" ".join(site.code.split())[:300],
            reason=(site.reason or " ".join(MARKER.sub("", comment).split()))[:500],
            issue=site.issue or linked_issue(site.reason) or linked_issue(comment),
            stance=stance_of(site.reason[:2000], comment[:2000], gate, names, self.settings.skips),
            flaky=site.idiom is Idiom.DISABLED_JSON or says_flaky(f"{site.reason} {comment}"),
            refusal=site.refusal,
        )


def _is_plain_file(folder: Path, name: str) -> bool:
    """A link would list its target's skips twice, or lead an edit out of the project."""
    path = os.path.join(folder, name)
    return os.path.isfile(path) and not os.path.islink(path)


def _comments(source: SourceFile, site: SkipLocation) -> str:
    """Those on a skip's own lines, and then those just above it."""
    in_cpp = site.idiom in (Idiom.GTEST_SKIP, Idiom.GTEST_DISABLED)
    pattern, mark = (_SLASH_COMMENT, "//") if in_cpp else (_HASH_COMMENT, "#")
    first, last = site.lines
    top = first - 1
    while top > max(0, first - _MAX_COMMENT_LINES) and source.lines[top - 1].lstrip().startswith(mark):
        top -= 1
    lines = source.lines[first - 1 : min(last, first + _MAX_COMMENT_LINES)] + source.lines[top : first - 1]
    return "\n".join(found[1] for line in lines for found in pattern.finditer(line[:1000]) if found[1])
