"""Reads a workflow's YAML so that each value knows its place, for a message's line number and for an edit in place."""

import re
from typing import Any

import yaml

from collectors.errors import UserError

# YAML allows a tab between words and at a line's end, and PyYAML does not.
_BLANKS_THAT_DO_NOT_INDENT = re.compile(r"(?<=\S)[ \t]++|^[ \t]++(?=#|\r?$)", re.MULTILINE)


class Scalar(str):
    """A key or a value. All are text, so `on` is not taken for true."""

    line: int
    start: int  # in the file's text, quotes included
    end: int


Table = dict[Scalar | str, Any]


class _Loader(yaml.BaseLoader):
    def construct_scalar(self, node: Any) -> Scalar:
        scalar = Scalar(super().construct_scalar(node))
        scalar.line = node.start_mark.line + 1
        scalar.start = node.start_mark.index
        scalar.end = node.end_mark.index
        return scalar

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        """Refuses a key that is given twice, as GitHub does. PyYAML would keep the last."""
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


def parse_yaml(text: str) -> object:
    """Raises UserError with the line and the fault."""
    try:
        return yaml.load(_spaced(text), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"line {line}: {error.problem}") from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UserError(f"line {line}: it has a control character") from error
    except RecursionError:
        raise UserError("it is nested too deeply") from None


def has_alias(text: str) -> bool:
    """Whether valid YAML uses one value in several places."""
    return any(isinstance(token, yaml.AliasToken) for token in yaml.scan(_spaced(text), _Loader))


def _spaced(text: str) -> str:
    return _BLANKS_THAT_DO_NOT_INDENT.sub(lambda blanks: " " * len(blanks[0]), text)


def table_at(value: object, *keys: str) -> Table:
    """Gives the table under these keys. Anything missing or of another shape gives an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def text_at(table: Table, key: str) -> str:
    value = table.get(key)
    return value if isinstance(value, str) else ""


def texts_in(value: object) -> list[Scalar]:
    """Gives a lone text, the texts of a list, or the keys of a table. GitHub takes several keys in all three forms."""
    items = value if isinstance(value, list | dict) else [value]
    return [item for item in items if isinstance(item, Scalar) and item]
