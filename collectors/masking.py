"""Takes secrets out of log text before it is stored or shown."""

import re
from collections.abc import Iterator
from functools import cache

MASK = "***"

# Each rule is (words, pattern). The pattern is tried only on text that holds one of the words in lower case, which
# spares most failures every pattern. Its group `secret` is what goes.
_TOKEN_PREFIXES = {
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"): r"gh[pousr]_[\w.-]{19,}\w",
    ("github_pat_",): r"github_pat_\w{20,}",
    ("glpat-", "glrt-", "gldt-"): r"gl(?:pat|rt|dt)-[\w-]{16,}",
    ("akia", "asia"): r"A[KS]IA[A-Z0-9]{16}\b",
    ("aiza",): r"AIza[\w-]{30,}",
    ("ya29.",): r"ya29\.[\w.-]{20,}",
    ("xox", "xapp-"): r"(?:xox[a-z]|xapp)-[\w-]{10,}",
    ("hf_",): r"hf_[A-Za-z0-9]{30,}",
    ("npm_",): r"npm_[A-Za-z0-9]{30,}",
    ("pypi-",): r"pypi-Ag[\w-]{30,}",
    ("dckr_pat_",): r"dckr_pat_[\w-]{20,}",
    ("sk-",): r"sk-[\w-]{20,}",
    ("k_live_", "k_test_"): r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    ("eyj",): r"eyJ[\w-]{8,}+(?:\.[\w-]*+){0,4}",
}
_SECRET_NAME = r"password|passwd|passphrase|secret|credentials?|(?:api|access|account|private|secret)[_-]?key"
_ASSIGNED = r"""(?:\\?["'])?\]?[ \t]{0,40}(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,4}"""
_QUOTED_OR_BARE = (
    r"""(?:b?\\?(?P<quote>["']))?"""
    r"""(?P<secret>(?(quote)(?:(?!\\?(?P=quote))[^\n]){%(least)d,}+|[^\s"'&]{%(least)d,}+))"""
)
_RULES = (
    *((words, rf"(?<![A-Za-z0-9])(?P<secret>{pattern})") for words, pattern in _TOKEN_PREFIXES.items()),
    (("private key",), r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?P<secret>(?s:.*?))(?:-----END |\Z)"),
    (("://",), r"://[^\s/:@]{0,200}+:(?P<secret>[^\s/]{1,500})@"),
    (("://",), r"https?://(?P<secret>[\w-]{20,200}+)@"),
    (("hooks.slack.com",), r"hooks\.slack\.com/services/(?P<secret>[\w/]++)"),
    (("sig", "key="), r"(?i)[?&;](?:sig|signature|key|x-(?:amz|goog)-signature)=(?P<secret>[^\s&\"']++)"),
    (("authorization",), rf"(?i)authorization{_ASSIGNED}b?\\?[\"']?(?:[a-z]{{3,9}} )?(?P<secret>[\w+/=.~:-]{{6,}}+)"),
    (("bearer ",), r"(?i)bearer (?P<secret>[\w+/=.~-]{16,}+)"),
    (("cookie",), rf"(?i)cookie{_ASSIGNED}[\"']?(?P<secret>[\w.-]{{1,80}}+=[^\n\"']++)"),
    (("pass", "secret", "credential", "key"), rf"(?i)(?:{_SECRET_NAME}){_ASSIGNED}" + _QUOTED_OR_BARE % {"least": 1}),
    # In a language model's tests a token is a word, such as `pad_token='<pad>'`, so short ones stay.
    (("token",), rf"(?i)token{_ASSIGNED}(?![\"']?[<\[(])" + _QUOTED_OR_BARE % {"least": 8}),
    (
        ("pass", "secret", "token"),
        r"(?:PASSWORD|SECRET|TOKEN)_[A-Z\d_]{1,40}+" + _ASSIGNED + _QUOTED_OR_BARE % {"least": 8},
    ),
    (("--",), rf"(?i)--(?:[a-z]{{1,20}}-)?(?:token|{_SECRET_NAME}) (?P<secret>[^\s-]\S*+)"),
    (("curl ",), r" (?:-u|--user) [\"']?[^\s:]{1,100}+:(?P<secret>[^\s\"']++)"),
)


def mask(text: str) -> str:
    """The text with `***` for each token, password, key and signed link's signature in it."""
    for pattern in _rules_for(text.lower()):
        text = pattern.sub(_without_secret, text)
    return text


def _rules_for(lowered: str) -> Iterator[re.Pattern[str]]:
    for words, pattern in _RULES:
        for word in words:
            if word in lowered:
                yield _compiled(pattern)
                break


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _without_secret(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]
