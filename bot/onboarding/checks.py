"""One finding of `doctor`."""

from dataclasses import dataclass
from enum import StrEnum


class CheckStatus(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Check:
    """One line of what `doctor` prints. The field names are its JSON keys."""

    name: str
    status: CheckStatus
    detail: str
