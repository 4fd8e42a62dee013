"""A project's files, and the skips in each of them."""

import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.analysis.conditions import Conditions
from bot.skips.analysis.held_tests import HeldTestCounter
from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.marks import Marks
from bot.skips.analysis.side_effects import SideEffects
from bot.skips.classify import MARKER, decreed_stance, linked_issue, says_flaky, says_nothing, stated_stance
from bot.skips.idioms.registry import file_idiom
from bot.skips.keys import KEY_DIGITS, Identity, identify, pin_of
from bot.skips.model import ELSEWHERE, HeldTests, Idiom, Skip
from bot.skips.python_search import find_in_python
from bot.sourcecode.modules import Module, Modules
from bot.sourcecode.text import SourceFile, read_source, require_parsable
from bot.sourcecode.walk import NOT_THE_PROJECT, source_files
from bot.support.git import GitError, git

MAX_CODE_LENGTH = 300
MAX_REASON_LENGTH = 500
MAX_CLASSIFIED_LENGTH = 2000  # of a reason or a comment
MAX_COMMENT_LINES = 12
MAX_COMMENT_LINE_LENGTH = 1000

# By the mark that begins a comment. Strings are matched too, so that a mark inside one is passed over.
_COMMENTS = {
    "#": re.compile(r"""(?:^|\s)#+ ?([^\r\n]*)|"[^"\r\n]*"|'[^'\r\n]*'"""),
    "//": re.compile(r'''//+ ?([^\r\n]*)|"[^"\r\n]*"'''),
}


@dataclass(frozen=True)
class FileSkips:
    """One file's skips, each with the location that can take it out."""

    source: SourceFile
    module: Module | None  # None: the file is not Python
    comment_mark: str
    locations: dict[Skip, SkipLocation]


class SkipProject:
    """A project's source, with the readers that remember what they have learnt about it."""

    def __init__(self, root: Path, settings: Settings) -> None:
        self.root = root
        self.settings = settings
        self.modules = Modules(root, self.files)
        self.conditions = Conditions(settings, self.modules)
        self.vocabulary = self.conditions.vocabulary
        self.marks = Marks(self.conditions)
        self.side_effects = SideEffects(self.marks)

    @cached_property
    def files(self) -> list[str]:
        """The files that git does not ignore. Outside a repository, all but hidden folders and environments."""
        try:
            listed = git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        except GitError:
            listed = []
        files = set()
        for file in listed:
            if NOT_THE_PROJECT.isdisjoint(file.split("/")) and _is_plain_file(self.root, file):
                files.add(file)
        return sorted(files) or self.walk(self.root)

    def walk(self, folder: Path) -> list[str]:
        """Lists the files in a folder without asking git."""
        paths = [path for path in source_files(folder) if not path.is_symlink()]
        return sorted(path.relative_to(self.root).as_posix() for path in paths)

    def is_excluded(self, file: str) -> bool:
        for pattern in self.settings.skips.exclude:
            if fnmatchcase(file, pattern) or fnmatchcase(file, f"{pattern.rstrip('/')}/*"):
                return True
        return False

    def may_hold_skips(self, file: str) -> bool:
        return file.endswith(".py") or file_idiom(file).may_hold_skips(file, self.vocabulary)

    def read(self, file: str) -> FileSkips:
        """Finds the skips of one file, in the order of their lines. It raises one of `modules.UNREADABLE`."""
        require_parsable(self.root / file)
        if file.endswith(".py"):
            module = self.modules.read(file)
            source = module.source
            comment_mark = "#"
            locations = find_in_python(module, self.side_effects)
        else:
            module = None
            source = read_source(self.root / file)
            idiom = file_idiom(file)(file, source, self.side_effects)
            comment_mark = idiom.COMMENT_MARK
            locations = list(idiom.find())

        locations.sort(key=lambda location: location.lines)
        counter = HeldTestCounter(module, self.modules) if module else None
        skips = {}
        for location, identity in zip(locations, identify(file, source, locations), strict=True):
            comment = _comment_on(location, source, comment_mark)
            held = counter.count(location) if counter else location.held
            skips[self._describe(file, location, identity, comment, held)] = location
        return FileSkips(source, module, comment_mark, skips)

    def _describe(self, file: str, location: SkipLocation, identity: Identity, comment: str, held: HeldTests) -> Skip:
        words = {"reason": location.reason[:MAX_CLASSIFIED_LENGTH], "comment": comment[:MAX_CLASSIFIED_LENGTH]}
        names = [file, *(f"{file}::{test}" for test in location.tests)]
        decreed = decreed_stance(**words, names=names, settings=self.settings.skips)
        stance = decreed or stated_stance(location, **words)
        # A condition that names no platform may hold on machines that are nothing like the one under trial.
        is_open_to_trials = location.platform != ELSEWHERE or decreed is not None or says_flaky(location.reason)
        remark = _on_one_line(MARKER.sub("", comment))[:MAX_REASON_LENGTH]
        reason = (location.reason or remark)[:MAX_REASON_LENGTH]
        if not says_nothing(reason) or remark == reason:
            remark = ""
        line, end_line = location.entry_lines or location.lines
        return Skip(
            key=identity.key,
            file=file,
            line=line,
            end_line=end_line,
            own_line=location.lines[0],
            platform=location.platform,
            idiom=location.idiom,
            effect=location.effect,
            tests=location.tests,
            parts=location.parts,
            code=_on_one_line(location.code)[:MAX_CODE_LENGTH],
            reason=reason,
            comment=remark,
            issue=location.issue or linked_issue(location.reason) or linked_issue(comment),
            stance=stance,
            flaky=location.idiom is Idiom.DISABLED_JSON or says_flaky(f"{location.reason} {comment}"),
            refusal=location.refusal,
            held=held,
            pin=pin_of(identity, remark or reason, stance),
            context=identity.form[:KEY_DIGITS],
            has_twins=identity.has_twins,
            tried_only_by_name=not is_open_to_trials,
        )


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _is_plain_file(folder: Path, name: str) -> bool:
    """Whether a name is a file and no link. A link would list its target twice, or lead an edit out of the project."""
    path = os.path.join(folder, name)
    return os.path.isfile(path) and not os.path.islink(path)


def _comment_on(location: SkipLocation, source: SourceFile, mark: str) -> str:
    """Joins the comments on a skip's own lines, and then those just above it."""
    if location.idiom in (Idiom.LIST, Idiom.DISABLED_JSON):
        # A list's reader has already taken the entry's comment as its reason.
        return location.reason
    first, last = location.lines
    own_lines = source.lines[first - 1 : min(last, first + MAX_COMMENT_LINES)]
    lines_above: list[str] = []
    for line in reversed(source.lines[max(0, first - MAX_COMMENT_LINES) : first - 1]):
        if not line.lstrip().startswith(mark):
            break
        lines_above.insert(0, line)

    comments = []
    for line in own_lines + lines_above:
        comments += _COMMENTS[mark].findall(line[:MAX_COMMENT_LINE_LENGTH])
    return "\n".join(comment for comment in comments if comment)
