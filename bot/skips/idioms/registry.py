"""The lists of idioms. A new idiom is added to the one for its base class.

`decorators`, `uncollected` and `unknown` are in no list, as `python_search` calls each at a point of its own.
"""

from bot.skips.idioms.base import ExpressionIdiom, FileIdiom, StatementIdiom
from bot.skips.idioms.block_lists import BlockLists
from bot.skips.idioms.branches import Branches
from bot.skips.idioms.decorate_info import DecorateInfos
from bot.skips.idioms.entry_fields import EntryFields
from bot.skips.idioms.gtest import GoogleTests
from bot.skips.idioms.json_lists import JsonList
from bot.skips.idioms.pytestmark import Pytestmarks
from bot.skips.idioms.table_rows import TableRows
from bot.skips.idioms.text_lists import TextList
from bot.skips.idioms.yaml_lists import YamlList

STATEMENT_IDIOMS: tuple[type[StatementIdiom], ...] = (Branches, Pytestmarks, BlockLists)
EXPRESSION_IDIOMS: tuple[type[ExpressionIdiom], ...] = (DecorateInfos, EntryFields, TableRows)
FILE_IDIOMS: tuple[type[FileIdiom], ...] = (GoogleTests, JsonList, YamlList, TextList)


def file_idiom(file: str) -> type[FileIdiom]:
    """Chooses the idiom for a file that is not Python. One with an unknown suffix is read as a text list."""
    for idiom in FILE_IDIOMS:
        if idiom.has_suffix(file):
            return idiom
    return TextList
