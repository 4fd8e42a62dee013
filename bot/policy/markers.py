"""The hidden lines around everything that the bot writes, by which it knows its own words again.

A request that makes something is sent only once. If no answer comes, the next cycle looks for the marker. Markers also
keep issues, comments and open pull requests from doubling if the ledger is lost.

A marker holds only keys, hashes and times: never a log's text. It is believed only where the bot is the author.
"""

import hashlib
import re
from dataclasses import dataclass
from enum import StrEnum

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from bot.verdicts.model import State

MAX_TEXT = 50_000  # GitHub refuses a body of over 65,536 characters, and people add their own
_START = re.compile(r"^<!-- flakewarden v1 (\{[^\n]*\}) -->$", re.MULTILINE)
_END = "<!-- flakewarden end -->"


def short_hash(*parts: object) -> str:
    """Hashes the repr of its arguments.

    These hashes are stored, so the type of an argument must never change: an enum or a named tuple has another repr
    than its plain value.
    """
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


class MarkerKind(StrEnum):
    """What a marked text is."""

    ISSUE = "issue"  # an incident's issue, or the bot's comment on an issue that it adopted
    DIGEST = "digest"
    COMMENT = "comment"  # on the failures of a pull request
    REPLY = "reply"  # to a command
    # The bot's pull requests, one for each `Remedy`:
    TOLERANCE = "tolerance"
    QUARANTINE = "quarantine"
    REENABLE = "reenable"
    UNQUARANTINE = "unquarantine"


class Marker(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: MarkerKind
    key: str
    made: AwareDatetime  # when it was first written
    seen: AwareDatetime | None = None  # the newest evidence that the text tells of
    facts: str = ""  # a hash of what the text is about
    # These four repeat the ledger's record, should the ledger be lost.
    about: tuple[str, ...] = ()
    incident: str | None = None
    verdict: State | None = None
    causes: tuple[str, ...] = ()
    withdrawn: bool = False  # the bot itself closed this pull request
    # Hashes of what the bot wrote, to notice a person's edit.
    title: str = ""
    text: str = ""


@dataclass(frozen=True, slots=True)
class Marked:
    """A body, split into the bot's text and what people put around it."""

    marker: Marker
    text: str
    before: str = ""
    after: str = ""

    @property
    def edited(self) -> bool:
        """Whether a person has changed the bot's own text."""
        return short_hash(self.text) != self.marker.text

    @property
    def body(self) -> str:
        return self.before + _wrap(self.marker, self.text) + self.after

    def retitled(self, current: str, new: str) -> str | None:
        """Gives the title to set, or None to keep the current one: it is right, or a person chose it."""
        is_ours = short_hash(current) == self.marker.title
        return new if is_ours and new != current else None

    def rewritten(self, marker: Marker, text: str) -> str:
        """Gives the body with a new marker, and with the new text unless a person has changed the old one."""
        if self.edited:
            # The old hash stays, so that the text goes on counting as theirs.
            marker = marker.model_copy(update={"text": self.marker.text})
            return self.before + _wrap(marker, self.text) + self.after
        return self.before + mark(marker, text) + self.after


def mark(marker: Marker, text: str) -> str:
    """Gives a body: the text between its two hidden lines."""
    text = text.strip()
    if len(text) > MAX_TEXT:
        text = text[:MAX_TEXT].rpartition("\n")[0].strip()  # at a line's end, so that no code span is left open
    return _wrap(marker.model_copy(update={"text": short_hash(text)}), text)


def read_marked(body: str) -> Marked | None:
    body = body.replace("\r\n", "\n")  # as GitHub's own editor saves it
    start = _START.search(body)
    if start is None:
        return None
    try:
        marker = Marker.model_validate_json(start[1])
    except ValidationError:
        return None
    text, _, after = body[start.end() :].partition(_END)
    return Marked(marker, text.strip(), before=body[: start.start()], after=after)


def _wrap(marker: Marker, text: str) -> str:
    return f"<!-- flakewarden v1 {marker.model_dump_json(exclude_defaults=True)} -->\n\n{text}\n\n{_END}"
