"""What skip lists of every format share. A list is edited by line, and never loaded and dumped."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from bot.skips.analysis.locations import SkipLocation
from bot.skips.vocabulary import Vocabulary, words_of
from bot.sourcecode.cuts import Cuts
from bot.sourcecode.text import SourceFile

MAX_TELLING_NAMES = 3  # of a path, counted from its end

YAML_KEY = re.compile(r"""(?P<indent>\s*)["']?(?P<name>[^\s#"'-][^"':]*)["']?:\s*(?:#.*)?$""")
_LIST_PATH = re.compile(r"\b(skip(s|ped|list)?|(block|black|deny) ?list|disabled|xfails?|excluded?|known fail\w+)\b")
_TEST_ID = re.compile(r"[\w*/][\w./*:\\-]*(?:\[.*\]\*?| \([\w.]+\))?")


def configured_platforms(file: str, vocabulary: Vocabulary) -> list[str]:
    """Lists the platforms whose settings name a file as one of their skip lists."""
    platforms = []
    for name, spellings in vocabulary.settings.platforms.items():
        if any(fnmatchcase(file, pattern) for pattern in spellings.lists):
            platforms.append(vocabulary.family(name))
    return platforms


def is_named_as_a_list(file: str) -> bool:
    """Whether the end of a path has a word such as `skip`, `xfail` or `disabled`."""
    if "workflows/" in file:
        return False
    words = words_of(" ".join(_telling_names(file)))
    return _LIST_PATH.search(" ".join(words)) is not None


def platforms_in_path(file: str, vocabulary: Vocabulary) -> list[str]:
    """Lists the platforms in a file's name, or else those in the name of the nearest folder that has any."""
    for name in reversed(_telling_names(file)):
        if platforms := vocabulary.mentioned(name):
            return platforms
    return []


def _telling_names(file: str) -> list[str]:
    names = file.split("/")[-MAX_TELLING_NAMES:]
    return " ".join(names).split(" ")


def is_test_id(text: str) -> bool:
    return _TEST_ID.fullmatch(text) is not None and text.isprintable()


def comment_text(text: str) -> str:
    return text.strip("# \t\r\n")


class LineGroup:
    """The lines under one heading, which is a comment or a key. All are given by their numbers."""

    def __init__(self, source: SourceFile, heading: Sequence[int] = ()) -> None:
        self.source = source
        self.heading = list(heading)
        self.lines: list[int] = []

    @property
    def reason(self) -> str:
        return " ".join(comment_text(self.source.lines[number - 1]) for number in self.heading)

    def empties_at(self, number: int, going: Sequence[SkipLocation]) -> bool:
        """Whether this line is the group's last, and all of its lines are going."""
        going_lines = {location.lines[0] for location in going}
        return number == self.lines[-1] and going_lines.issuperset(self.lines)

    def cut(self, number: int, cuts: Cuts, going: Sequence[SkipLocation]) -> None:
        """Cuts one line, and the heading with the last."""
        cuts.cut_lines(number, number)
        if self.heading and self.empties_at(number, going):
            cuts.cut_lines(self.heading[0], self.heading[-1])


def grouped_lines(source: SourceFile) -> Iterator[tuple[int, str, LineGroup]]:
    """Gives each line that is neither blank nor a comment, with its number and the group under the comment above it."""
    group = LineGroup(source)
    for number, line in enumerate(source.lines, 1):
        if line.isspace():
            group = LineGroup(source)
        elif line.lstrip().startswith("#"):
            if group.lines:
                group = LineGroup(source)
            group.heading.append(number)
        else:
            if YAML_KEY.match(line.rstrip()):
                group = LineGroup(source)
            group.lines.append(number)
            yield number, line, group
