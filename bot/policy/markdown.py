"""Rendering `templates/github/`. Every value is escaped, so that a log's text stays text in a user's template too."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import jinja2

from bot.support.formatting import counted, cut_end, percent, short_commit
from bot.support.templating import environment
from bot.verdicts.identity.functions import function_of, name_of
from bot.verdicts.model import JobSummary
from collectors.errors import UserError
from collectors.masking.text import mask_link, mask_name
from collectors.records import Signature

BRIEF_ID, ID_LENGTH = 64, 1000  # characters
# Also the characters of no width: what a person copies from here must be what they see.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b-\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff]")
# What GitHub, or a bot that reads the raw text, would act on: mentions, references, bare links and markers.
# Each is made harmless by a space after the match.
_LIVE = re.compile(r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|:(?=//)|\bwww(?=\.)|<(?=!--)", re.IGNORECASE)
_MARKER = re.compile(r"<(?=!-- *flakewarden)")
# GitHub acts on nothing inside code. But other bots read the raw text, and a squash merge makes a description a commit
# message, where code spans mean nothing and "fixes #9" closes an issue.
_CLOSING = r"(?i:\b(?:clo|fi|resol)(?=[sxv](?:e[sd]?)?:?\s+\S{0,200}(?:#|GH-|/issues/)\d))"
_ORDERS = rf"{_MARKER.pattern}|^[ \t]*/(?=[a-z-]+(?:\s|$))|{_CLOSING}"
_LIVE_IN_CODE = re.compile(rf"(?<!\w)@(?=\w)|{_ORDERS}", re.MULTILINE)
_LIVE_IN_AN_ID = re.compile(rf"(?<!\S)@(?=\w)|{_ORDERS}", re.MULTILINE)  # `test[@home]` has to be copied as it is
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|(?:^|(?<=^ ))[#+=-]")


class Markdown(str):
    """Text that is already safe."""


def one_line(text: object, limit: int) -> str:
    line = _CONTROL.sub("\ufffd", re.sub(r"\s*[\r\n]\s*|^\s+", " ", mask_name(str(text)[: 4 * limit])))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def inert(text: object, limit: int = 200) -> str:
    """For a title or a commit message, where there is no markup to escape with."""
    return _LIVE.sub(r"\g<0> ", one_line(text, limit))


def escaped(value: object) -> Markdown:
    if isinstance(value, Markdown):
        return value
    text = _MARKUP.sub(r"\\\g<0>", inert(value, 1500))
    return Markdown(text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def code(value: object, limit: int = ID_LENGTH) -> Markdown:
    text = one_line(value, limit)
    is_an_id = "::" in text.partition(" ")[0]
    return _in_ticks((_LIVE_IN_AN_ID if is_an_id else _LIVE_IN_CODE).sub(r"\g<0> ", text))


def exact(test: str) -> Markdown:
    """An id in an issue, which no fork has written, and which never becomes a commit message."""
    return _in_ticks(_exact_id(test))


def _exact_id(test: str) -> str:
    return _MARKER.sub("< ", one_line(test, ID_LENGTH))


def _in_ticks(text: str) -> Markdown:
    text = text or " "
    ticks = "`" * (_most_ticks(text) + 1)
    return Markdown(f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`")


def prose(value: object) -> Markdown:
    """A sentence of ours that may quote a log. Only its `code` stays markup."""
    pieces = re.split(r"(?<!\S)`([^`\n]+)`", one_line(value, 1500))
    return Markdown("".join(code(piece) if at % 2 else escaped(piece) for at, piece in enumerate(pieces)))


def block(value: object, language: str = "text") -> Markdown:
    text = str(value)[:8000]
    if language not in ("diff", "patch"):
        text = mask_name(text)
    text = _CONTROL.sub("\ufffd", text[:4000].replace("\r\n", "\n")).strip("\n")
    is_for_copying = language in ("sh", "diff", "patch")
    return _fenced(_MARKER.sub("< ", text) if is_for_copying else _LIVE_IN_CODE.sub(r"\g<0> ", text), language)


def ids(tests: Sequence[str]) -> Markdown:
    """As `exact`, one on each line."""
    return _fenced("\n".join(_exact_id(test) for test in tests), "text")


def _fenced(text: str, language: str) -> Markdown:
    fence = "`" * max(3, _most_ticks(text) + 1)
    return Markdown(f"{fence}{language}\n{text}\n{fence}")


def link(text: object, url: str | None) -> Markdown:
    if not url or len(url) > 1000 or not url.startswith(("http://", "https://")):
        return escaped(text)
    return Markdown(f"[{escaped(text)}]({quote(mask_link(url), safe=':/?#&=%+,;~*', errors='replace')})")


def issue(number: int) -> Markdown:
    """A dry run's own issues have no real number."""
    return Markdown(f"#{number}" if number > 0 else "the new issue")


def brief(test: str) -> str:
    """A long id for a title, less its parameters, and if need be its file and class."""
    shorter = (test, function_of(test), "::".join(function_of(test).split("::")[-2:]))
    return next((name for name in shorter if len(name) <= BRIEF_ID), cut_end(name_of(test), BRIEF_ID))


def job(summary: JobSummary) -> Markdown:
    """When it ran, on what, and its log. GitHub links a bare commit by itself."""
    ran = summary.job
    words = f"{ran.time:%Y-%m-%d %H:%M}" + (f", at {escaped(short_commit(ran.commit))}" if ran.commit else "")
    if ran.url:
        return Markdown(f"{words} ({link('log', ran.url)})")
    return Markdown(f"{words} (in {code(PurePath(summary.files[0]).name)})" if any(summary.files) else words)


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
                {
                    each.__name__: each
                    for each in (code, prose, block, brief, exact, ids, link, issue, job, failure, mention, percent)
                },
                plural=counted,
            )

    def render(self, name: str, /, **values: Any) -> str:
        try:
            return self._environments[Path(name).suffix].get_template(f"github/{name}").render(values).strip()
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            raise UserError(f"the template github/{name}: {error}. Mend it, or remove it to use ours.") from error

    def title(self, name: str, /, **values: Any) -> str:
        return one_line(self.render(f"{name}-title.txt", **values), 240)
