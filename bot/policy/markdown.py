"""Makes a log's text safe to post on GitHub. Most of these functions are the filters of `templates/github/`.

A space is put into whatever GitHub or another bot would act on, as in `@ name`. No invisible character is ever added,
so an issue's ids, a `block("sh")` and a `block("diff")` can be copied as they stand.
"""

import html
import re
from collections.abc import Sequence
from pathlib import PurePath
from urllib.parse import quote

from bot.support.formatting import cut_end, short_commit
from bot.verdicts.identity.functions import function_of, name_of
from bot.verdicts.model import JobSummary
from collectors.masking.text import mask_link, mask_name
from collectors.records import Signature

# In characters:
MAX_BRIEF_ID = 64
MAX_ID = 1000
MAX_SENTENCE = 1500
MAX_BLOCK = 4000
MAX_URL = 1000
MAX_SLACK_VALUE = 300

# Control characters, and those of no width: what a person copies from here must be what they see.
_INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b-\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff]")
# What GitHub, or a bot that reads the raw text, would act on: mentions, references, bare links and markers.
# Each is made harmless by a space after the match.
_LIVE = re.compile(r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|:(?=//)|\bwww(?=\.)|<(?=!--)", re.IGNORECASE)
_MARKER = re.compile(r"<(?=!-- *flakewarden)")
# GitHub acts on nothing inside code. But other bots read the raw text, and a squash merge makes a description a commit
# message, where code spans mean nothing and "fixes #9" closes an issue.
_CLOSING = r"(?i:\b(?:clo|fi|resol)(?=[sxv](?:e[sd]?)?:?\s+\S{0,200}(?:#|GH-|/issues/)\d))"
_BOT_COMMANDS = rf"{_MARKER.pattern}|^[ \t]*/(?=[a-z-]+(?:\s|$))|{_CLOSING}"
_LIVE_IN_CODE = re.compile(rf"(?<!\w)@(?=\w)|{_BOT_COMMANDS}", re.MULTILINE)
_LIVE_IN_AN_ID = re.compile(rf"(?<!\S)@(?=\w)|{_BOT_COMMANDS}", re.MULTILINE)  # `test[@home]` has to be copied as it is
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|(?:^|(?<=^ ))[#+=-]")
_LINE_BREAK = re.compile(r"\s*[\r\n]\s*|^\s+")
_CODE_SPAN = re.compile(r"(?<!\S)`([^`\n]+)`")
_USER_OR_TEAM = re.compile(r"@[\w-]+(/[\w.-]+)?")
_PATCH_LANGUAGES = ("diff", "patch")


class Markdown(str):
    """Text that is already safe."""


def one_line(text: object, limit: int) -> str:
    """Gives the text on one line, masked, and with nothing invisible in it."""
    # More is masked than will be shown, so that the cut cannot leave half of a secret.
    line = mask_name(str(text)[: 4 * limit])
    line = _LINE_BREAK.sub(" ", line)
    line = _INVISIBLE.sub("\ufffd", line)
    return cut_end(line, limit, "…")


def inert(text: object, limit: int = 200) -> str:
    """Makes text harmless for a title or a commit message, where there is no markup to escape with."""
    return _defused(_LIVE, one_line(text, limit))


def escaped(value: object) -> Markdown:
    """Makes a value plain text. Every value that a Markdown template prints goes through this."""
    if isinstance(value, Markdown):
        return value
    text = _MARKUP.sub(r"\\\g<0>", inert(value, MAX_SENTENCE))
    return Markdown(_without_html(text))


def for_slack(value: object) -> str:
    text = inert(value, MAX_SLACK_VALUE).replace("`", "'")
    return _without_html(text)


def code(value: object, limit: int = MAX_ID) -> Markdown:
    text = one_line(value, limit)
    is_an_id = "::" in text.partition(" ")[0]
    live = _LIVE_IN_AN_ID if is_an_id else _LIVE_IN_CODE
    return _in_ticks(_defused(live, text))


def exact(test: str) -> Markdown:
    """Shows an id unchanged. That is safe only in an issue, which no fork writes and no commit message repeats."""
    return _in_ticks(_exact_id(test))


def ids(tests: Sequence[str]) -> Markdown:
    """Shows ids as `exact` does, one on each line."""
    return _fenced("\n".join(_exact_id(test) for test in tests), "text")


def prose(value: object) -> Markdown:
    """Shows a sentence of ours that may quote a log. Only its `code` stays markup."""
    shown = []
    for index, piece in enumerate(_CODE_SPAN.split(one_line(value, MAX_SENTENCE))):
        is_code = index % 2 == 1
        shown.append(code(piece) if is_code else escaped(piece))
    return Markdown("".join(shown))


def block(value: object, language: str = "text") -> Markdown:
    text = str(value)[: 2 * MAX_BLOCK]
    if language not in _PATCH_LANGUAGES:  # a patch would not apply once masked
        text = mask_name(text)
    text = text[:MAX_BLOCK].replace("\r\n", "\n")
    text = _INVISIBLE.sub("\ufffd", text).strip("\n")
    is_for_copying = language == "sh" or language in _PATCH_LANGUAGES
    live = _MARKER if is_for_copying else _LIVE_IN_CODE
    return _fenced(_defused(live, text), language)


def link(text: object, url: str | None) -> Markdown:
    """Links the text, or shows it alone if there is no web address."""
    if not url or len(url) > MAX_URL or not url.startswith(("http://", "https://")):
        return escaped(text)
    target = quote(mask_link(url), safe=":/?#&=%+,;~*", errors="replace")
    return Markdown(f"[{escaped(text)}]({target})")


def issue(number: int) -> Markdown:
    """Refers to an issue. Those that a dry run makes up have no real number."""
    return Markdown(f"#{number}" if number > 0 else "the new issue")


def brief(test: str) -> str:
    """Shortens an id for a title. Its parameters go first, then its file and class."""
    function = function_of(test)
    last_two_parts = "::".join(function.split("::")[-2:])
    for name in (test, function, last_two_parts):
        if len(name) <= MAX_BRIEF_ID:
            return name
    return cut_end(name_of(test), MAX_BRIEF_ID)


def job(summary: JobSummary) -> Markdown:
    """Says when a job ran, on what commit, and where its log is."""
    words = f"{summary.job.time:%Y-%m-%d %H:%M}"
    if summary.job.commit:
        words += f", at {escaped(short_commit(summary.job.commit))}"  # GitHub links a bare commit by itself
    if summary.job.url:
        words += f" ({link('log', summary.job.url)})"
    elif any(summary.files):
        words += f" (in {code(PurePath(summary.files[0]).name)})"
    return Markdown(words)


def failure(signature: Signature) -> str:
    """Gives a failure's message, with its exception where that adds to it: `'price'` needs its `KeyError`."""
    exception = signature.exception or ""
    message = signature.message or ""
    if not message:
        return exception or "no message"
    if exception in message or exception == "AssertionError":
        return message
    return f"{exception}: {message}"


def mention(owner: str) -> Markdown:
    """Notifies a user or a team. Anything else, such as an email address, is shown as code."""
    return Markdown(owner) if _USER_OR_TEAM.fullmatch(owner) else code(owner)


def _defused(live: re.Pattern[str], text: str) -> str:
    return live.sub(r"\g<0> ", text)


def _without_html(text: str) -> str:
    return html.escape(text, quote=False)


def _exact_id(test: str) -> str:
    return _defused(_MARKER, one_line(test, MAX_ID))


def _in_ticks(text: str) -> Markdown:
    if "`" not in text:
        return Markdown(f"`{text or ' '}`")
    ticks = "`" * (_most_ticks(text) + 1)
    return Markdown(f"{ticks} {text} {ticks}")


def _fenced(text: str, language: str) -> Markdown:
    fence = "`" * max(3, _most_ticks(text) + 1)
    return Markdown(f"{fence}{language}\n{text}\n{fence}")


def _most_ticks(text: str) -> int:
    return max((len(ticks) for ticks in re.findall("`+", text)), default=0)
