"""Putting a patch into the user's files."""

from collections.abc import Mapping
from pathlib import Path

from bot.sourcecode.text import write_atomically
from collectors.errors import UserError


def write_patch(folder: Path, texts: Mapping[str, bytes], originals: Mapping[str, bytes]) -> None:
    """Writes the patched files, unless someone saved one of them in the minutes that measuring took."""
    for name in texts:
        if (folder / name).read_bytes() != originals[name]:
            raise UserError(f"{name} changed while it was being measured, so nothing was written. Run this again")
    for name, data in texts.items():
        write_atomically(folder / name, data)
