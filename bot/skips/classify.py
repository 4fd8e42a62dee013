"""Tells whether a skip states a defect, which can be fixed, or a capability, which no trial can speak for."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from bot.settings.skips import SkipSettings
from bot.skips.analysis.condition_edits import names_capability
from bot.skips.analysis.locations import SkipLocation
from bot.skips.model import ELSEWHERE, OWN_REASON_PREFIX, Stance

# A comment that decides the matter: `# flakewarden: keep` or `# flakewarden: trial`.
MARKER = re.compile(r"flakewarden: (keep|trial)\b(?=\s*(?:$|[#(,;:-]))", re.MULTILINE)
_FLAKY = re.compile(
    r"flak(?:y|e\b|es\b|ey|iness)|intermittent|sporadic|non-?determin|unstable|sometimes|occasional|randomly|\brace\b"
    r"|\bracy\b|\d+ of \d+ runs",
    re.IGNORECASE,
)
# To run such a test may take the machine down.
_HARM = re.compile(
    r"\bSIG(?:ABRT|SEGV|KILL|BUS|ILL|IOT)|\bhang(?:s|ing|ed)?\b|\bhung\b|crash|seg(?:mentation)? ?fault|deadlock"
    r"|\babort|core dump|\bfreez|gpu reset|memory access fault|illegal memory",
    re.IGNORECASE,
)
# The subject belongs to one vendor, system or architecture.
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
# A reason such as "skipped on ROCm for now".
_SAYS_NOTHING = re.compile(
    r"(?:\W|skip(?:ped|ping|s)?|disabled?|test|this|on|for|in|rocm|hip|cuda|xpu|windows|macos|now)*+", re.IGNORECASE
)
_URL = re.compile(r"https?://[^\s\"'<>)\]]*[^\s\"'<>)\].,;:]")
_ISSUE_NUMBER = re.compile(r"(?<![\w&])(?:[\w.-]+/[\w.-]+)?#\d+\b|\bgh-\d+\b")


def says_flaky(text: str) -> bool:
    return _FLAKY.search(text) is not None


def says_nothing(reason: str) -> bool:
    return _SAYS_NOTHING.fullmatch(reason) is not None


def linked_issue(text: str) -> str | None:
    """Finds the first URL in a text, or else the first issue number, as `#123`."""
    if url := _URL.search(text):
        return url[0]
    if number := _ISSUE_NUMBER.search(text):
        return number[0].replace("gh-", "#")
    return None


def decreed_stance(*, reason: str, comment: str, names: Iterable[str], settings: SkipSettings) -> Stance | None:
    """Gives the stance that a marker, the settings or the bot gave a skip. `names` are its file and `file::test`s."""
    if marker := MARKER.search(comment):
        return Stance.CAPABILITY if marker[1] == "keep" else Stance.DEFECT
    subjects = [*names, reason]
    if _any_matches(subjects, settings.keep):
        return Stance.CAPABILITY
    if _any_matches(subjects, settings.trial):
        return Stance.DEFECT
    if (reason or comment).startswith(OWN_REASON_PREFIX):
        return Stance.DEFECT
    return None


def stated_stance(location: SkipLocation, *, reason: str, comment: str) -> Stance:
    """Classifies a skip by its condition and its words. That is weaker evidence than a `decreed_stance`."""
    by_wording = _stance_by_wording(reason, comment)
    if location.platform != ELSEWHERE:
        return Stance.CAPABILITY if location.is_capability else by_wording
    # A condition that names no platform may ask for a library, or pick the cases that fail. Only the reason tells.
    if by_wording is Stance.DEFECT:
        return Stance.DEFECT
    if location.is_capability or names_capability(location.code):
        return Stance.CAPABILITY
    return by_wording


def _any_matches(subjects: list[str], patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(subject, pattern) for pattern in patterns for subject in subjects)


def _stance_by_wording(reason: str, comment: str) -> Stance:
    has_reason = not says_nothing(reason)
    words = reason if has_reason else comment
    if _HARM.search(f"{reason} {comment}") or _VENDOR.search(f"{reason} {words}"):
        return Stance.CAPABILITY
    if _FLAKY.search(words) or _DEFECT.search(words):
        return Stance.DEFECT
    if _CAPABILITY.search(words):
        return Stance.CAPABILITY
    return Stance.UNCLEAR if has_reason else Stance.UNEXPLAINED
