"""Takes secrets out of text and names before they are stored or shown.

In text a secret becomes `***`. In a name it becomes `***` and a tag, so that two tests or jobs that differ only in
their secrets stay two. Masking what is already masked changes nothing.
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
_MAX_ECHOES = 20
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
        for secret in filter(is_no_word, list(dict.fromkeys(found))[:_MAX_ECHOES]):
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
    """For what identifies something, or text that quotes such names. Only what is clearly a secret goes."""
    return mask_names([name]).get(name, name)


def mask_test_id(test: str) -> str:
    """The id by which the history knows the test that a runner calls so."""
    return mask_name(test)


def mask_names(names: Sequence[str]) -> dict[str, str]:
    """The masked form of those that hold a secret. It is quick for very many names that hold none."""
    tagger = _Tagger()
    masked = {name: _replace_secrets(name, tagger.mask_for) for name in _suspects(names)}
    return {name: new for name, new in masked.items() if new != name}


def is_masked(name: str) -> bool:
    """Whether a secret was taken out of it, so that no runner knows a test by this name."""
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
    """A secret has the same tag on every machine, since `gate` has to find it with no history at hand."""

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
    """A long run in which digits and letters keep alternating. No person chooses that."""
    runs = re.findall(r"[A-Za-z0-9]{24,}", secret)
    return any(len(re.findall(r"\d[A-Za-z]", run)) >= 4 and len(set(run)) >= 12 for run in runs)


def _suspects(names: Sequence[str]) -> list[str]:
    """A suite's ids are a few files, functions and parameters in many combinations, so each piece is searched once."""
    pieces = set(_pieces("\n".join(names)))
    cues = _cues_in("\n".join(pieces)) & _NAME_CUES
    cued = {piece for cue in cues for piece in pieces if cue in piece.lower()}
    suspect = set(filter(_compiled(MORE_THAN_A_NAME).search, cued))
    if not suspect:
        return []
    return [name for name in names if not suspect.isdisjoint(_pieces(name))]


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
    return [form for form in forms if not cues.isdisjoint(form.cues)] if cues else []


def _cues_in(text: str) -> frozenset[str]:
    lowered = text.lower()
    stems = (stem for stem in CUES_BY_STEM if stem in lowered)
    return frozenset(cue for stem in stems for cue in CUES_BY_STEM[stem] if cue in lowered)


# `mask` asks twice, and the cases of one function fail with the same file, statement and message.
_recent_cues_in = lru_cache(maxsize=32)(_cues_in)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _without_match(form: SecretForm, replacement: Replacement, match: re.Match[str]) -> str:
    secret, (start, end) = match["secret"], match.span("secret")
    quote = match.groupdict().get("quote")
    is_closed = end < match.end() or (quote and match.string.startswith(quote, end))
    if not is_closed:
        secret = secret.rstrip(_CLOSERS)
    if _MASKED.match(secret) or not form.accepts(secret):
        return match[0]
    return match.string[match.start() : start] + replacement(secret) + match.string[start + len(secret) : match.end()]


def _without_broad_match(match: re.Match[str]) -> str:
    if _TAGGED.match(match["secret"]):
        return match[0]
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def _without_secret_parameter(match: re.Match[str]) -> str:
    name, value = match.groups()
    is_an_id = re.fullmatch(r"[0-9a-fA-F-]{1,40}", value)  # a commit, or a job's UUID
    is_random = not is_an_id and any(is_no_word(run) for run in re.findall(r"[A-Za-z0-9]{20,}", value))
    return f"{name}={MASK}" if is_random or re.search(_SECRET_PARAMETER, name) else match[0]
