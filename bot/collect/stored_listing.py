"""Keeps the listing of a repository's Actions runs in the history, so that its pages are free the next time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from bot.history.notes import listed_pages
from bot.history.store import History
from collectors.sources.actions.listing import ListingPage, RunListing

_CUTS = "cuts"  # the key of the one note that is no page


@contextmanager
def stored_listing(history: History, listing: RunListing) -> Iterator[None]:
    """Gives the listing what the last collection left, and stores what has changed, also after an error."""
    notes = listed_pages(listing.api.repository)
    stored = notes.read_all(history)
    listing.cuts = stored.pop(_CUTS, {}).get("cuts") or []
    old_pages = cast(dict[str, ListingPage], stored)
    listing.pages = dict(old_pages)
    try:
        yield
    finally:
        for key in old_pages.keys() - listing.pages.keys():
            notes.drop(history, key)
        for key, page in listing.pages.items():
            if page is not old_pages.get(key):
                notes.write(history, key, dict(page))
        if listing.cuts or old_pages:
            notes.write(history, _CUTS, {"cuts": listing.cuts})
