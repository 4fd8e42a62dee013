"""Edits a polluter so that it puts back the state that it changes."""

from collections.abc import Sequence
from typing import Literal

from bot.fix.model import Change
from bot.fix.tolerances.find.indexed_modules import Reader
from bot.sourcecode.errors import CannotEdit


class RestoreChange(Change):
    """One piece of state that one test is to put back."""

    kind: Literal["restore"] = "restore"


def apply_restores(read: Reader, changes: Sequence[RestoreChange]) -> dict[str, bytes]:
    """The changed files, whole."""
    if changes:
        raise CannotEdit("this state cannot be put back")
    return {}
