"""Knowing an assertion again once a patch has moved its lines."""

import ast
from collections.abc import Container

from bot.fix.tolerances.find.indexed_modules import IndexedModules
from bot.sourcecode.python import Import
from bot.trials.readings import AssertionSite

Identity = tuple[str, tuple[tuple[str, int], ...]]  # the family, and each frame's file and position

# A patch of a statistic's tolerance replaces the assertions that count decimals.
_REWRITTEN_AS = dict.fromkeys(("numpy.assert_almost_equal", "numpy.assert_array_almost_equal"), "numpy.assert_allclose")


class SiteIdentities:
    """Names the sites in one version of the files, so that the names are the same before a patch and after it.

    A patch adds no statement other than an import. So in an edited file a statement is known by its number.
    """

    def __init__(self, modules: IndexedModules, edited: Container[str]) -> None:
        self._modules = modules
        self._edited = edited
        self._positions: dict[tuple[str, int], int] = {}

    def of(self, site: AssertionSite) -> Identity:
        return _REWRITTEN_AS.get(site.family, site.family), tuple(
            (frame.file, self._position(frame.file, frame.line)) for frame in site.frames
        )

    def _position(self, file: str, line: int) -> int:
        if file not in self._edited:
            return line
        if (file, line) not in self._positions:
            self._positions[file, line] = _statement_number(self._modules.load(file).tree, line)
        return self._positions[file, line]


def _statement_number(tree: ast.Module, line: int) -> int:
    """The number of the innermost statement around a line, or -1."""
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt) and not isinstance(node, Import)]
    around = [index for index, node in enumerate(statements) if node.lineno <= line <= (node.end_lineno or 0)]
    return around[-1] if around else -1
