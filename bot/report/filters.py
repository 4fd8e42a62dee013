"""Names, addresses and numbers as the pages print them. All of these may come from a stranger's log."""

import hashlib
import re
import shlex
from functools import lru_cache
from urllib.parse import urlsplit

from markupsafe import Markup, escape

from bot.report.times import JOBS_REMEMBERED
from bot.support.formatting import cut_middle
from collectors.test_ids import own_name

MAX_TEXT_LENGTH = 300
MAX_ADDRESS_LENGTH = 2000
MAX_ARGUMENT_LENGTH = 1000

_WEB_ADDRESS = re.compile(r"https?://[^\x00-\x20\x7f\\]+", re.IGNORECASE | re.ASCII)


def page_id(text: str) -> str:
    """Return an id that lasts, and is safe in a file name or an address whatever the text holds."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


@lru_cache(maxsize=JOBS_REMEMBERED)
def web_address(url: str | None) -> str | None:
    """Return the address if it is safe to link: a manifest or a note may hold `javascript:`, or a password."""
    if not url or len(url) > MAX_ADDRESS_LENGTH or not _WEB_ADDRESS.fullmatch(url):
        return None
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    if not parts.hostname:
        return None
    without_password = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=without_password).geturl()


def clip(text: str, limit: int = MAX_TEXT_LENGTH) -> str:
    """Shorten a text in the middle: the end of a test's name is what tells it from its neighbours."""
    return cut_middle(text, limit)


def split_name(test: str) -> tuple[str, str]:
    """Return a test's file and class with their `::`, and its own name with any parameters."""
    name = own_name(test)
    return clip(test.removesuffix(name)), clip(name)


def breakable(name: str) -> Markup:
    """Escape a name, and let a line break after each `/` or `::` in it, and never between the colons."""
    return escape(name).replace("/", Markup("/<wbr>")).replace("::", Markup("<i>::</i><wbr>"))


def with_code(text: str) -> Markup:
    """Escape the text, and set what is between backticks as code."""
    pieces = []
    for position, piece in enumerate(text.split("`")):
        is_code = position % 2 == 1
        pieces.append(Markup("<code>{}</code>").format(piece) if is_code else piece)
    return Markup().join(pieces)


def argument(test: str) -> str | None:
    """Return the name as it can be pasted into a shell, unless it holds what a terminal might act on."""
    if not test.isprintable() or len(test) > MAX_ARGUMENT_LENGTH:
        return None
    if test.startswith("-"):
        return f"-- {shlex.quote(test)}"  # or it would be taken for an option
    return shlex.quote(test)


def figure(value: float | str | None) -> str:
    """Return a number with three digits. A note holds one that is not finite as text."""
    return "–" if value is None else f"{float(value):.3g}"
