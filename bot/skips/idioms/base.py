"""The kinds of idiom. A new idiom subclasses `StatementIdiom`, `ExpressionIdiom`, `ListIdiom` or `FileIdiom`.

An idiom finds skips and says how each would be taken out: by `steps` in Python, and by a `cut` in any other file. Where
it cannot say, it gives a `refusal` that tells a person what to do. It never edits anything itself.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from bot.skips.analysis.list_files import configured_platforms, is_named_as_a_list, is_test_id, platforms_in_path
from bot.skips.analysis.locations import Scope, SkipLocation, TextCut
from bot.skips.analysis.marks import Marks
from bot.skips.analysis.side_effects import SideEffects
from bot.skips.model import EVERYWHERE, Effect, Idiom
from bot.skips.vocabulary import Vocabulary
from bot.sourcecode.modules import Module
from bot.sourcecode.scopes import Turn
from bot.sourcecode.text import SourceFile


class PythonIdiom:
    """Finds one kind of skip in one Python file."""

    def __init__(self, module: Module, marks: Marks) -> None:
        self.module = module
        self.source = module.source
        self.marks = marks
        self.conditions = marks.conditions
        self.modules = marks.modules
        self.vocabulary = marks.vocabulary

    def triggers(self) -> Iterable[str]:
        """Gives further pieces of text that make a line worth searching. Words like "skip" and "fail" always do."""
        return ()


class StatementIdiom(PythonIdiom, ABC):
    """An idiom whose skip is a whole statement, or is found from one."""

    @abstractmethod
    def find(self, statement: ast.stmt, path: Sequence[Turn], scope: Scope) -> Iterator[SkipLocation]:
        """Reads a statement that has no block. `path` has the `if`s and other blocks around it, within its scope."""

    def needs_no_trigger(self, path: Sequence[Turn], scope: Scope) -> bool:
        """Whether the idiom is to be shown every statement at such a place, and not only those with a trigger."""
        return False


class ExpressionIdiom(PythonIdiom, ABC):
    """An idiom whose skip lies inside an expression, such as an entry of a table."""

    @abstractmethod
    def find(self, node: ast.AST, parents: Sequence[ast.AST], scope: Scope) -> Iterator[SkipLocation]:
        """Reads one node, but not its children, which are shown in their turn. The nearest parent is the last."""


class FileIdiom(ABC):
    """Finds the skips in one file that is not Python."""

    SUFFIXES: ClassVar[tuple[str, ...]]
    COMMENT_MARK: ClassVar[str] = "#"

    def __init__(self, file: str, source: SourceFile, side_effects: SideEffects) -> None:
        self.file = file
        self.source = source
        self.side_effects = side_effects
        self.vocabulary = side_effects.vocabulary

    @classmethod
    def has_suffix(cls, file: str) -> bool:
        return file.endswith(cls.SUFFIXES)

    @classmethod
    def may_hold_skips(cls, file: str, vocabulary: Vocabulary) -> bool:
        """Whether a file of this kind is worth reading, when only its folder was asked for."""
        return True

    @abstractmethod
    def find(self) -> Iterator[SkipLocation]:
        """Finds the file's skips. It raises ValueError or SyntaxError if the file cannot be read."""


class ListIdiom(FileIdiom):
    """A format of skip list. A file is such a list if the settings name it, or if its path says so."""

    @classmethod
    def has_suffix(cls, file: str) -> bool:
        return file.lower().endswith(cls.SUFFIXES)

    @classmethod
    def may_hold_skips(cls, file: str, vocabulary: Vocabulary) -> bool:
        if configured_platforms(file, vocabulary):
            return True
        return cls.has_suffix(file) and is_named_as_a_list(file)

    @classmethod
    def platforms_of(cls, file: str, vocabulary: Vocabulary) -> list[str]:
        """Lists the platforms that the settings, or else the path, give a file's entries."""
        if not cls.may_hold_skips(file, vocabulary):
            return []
        return configured_platforms(file, vocabulary) or platforms_in_path(file, vocabulary)

    def find(self) -> Iterator[SkipLocation]:
        if "\0" in self.source.text:
            raise ValueError("it is not UTF-8 text: save it in that encoding")
        effect = Effect.XFAIL if "xfail" in self.file.lower() else Effect.SKIP
        for location in self.find_entries(self.platforms_of(self.file, self.vocabulary)):
            yield replace(location, effect=effect)

    @abstractmethod
    def find_entries(self, file_platforms: list[str]) -> Iterator[SkipLocation]:
        """Finds the entries. Those that name no platform themselves have the file's."""

    def entry(
        self, test: str, line: int, platforms: list[str], *, cut: TextCut, reason: str = "", scope: str = ""
    ) -> Iterator[SkipLocation]:
        """Gives an entry once for each of its platforms, if it looks like a test's id."""
        if not is_test_id(test):
            return
        for platform in platforms or [EVERYWHERE]:
            yield SkipLocation(
                idiom=Idiom.LIST,
                lines=(line, line),
                code=test,
                tests=(test,),
                scope=scope,
                platform=platform,
                reason=reason,
                cut=cut,
            )
