"""The checks of rust."""

from collectors.records import Signature
from collectors.signatures.exception import RaisedError

CUES: tuple[str, ...] = ()


def failures(text: str) -> list[RaisedError]:
    return []


def read(raised: RaisedError) -> Signature | None:
    return None
