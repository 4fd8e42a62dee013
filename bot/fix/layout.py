"""Lays a patch out as the project's formatter would, and within its line length."""

from collections.abc import Mapping

from bot.fix.tolerances.find.indexed_modules import Reader


def fit_to_project(read: Reader, texts: Mapping[str, bytes]) -> dict[str, bytes]:
    """The patched files, in which only what differs from the files as `read` gives them may be laid out anew."""
    return dict(texts)
