"""Takes secrets out of text and names before they are stored or shown.

In text a secret becomes `***`. In a name it becomes `***` and a tag, so that two tests or jobs that differ only in
their secrets stay two. Masking what is already masked changes nothing.

A tag is 24 bits of a hash: SHA-256 for a long random secret, and else scrypt. That slows the guessing of a weak
password, but does not end it. A test whose secret changes gets another tag, and so starts a new record.
"""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

from collectors.masking.forms import BROAD_FORMS, CUES_BY_STEM, FORMS, MORE_THAN_A_NAME, SecretForm, is_no_word

MASK = "***"
MAX_SLOW_TAGS = 300  # for one batch of names, or a stranger's log could keep us hashing for hours

_TAG_BYTES = 3
_TAGGED = re.compile(r"\*\*\*[0-9a-f]{6}(?![A-Za-z0-9])")
_MASKED = re.compile(r"(?:\\?\*){3}(?:[0-9a-f]{6})?(?![A-Za-z0-9])")  # Markdown has it escaped
_CLOSERS = "])}>,;.`'\"\\"  # at the end of a bare value these belong to what is around it
_MAX_ECHOES = 20  # secrets of one text that are also masked where they come again with no name
_MAX_ROUNDS = 8  # masking one secret can bring the parts of another form together
_NAME_CUES = frozenset(cue for form in FORMS for cue in form.cues)
_SECRET_PARAMETER = r"(?i)token|key|sig|secret|pass|pwd|auth(?!or\b)|credential|session|jwt|hmac|ticket|^(?:code|sas)$"

Replacement = Callable[[str], str]


def mask(text: str) -> str:
    """The text with `***` for each token, password, key and signed link's signature in it."""
    found: list[str] = []

    def note_and_mask(secret: str) -> str:
        found.append(secret)
        return MASK

    for _ in range(_MAX_ROUNDS):
        before = text
        text = mask_broadly(_replace_secrets(text, note_and_mask))
        # A traceback shows a value again where nothing says what it is, as in a function's arguments.
        distinct = list(dict.fromkeys(found))
        for secret in distinct[:_MAX_ECHOES]:
            if is_no_word(secret):
                text = text.replace(secret, MASK)
        if text == before:
            break
    return text


def mask_broadly(text: str) -> str:
    """The part of `mask` that release 0.1 had, from which that made its fingerprints."""
    for form in _forms_for(text, BROAD_FORMS):
        text = _compiled(form.pattern).sub(_without_broad_match, text)
    return text


def mask_name(name: str) -> str:
    """Masks a name, or text that quotes names. Only what is clearly a secret goes: `test_parse[token=abc]` stays."""
    return mask_names([name]).get(name, name)


def mask_test_id(test: str) -> str:
    """The id by which the history knows the test that a runner calls so."""
    return mask_name(test)


def mask_names(names: Sequence[str]) -> dict[str, str]:
    """Maps each name that holds a secret to its masked form. It is quick for very many names that hold none."""
    tagger = _Tagger()
    masked = {name: _replace_secrets(name, tagger.mask_for) for name in _suspects(names)}
    return {name: new for name, new in masked.items() if new != name}


def is_masked(name: str) -> bool:
    """Whether a secret was taken out of a name, so that no runner knows a test by it."""
    return MASK in name and _TAGGED.search(name) is not None


def mask_link(url: str) -> str:
    """A job's link without its user and password, and with `***` for each value in it that may let a reader in."""
    url = _replace_secrets(url, lambda secret: MASK)
    url = re.sub(r"^(\s*[\w+.-]{1,30}://)[^/?#]*@", r"\1", url)
    return re.sub(r"(?<=[?&#;])([^=?&#;]{1,100}+)=([^&#;]++)", _without_secret_parameter, url)


@lru_cache(maxsize=4096)
def slow_digest(text: str) -> bytes:
    """A hash for what may be a weak password: each guess at it takes 16 MB and some hundredths of a second."""
    return hashlib.scrypt(text.encode(errors="surrogatepass"), salt=b"flakewarden mask", n=2**14, r=8, p=1, dklen=16)


class _Tagger:
    """Gives secrets their tags. A tag is the same on every machine, since `gate` has no history at hand."""

    def __init__(self) -> None:
        self._slow: set[str] = set()

    def mask_for(self, secret: str) -> str:
        return MASK + self._digest(secret)[:_TAG_BYTES].hex()

    def _digest(self, secret: str) -> bytes:
        if _is_beyond_guessing(secret):
            return hashlib.sha256(secret.encode(errors="surrogatepass")).digest()
        if secret not in self._slow and len(self._slow) >= MAX_SLOW_TAGS:
            return os.urandom(_TAG_BYTES)  # such a test starts a new record, but joins no other's
        self._slow.add(secret)
        return slow_digest(secret)


def _is_beyond_guessing(secret: str) -> bool:
    """Whether a secret has a long run in which digits and letters keep alternating. No person chooses that."""
    for run in re.findall(r"[A-Za-z0-9]{24,}", secret):
        alternations = len(re.findall(r"\d[A-Za-z]", run))
        if alternations >= 4 and len(set(run)) >= 12:
            return True
    return False


def _suspects(names: Sequence[str]) -> list[str]:
    """The names that may hold a secret.

    A suite's ids are a few files, functions and parameters in many combinations, so each piece is searched once.
    """
    pieces = set(_pieces("\n".join(names)))
    cues = _cues_in("\n".join(pieces)) & _NAME_CUES
    pieces_with_cues = {piece for cue in cues for piece in pieces if cue in piece.lower()}
    suspect_pieces = {piece for piece in pieces_with_cues if _compiled(MORE_THAN_A_NAME).search(piece)}
    if not suspect_pieces:
        return []
    return [name for name in names if not suspect_pieces.isdisjoint(_pieces(name))]


def _pieces(text: str) -> list[str]:
    return text.replace("::", "\n").replace("[", "\n").split("\n")


def _replace_secrets(text: str, replacement: Replacement) -> str:
    for _ in range(_MAX_ROUNDS):
        before = text
        for form in _forms_for(text, FORMS):
            text = _compiled(form.pattern).sub(partial(_without_match, form, replacement), text)
        if text == before:
            break
    return text


def _forms_for(text: str, forms: Sequence[SecretForm]) -> list[SecretForm]:
    cues = _recent_cues_in(text)
    if not cues:
        return []
    return [form for form in forms if not cues.isdisjoint(form.cues)]


def _cues_in(text: str) -> frozenset[str]:
    lowered = text.lower()
    found: set[str] = set()
    for stem, cues in CUES_BY_STEM.items():
        if stem in lowered:
            found.update(cue for cue in cues if cue in lowered)
    return frozenset(found)


# `mask` asks twice, and the cases of one function fail with the same file, statement and message.
_recent_cues_in = lru_cache(maxsize=32)(_cues_in)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _without_match(form: SecretForm, replacement: Replacement, match: re.Match[str]) -> str:
    secret = match["secret"]
    if not _has_a_clear_end(match):
        secret = secret.rstrip(_CLOSERS)
    if _MASKED.match(secret) or not form.accepts(secret):
        return match[0]
    return _with_secret_replaced(match, len(secret), replacement(secret))


def _has_a_clear_end(match: re.Match[str]) -> bool:
    """Whether more of the form, or a closing quote, shows where the secret ends."""
    end = match.end("secret")
    if end < match.end():
        return True
    quote = match.groupdict().get("quote")
    if not quote:
        return False
    return match.string.startswith(quote, end)


def _without_broad_match(match: re.Match[str]) -> str:
    if _TAGGED.match(match["secret"]):
        return match[0]
    return _with_secret_replaced(match, len(match["secret"]), MASK)


def _with_secret_replaced(match: re.Match[str], length: int, masked: str) -> str:
    """The matched text, with `masked` in place of the first `length` characters of its secret."""
    start = match.start("secret")
    before = match.string[match.start() : start]
    after = match.string[start + length : match.end()]
    return before + masked + after


def _without_secret_parameter(match: re.Match[str]) -> str:
    name, value = match.groups()
    if _looks_random(value) or re.search(_SECRET_PARAMETER, name):
        return f"{name}={MASK}"
    return match[0]


def _looks_random(value: str) -> bool:
    if re.fullmatch(r"[0-9a-fA-F-]{1,40}", value):  # a commit, or a job's UUID
        return False
    return any(is_no_word(run) for run in re.findall(r"[A-Za-z0-9]{20,}", value))
