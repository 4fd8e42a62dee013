"""The hidden lines around everything that the bot writes, by which it knows its own words again.

A marker holds only keys, hashes and times: never a log's text. It is believed only where the bot is the author.
"""

import hashlib
import re
from dataclasses import dataclass

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from collectors.masking.text import mask_name
from collectors.test_ids import parts

MAX_TEXT = 50_000  # GitHub refuses a body of over 65,536 characters, and people add their own
_END = "<!-- flakewarden end -->"
_START = re.compile(r"^<!-- flakewarden v1 (\{[^\n]*\}) -->$", re.MULTILINE)


def short_hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def watch_key(name: str, platform: str) -> str:
    """The same for an id as a runner prints it and as the history masks it."""
    return short_hash(parts(mask_name(name)), mask_name(platform).casefold())


class Marker(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: str
    key: str
    made: AwareDatetime  # when it was first written
    seen: AwareDatetime | None = None  # the newest evidence that the text tells of
    facts: str = ""  # a hash of what the text is about
    about: tuple[str, ...] = ()
    incident: str | None = None  # these three as in `IssueRecord`, should the ledger be lost
    verdict: str | None = None
    causes: tuple[str, ...] = ()
    withdrawn: bool = False
    title: str = ""  # hashes, to notice a person's edit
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
        return short_hash(self.text) != self.marker.text

    @property
    def body(self) -> str:
        return self.before + _wrap(self.marker, self.text) + self.after

    def retitled(self, current: str, new: str) -> str | None:
        """None to keep the title: it is right, or a person chose it."""
        return new if new != current and short_hash(current) == self.marker.title else None

    def rewritten(self, marker: Marker, text: str) -> str:
        """The body with a new marker, and with the new text unless a person has changed the old one."""
        if self.edited:
            return self.before + _wrap(marker.model_copy(update={"text": self.marker.text}), self.text) + self.after
        return self.before + mark(marker, text) + self.after


def mark(marker: Marker, text: str) -> str:
    text = text.strip()
    if len(text) > MAX_TEXT:
        text = text[:MAX_TEXT].rpartition("\n")[0].strip()  # at a line's end, so that no code span is left open
    return _wrap(marker.model_copy(update={"text": short_hash(text)}), text)


def read_marked(body: str) -> Marked | None:
    body = body.replace("\r\n", "\n")  # as GitHub's own editor saves it
    if not (found := _START.search(body)):
        return None
    try:
        marker = Marker.model_validate_json(found[1])
    except ValidationError:
        return None
    text, _, after = body[found.end() :].partition(_END)
    return Marked(marker, text.strip(), body[: found.start()], after)


def _wrap(marker: Marker, text: str) -> str:
    return f"<!-- flakewarden v1 {marker.model_dump_json(exclude_defaults=True)} -->\n\n{text}\n\n{_END}"
