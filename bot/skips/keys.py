"""Names skips: by a key that survives a move, and by a pinned key that fits only while the skip is as it was.

A key alone is not enough for a command. It leaves out the `if`s around a skip. It also numbers identical skips in the
order of their file, so the second takes over the first one's key when that is removed.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.skips.analysis.locations import SkipLocation
from bot.skips.model import Idiom
from bot.sourcecode.text import SourceFile

KEY_DIGITS = 12
PIN_DIGITS = 8


@dataclass(frozen=True)
class Identity:
    """What tells one skip from the others of its file."""

    key: str
    form: str  # a digest of what the key leaves out: all its conditions, and its place among identical skips
    has_twins: bool


def identify(file: str, source: SourceFile, locations: Sequence[SkipLocation]) -> list[Identity]:
    """Gives the identity of each skip of a file. They must be in the order of their lines."""
    positions_by_text = defaultdict(list)
    for position, location in enumerate(locations):
        positions_by_text[_keyed_text(location)].append(position)

    identities = {}
    for text, positions in positions_by_text.items():
        alike = [locations[position] for position in positions]
        has_twins = len(alike) > 1
        # Identical skips are told apart only while nothing changes from the first of them to the last.
        among = digest(_text_of_lines(source, alike[0].lines[0], alike[-1].lines[1])) if has_twins else ""
        for number, position in enumerate(positions, start=1):
            key = f"{file}#{digest(text, str(number))[:KEY_DIGITS]}"
            form = digest(among, *_conditions_of(locations[position], source))
            identities[position] = Identity(key, form, has_twins)
    return [identities[position] for position in range(len(locations))]


def pin_of(identity: Identity, reason: str, stance: str) -> str:
    """Makes `Skip.pin`. The reason and the stance may come from a comment, which is no part of the key."""
    return digest(identity.key, identity.form, reason, stance)[:PIN_DIGITS]


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()


def _keyed_text(location: SkipLocation) -> str:
    """Gives what `Skip.key` is made of. Keys are stored, so this must never change."""
    code = _without_spaces(location.code)
    return "\0".join([location.platform, location.idiom, location.scope, code, location.reason])


def _conditions_of(location: SkipLocation, source: SourceFile) -> list[str]:
    texts = [_without_spaces(location.lead_in)]
    for turn in location.path:
        if turn.condition:
            texts += [str(turn.sign), _without_spaces(source.code(turn.condition))]
    if location.idiom in (Idiom.BODY, Idiom.MODULE):  # further conditions may lie inside its branch
        texts.append(_text_of_lines(source, *location.lines))
    return texts


def _text_of_lines(source: SourceFile, first: int, last: int) -> str:
    return _without_spaces("".join(source.lines[first - 1 : last]))


def _without_spaces(text: str) -> str:
    return "".join(text.split())
