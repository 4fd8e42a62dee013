"""Brings a listing up to date for a few skips, without reading the whole project again."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.model import Skip
from bot.skips.stored import load_skip
from bot.support.strict_json import plain
from collectors.masking.records import masked_document


def refreshed(
    skips: Sequence[Skip], keys: Collection[str], *, listed: datetime, root: Path, settings: Settings
) -> list[Skip]:
    """Reads again those files of the skips with these keys that were written after they were `listed`."""
    changed_files = set()
    for file in {skip.file for skip in skips if skip.key in keys}:
        with suppress(OSError):  # there may be no checkout
            if (root / file).is_file() and (root / file).stat().st_mtime > listed.timestamp():
                changed_files.add(file)
    if not changed_files:
        return list(skips)
    from bot.skips.listing import find_skips  # late: it loads the parsers of Python and C++

    listing = find_skips(root, settings, paths=sorted(changed_files))
    changed_files -= {unread.file for unread in listing.unread}
    ages = {skip.key: skip.since for skip in skips}
    found = [load_skip(stored) for stored in masked_document(plain(listing.skips))]
    current = [replace(skip, since=ages.get(skip.key)) for skip in found]
    return [skip for skip in skips if skip.file not in changed_files] + current
