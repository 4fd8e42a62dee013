"""What skips and tolerances both say of source code that they cannot read or change."""

from dataclasses import dataclass

from collectors.errors import UserError


class CannotEdit(UserError):
    """The source cannot be changed safely. The message says why, and what to do by hand."""


@dataclass(frozen=True, slots=True)
class Unread:
    """A file that could not be read. The field names are JSON keys."""

    file: str
    reason: str
