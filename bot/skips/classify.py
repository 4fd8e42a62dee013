"""Whether a skip states a defect, which can be mended, or a capability, which no trial can speak for."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from bot.settings.skips import SkipSettings
from bot.skips.model import SIGNATURE, Stance

MARKER = re.compile(r"flakewarden: (keep|trial)\b(?=\s*(?:$|[#(,;:-]))", re.MULTILINE)
_FLAKY = re.compile(
    r"flak(?:y|e\b|es\b|ey|iness)|intermittent|sporadic|non-?determin|unstable|sometimes|occasional|randomly|\brace\b"
    r"|\bracy\b|\d+ of \d+ runs",
    re.IGNORECASE,
)
_HARM = re.compile(
    r"\bSIG(?:ABRT|SEGV|KILL|BUS|ILL|IOT)|\bhang(?:s|ing|ed)?\b|\bhung\b|crash|seg(?:mentation)? ?fault|deadlock"
    r"|\babort|core dump|\bfreez|gpu reset|memory access fault|illegal memory",
    re.IGNORECASE,
)
_VENDOR = re.compile(
    r"\bptx|cudnn|nvtx|nvrtc|\bnvcc|cutlass|nvidia|libcudacxx|\b(?:cuda|linux|posix|unix|x86)[ -](?:only|specific)"
    r"|\bonly (?:\w+ ){0,2}(?:on|for|in|with) (?:cuda|linux|posix|unix|x86)|\bfor cuda\b"
    r"|\b(?:requires?|needs?) (?!investigat|a fix|fix|to |more |further |triag|debug|work)"
    r"|\bgfx\d|\bmi\d{3}|\bsm_?\d\d",
    re.IGNORECASE,
)
_DEFECT = re.compile(
    r"\bbug|fail|\bbr[eo]a?k|wrong|incorrect|inaccura|mismatch|regress|error|\bnan|precision|accura|toleran|\bbad"
    r"|overflow|\bfix|todo|\bissue|not (?:currently |yet )?work|n't (?:currently |yet )?work|time[ds]? ?out|leak"
    r"|problem|investigat|numeric|https?://|#\d",
    re.IGNORECASE,
)
_CAPABILITY = re.compile(r"support|available|implemented|deprecated|\blacks?\b|missing|\bno \w+|\bonly\b", re.I)
_SAYS_NOTHING = re.compile(
    r"(?:\W|skip(?:ped|ping|s)?|disabled?|test|this|on|for|in|rocm|hip|cuda|xpu|windows|macos|now)*+", re.IGNORECASE
)
_URL = re.compile(r"https?://[^\s\"'<>)\]]*[^\s\"'<>)\].,;:]")
_NUMBER = re.compile(r"(?<![\w&])(?:[\w.-]+/[\w.-]+)?#\d+\b|\bgh-\d+\b")


def says_flaky(text: str) -> bool:
    return bool(_FLAKY.search(text))


def linked_issue(text: str) -> str | None:
    found = _URL.search(text) or _NUMBER.search(text)
    return found[0].replace("gh-", "#") if found and found.re is _NUMBER else found and found[0]


def stance_of(reason: str, comment: str, gate: bool, names: Iterable[str], settings: SkipSettings) -> Stance:
    """Wording is weak evidence, so a marker comment or the settings outrank it. `names` are `file::test`."""
    if marker := MARKER.search(comment):
        return Stance.CAPABILITY if marker[1] == "keep" else Stance.DEFECT
    subjects = [*names, reason]
    for patterns, stance in ((settings.keep, Stance.CAPABILITY), (settings.trial, Stance.DEFECT)):
        if any(fnmatchcase(subject, pattern) for pattern in patterns for subject in subjects):
            return stance
    if (reason or comment).startswith(SIGNATURE):
        return Stance.DEFECT
    stated = not _SAYS_NOTHING.fullmatch(reason)
    words = reason if stated else comment
    if gate or _HARM.search(f"{reason} {comment}") or _VENDOR.search(f"{reason} {words}"):
        return Stance.CAPABILITY
    if _FLAKY.search(words) or _DEFECT.search(words):
        return Stance.DEFECT
    if _CAPABILITY.search(words):
        return Stance.CAPABILITY
    return Stance.UNCLEAR if stated else Stance.UNEXPLAINED
