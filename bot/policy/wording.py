"""Rendering `templates/github/`. Every value is escaped, so that a log's text stays text in a user's template too."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from bot.templating import environment
from bot.words import counted, percent
from collectors.errors import UserError
from collectors.records import Signature

_BREAK = "\u200b"  # of no width
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# What GitHub, or a bot that reads the raw text, would act on: mentions, references, bare links and markers.
_LIVE = re.compile(r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|:(?=//)|\bwww(?=\.)|<(?=!--)", re.IGNORECASE)
# A squash merge makes a description a commit message, where code spans mean nothing and "fixes #9" closes an issue.
_CLOSING = r"(?i:\b(?:clo|fi|resol)(?=[sxv](?:e[sd]?)?:?\s+\S{0,200}(?:#|GH-|/issues/)\d))"
_LIVE_IN_CODE = re.compile(rf"@(?=\w)|<(?=!--)|^[ \t]*(?=/[a-z-]+(?:\s|$))|{_CLOSING}", re.MULTILINE)
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|(?:^|(?<=^ ))[#+=-]")


class Markdown(str):
    """Text that is already safe."""


def one_line(text: object, limit: int) -> str:
    line = _CONTROL.sub("\ufffd", re.sub(r"\s*[\r\n]\s*|^\s+", " ", str(text)[: 4 * limit]))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def inert(text: object, limit: int = 200) -> str:
    """For a title or a commit message, where there is no markup to escape with."""
    return _LIVE.sub(rf"\g<0>{_BREAK}", one_line(text, limit))


def escaped(value: object) -> Markdown:
    if isinstance(value, Markdown):
        return value
    text = _MARKUP.sub(r"\\\g<0>", inert(value, 1500))
    return Markdown(text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def code(value: object, limit: int = 300) -> Markdown:
    text = _LIVE_IN_CODE.sub(rf"\g<0>{_BREAK}", one_line(value, limit)) or " "
    ticks = "`" * (_most_ticks(text) + 1)
    return Markdown(f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`")


def prose(value: object) -> Markdown:
    """A sentence of ours that may quote a log. Only its `code` stays markup."""
    pieces = re.split(r"(?<!\S)`([^`\n]+)`", one_line(value, 1500))
    return Markdown("".join(code(piece) if at % 2 else escaped(piece) for at, piece in enumerate(pieces)))


def block(value: object, language: str = "text") -> Markdown:
    text = _CONTROL.sub("\ufffd", str(value)[:4000].replace("\r\n", "\n")).strip("\n")
    # A command has to be copied as it is.
    text = text.replace("<!--", f"<{_BREAK}!--") if language == "sh" else _LIVE_IN_CODE.sub(rf"\g<0>{_BREAK}", text)
    fence = "`" * max(3, _most_ticks(text) + 1)
    return Markdown(f"{fence}{language}\n{text}\n{fence}")


def link(text: object, url: str | None) -> Markdown:
    if not url or len(url) > 1000 or not url.startswith(("http://", "https://")):
        return escaped(text)
    return Markdown(f"[{escaped(text)}]({quote(url, safe=':/?#&=%+,;~', errors='replace')})")


def issue(number: int) -> Markdown:
    """A dry run's own issues have no real number."""
    return Markdown(f"#{number}" if number > 0 else "the new issue")


def failure(signature: Signature) -> str:
    """`'price'` says little without its `KeyError`."""
    exception, message = signature.exception or "", signature.message or ""
    if message and (exception in message or exception == "AssertionError"):
        return message
    return ": ".join(filter(None, (exception, message))) or "no message"


def mention(owner: str) -> Markdown:
    return Markdown(owner) if re.fullmatch(r"@[\w-]+(/[\w.-]+)?", owner) else code(owner)


def _most_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _for_slack(value: object) -> str:
    return inert(value, 300).replace("`", "'").replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


class Wording:
    def __init__(self, overrides: Path | None = None) -> None:
        self._environments = {}
        for suffix, finalize in ((".md", escaped), (".txt", inert), (".slack", _for_slack)):
            one = self._environments[suffix] = environment(overrides)
            one.finalize = finalize
            one.filters.update(
                {each.__name__: each for each in (code, prose, block, link, issue, failure, mention, percent)},
                plural=counted,
            )

    def render(self, name: str, /, **values: Any) -> str:
        try:
            return self._environments[Path(name).suffix].get_template(f"github/{name}").render(values).strip()
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            raise UserError(f"the template github/{name}: {error}. Mend it, or remove it to use ours.") from error

    def title(self, name: str, /, **values: Any) -> str:
        return one_line(self.render(f"{name}-title.txt", **values), 240)
