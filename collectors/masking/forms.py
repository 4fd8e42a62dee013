"""The forms in which secrets are written. `collectors.masking.text` applies them.

They cover the tokens of well-known services, JWTs and private keys; passwords, tokens and signatures in links;
`Authorization` and `Cookie` headers; the value of a variable, key or flag that is named as a secret; and the short
password flags of some programs. A secret with no known form and no such name is not found.
"""

import re
from collections.abc import Callable
from typing import NamedTuple


def _has_a_value(secret: str) -> bool:
    """Whether there is anything to hide. `password=None` and the `user:pass` of an example give nothing away."""
    return secret.lower() not in _STAND_INS and any(character.isalnum() for character in secret)


def is_no_word(secret: str) -> bool:
    """Whether a text looks made up by a machine, or chosen as a password. `float32` and `end_of_text` do not."""
    if len(secret) < 8:
        return False
    if re.search(r"\d[A-Za-z]|[A-Za-z]\d{4}|\d{12}|[a-z]{20}|[A-Z]{20}", secret):
        return True
    capitals = sum(character.isupper() for character in secret)
    return capitals > len(secret) / 5 and not secret.isupper()


def _is_more_than_prose(secret: str) -> bool:
    """A stricter test, for a form in which the next word of a sentence could stand as well as a secret."""
    if is_no_word(secret):
        return True
    has_letter = re.search(r"[A-Za-z]", secret) is not None
    has_digit = re.search(r"\d", secret) is not None
    return len(secret) >= 6 and has_letter and has_digit


class SecretForm(NamedTuple):
    """One way in which a secret is written."""

    cues: tuple[str, ...]  # the pattern is tried only on text that holds one of these in lower case
    pattern: str  # its group `secret` is what goes
    accepts: Callable[[str], bool] = _has_a_value  # whether what the group matched is taken for a secret


# Values that stand where a secret would, and are none.
_STAND_INS = {
    *("none", "null", "nil", "true", "false", "0", "1", "empty", "missing", "required", "str", "xxx"),
    *("pass", "passwd", "password", "pwd", "secret", "token", "user", "username"),
    *("and", "or", "is", "to", "must", "option", "flag", "argument"),
}

# The tokens of well-known services: their cues, and their pattern.
_TOKENS = {
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"): r"gh[pousr]_[\w.-]{19,}\w",
    ("github_pat_",): r"github_pat_\w{20,}",
    ("glpat-", "glrt-", "gldt-"): r"gl(?:pat|rt|dt)-[\w-]{16,}",
    ("akia", "asia"): r"A[KS]IA[A-Z0-9]{16}\b",
    ("aiza",): r"AIza[\w-]{30,}",
    ("ya29.",): r"ya29\.[\w.-]{20,}",
    ("xox", "xapp-"): r"(?:xox[a-z]|xapp)-[\w-]{10,}",
    ("pypi-",): r"pypi-Ag[\w-]{30,}",
    ("dckr_pat_",): r"dckr_pat_[\w-]{20,}",
    ("k_live_", "k_test_"): r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    ("eyj",): r"eyJ[\w-]{8,}+(?:\.[\w-]*+){0,4}",
}
_TOKENS_LIKE_NAMES = {  # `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` is none
    ("hf_",): r"hf_[A-Za-z0-9]{30,}",
    ("npm_",): r"npm_[A-Za-z0-9]{30,}",
    ("sk-",): r"sk-[\w-]{20,}",
}
_PASSWORD = r"password|passwd|passphrase|secret|credentials?|(?:api|access|account|private|secret)[_-]?key"
# How the keys above end: `api`, `access`, `account` and `secret`, `private`.
_KEYS = tuple(f"{ending}{joint}key" for ending in ("i", "ss", "t", "te") for joint in ("", "_", "-"))
_PASSWORD_CUES = ("passw", "passph", "secret", "credential", *_KEYS)
_ASSIGNED = r"""(?:\\?["'])?\]?[ \t]{0,40}(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,4}"""
_PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?P<secret>(?s:.*?))(?:-----END |\Z)"
_SLACK_HOOK = r"hooks\.slack\.com/services/(?P<secret>[\w/]++)"


def _token(pattern: str) -> str:
    return rf"(?<![A-Za-z0-9])(?P<secret>{pattern})"


def _at_least(length: int) -> str:
    """A pattern for a value, with or without quotes, of at least this length."""
    quoted = rf"(?:(?!\\?(?P=quote))[^\n]){{{length},}}+"
    bare = rf"""[^\s"'&]{{{length},}}+"""
    return rf"""(?:b?\\?(?P<quote>["']))?(?P<secret>(?(quote){quoted}|{bare}))"""


# For a log's text, where too much may go. The fingerprints that release 0.1 stored are of text that was masked by just
# these, in this order, so they must not change: add to `FORMS`.
BROAD_FORMS = (
    *(SecretForm(cues, _token(pattern)) for cues, pattern in (_TOKENS | _TOKENS_LIKE_NAMES).items()),
    SecretForm(("private key",), _PRIVATE_KEY),
    SecretForm(("://",), r"://[^\s/:@]{0,200}+:(?P<secret>[^\s/]{1,500})@"),
    SecretForm(("://",), r"https?://(?P<secret>[\w-]{20,200}+)@"),
    SecretForm(("hooks.slack.com",), _SLACK_HOOK),
    SecretForm(("sig", "key="), r"(?i)[?&;](?:sig|signature|key|x-(?:amz|goog)-signature)=(?P<secret>[^\s&\"']++)"),
    SecretForm(
        ("authorization",), rf"(?i)authorization{_ASSIGNED}b?\\?[\"']?(?:[a-z]{{3,9}} )?(?P<secret>[\w+/=.~:-]{{6,}}+)"
    ),
    SecretForm(("bearer ",), r"(?i)bearer (?P<secret>[\w+/=.~-]{16,}+)"),
    SecretForm(("cookie",), rf"(?i)cookie{_ASSIGNED}[\"']?(?P<secret>[\w.-]{{1,80}}+=[^\n\"']++)"),
    SecretForm(("pass", "secret", "credential", "key"), rf"(?i)(?:{_PASSWORD}){_ASSIGNED}{_at_least(1)}"),
    # In a language model's tests a token is a word, such as `pad_token='<pad>'`, so short ones stay.
    SecretForm(("token",), rf"(?i)token{_ASSIGNED}(?![\"']?[<\[(]){_at_least(8)}"),
    SecretForm(("pass", "secret", "token"), rf"(?:PASSWORD|SECRET|TOKEN)_[A-Z\d_]{{1,40}}+{_ASSIGNED}{_at_least(8)}"),
    SecretForm(("--",), rf"(?i)--(?:[a-z]{{1,20}}-)?(?:token|{_PASSWORD}) (?P<secret>[^\s-]\S*+)"),
    SecretForm(("curl ",), r" (?:-u|--user) [\"']?[^\s:]{1,100}+:(?P<secret>[^\s\"']++)"),
)

_QUOTE = r"""\\{0,8}+["']"""  # each repr of a repr adds backslashes
_OPENING = rf"[bru]?(?P<quote>{_QUOTE})"
_INSIDE = r"(?:(?!(?P=quote))(?:\\.|[^\n]))++"
_WORD = r"""(?:(?!::\w|&[\w.-]{1,40}=|&&)[^\s"'])++"""
_QUOTED = rf"{_OPENING}(?P<secret>{_INSIDE})"
_VALUE = rf"(?:{_OPENING})?+(?P<secret>(?(quote){_INSIDE}|{_WORD}))"
# From one item of a list to the next. A long list is printed over several lines, to which pytest adds its margin.
_COMMA = r",(?:\s{1,80}+(?:E {3,80}+)?(?:[-+] ++)?)?"
_FLAG = r"(?<![\w-])--?(?:[a-z]{1,20}[-_.]){0,4}"
_EQUALS = rf"(?:(?:{_QUOTE})?\]?[ \t]{{0,40}}+(?:=>|:=|=(?!=))|{_QUOTE} ?:|:(?= ?[bru]?{_QUOTE}))[ \t]{{0,4}}+"
_ONLY_COLON = r":(?!:)[ \t]{0,4}+"
_USER_AND_PASSWORD = (
    rf"(?:{_OPENING})?+(?!\d++:\d)[\w.@+%-]{{0,100}}+:(?![:\\]| ?//)(?P<secret>(?(quote){_INSIDE}|{_WORD}))"
)
_SHORT_PASSWORD = r"(?<![a-z])(?:pwd?|pass|auth|creds)"
_SAME_COMMAND = r"[^\n;|]{0,300}?(?<![\w-])"
_PROGRAMS = ("sshpass", "mysql", "mariadb", "mongo", "twine", "sqlcmd", "login")  # whose `-p` is a password
_TAKES_P = rf"(?:{'|'.join(_PROGRAMS)})[a-z]{{0,8}}\b"
_NO_PORT = rf"(?!(?:{_QUOTE})?\d{{2,5}}(?![\w-]))"
_LINK_CUES = ("://", ": //", ":\u200b//")
_SLASHES = r":[ \u200b]?//"  # the bot's issues have a space there, once one of no width, so that GitHub makes no link


def _argument(value: str = _VALUE) -> str:
    """A pattern for the argument after a flag, in a shell's line or in a list.

    In a list with quotes, a bare word is a variable's name and no secret.
    """
    in_a_list = rf"{_QUOTE}{_COMMA}(?=[bru]?{_QUOTE}(?!--))"
    in_a_line = rf"(?:{_QUOTE} (?={_QUOTE})|,? {{1,8}}+(?:\\\n\s{{0,80}}+)?)(?!-)"
    return rf"(?:{in_a_list}|{in_a_line}){value}"


# For names as well as text. A test whose id is masked cannot be run by name, so these ask for clear signs. Stored
# ids are masked by them: a change needs a migration that masks those anew.
FORMS = (
    SecretForm(("private key",), _PRIVATE_KEY),
    *(SecretForm(cues, _token(pattern)) for cues, pattern in _TOKENS.items()),
    *(SecretForm(cues, _token(pattern), is_no_word) for cues, pattern in _TOKENS_LIKE_NAMES.items()),
    # Links
    SecretForm(_LINK_CUES, rf"{_SLASHES}[^\s/:\[]{{0,200}}+:(?P<secret>[^\s/]{{1,500}})@(?!sha256:)"),
    SecretForm(
        _LINK_CUES,
        rf"{_SLASHES}[^\s/:@\[]{{1,200}}+:(?!\d*+[/?#])(?P<secret>[^\s@]{{1,200}}?)(?:@(?!sha256:)|…)",
    ),
    SecretForm(_LINK_CUES, rf"https?{_SLASHES}(?P<secret>[\w-]{{20,200}}+)(?::[\w*-]{{0,20}}+)?@", is_no_word),
    SecretForm(("hooks.slack.com",), _SLACK_HOOK),
    SecretForm(("/webhooks/",), r"/api/webhooks/\d{1,30}+/(?P<secret>[\w-]{20,}+)"),
    SecretForm(
        (
            "sig=",
            "signature=",
            "?key=",
            "&key=",
            ";key=",
            "jwt=",
            "?code=",
            "&code=",
            "session=",
            "sessionid=",
            "session_id=",
        ),
        rf"(?i)[?&;](?:[\w-]{{0,20}}signature|sig|key|jwt|code|j?session_?(?:id)?)=(?P<secret>{_WORD})",
        is_no_word,
    ),
    # Headers
    SecretForm(
        ("authorization",),
        rf"(?i)authorization(?:{_ASSIGNED}|{_QUOTE}, )b?(?:{_QUOTE})?(?:[a-z]{{3,9}} )?(?P<secret>[\w+/=.~:-]{{6,}}+)",
        _is_more_than_prose,
    ),
    SecretForm(("bearer ",), r"(?i)bearer (?P<secret>[\w+/=.~-]{8,}+)", is_no_word),
    SecretForm(("cookie",), rf"(?i)cookie{_ASSIGNED}(?:{_QUOTE})?[\w.-]{{1,80}}+=(?P<secret>{_WORD})", is_no_word),
    # Arguments
    SecretForm(
        (*_PASSWORD_CUES, "epass", "ypass", "-pw"),
        rf"(?i){_FLAG}(?<!no-)(?<!ask-)(?:{_PASSWORD}|(?:store|key)pass|pwd?){_argument()}",
    ),
    SecretForm(("token", "-pass"), rf"(?i){_FLAG}(?:token|pass){_argument()}", _is_more_than_prose),
    SecretForm(("-pass",), rf"-pass(?:in|out)?{_argument(_USER_AND_PASSWORD)}"),
    SecretForm(
        ("-u ", "-u'", '-u"', "-u\\", "-u,", "-user", "-auth", "-creds"),
        rf"(?<![\w-])(?:-[uU]|--(?:proxy-)?user|--auth|--creds)(?:=|{_argument('')}){_USER_AND_PASSWORD}",
    ),
    SecretForm(("curl",), rf"curl\b{_SAME_COMMAND}-[a-zA-Z]{{0,5}}?u(?:{_argument('')})?{_USER_AND_PASSWORD}"),
    SecretForm(_PROGRAMS, rf"{_TAKES_P}{_SAME_COMMAND}-[pP]{_argument(_NO_PORT + _VALUE)}"),
    SecretForm(
        ("sshpass", "mysql", "mariadb"),
        rf"(?:sshpass|mysql\w{{0,8}}|mariadb)\b{_SAME_COMMAND}-p(?!,)(?P<secret>{_WORD})",
    ),
    SecretForm(("redis-cli",), rf"redis-cli\b{_SAME_COMMAND}-a{_argument()}"),
    # pytest joins parameters with a hyphen: `test_cli[--password-hunter2]`.
    SecretForm((*_PASSWORD_CUES, "token"), rf"--(?:{_PASSWORD}|token)-(?P<secret>{_WORD})", _is_more_than_prose),
    # With no dashes, as in `config set password X`, a netrc file or `('password', 'X')`.
    SecretForm(
        (*_PASSWORD_CUES, "token"),
        rf"(?i)(?:(?<![a-z])(?:{_PASSWORD})|[_.]token|authtoken){_argument()}",
        is_no_word,
    ),
    SecretForm(_PASSWORD_CUES, rf"(?i)(?:{_PASSWORD}){_QUOTE}, {_QUOTED}(?P=quote)\)", _is_more_than_prose),
    SecretForm(("auth",), rf"(?i)auth(?:\(|{_EQUALS}[(\[]){_QUOTE}[^\n,]{{0,200}}+, ?{_QUOTED}(?P=quote)[)\]]"),
    # Variables, keys and attributes
    SecretForm(_PASSWORD_CUES, rf"(?i)(?:{_PASSWORD}){_EQUALS}{_VALUE}"),
    SecretForm(_PASSWORD_CUES, rf"(?i)(?:{_PASSWORD}){_ONLY_COLON}(?P<secret>{_WORD})", _is_more_than_prose),
    SecretForm(("_pass", "_pwd"), rf"(?<=[A-Z]_)(?:PASS|PWD){_EQUALS}(?!(?:{_QUOTE})?/){_VALUE}", _is_more_than_prose),
    SecretForm(
        ("pass", "pw", "auth", "creds"),
        rf"(?i){_SHORT_PASSWORD}{_EQUALS}(?!(?:{_QUOTE})?(?:[/(\[<]|[a-z]:)){_VALUE}",
        is_no_word,
    ),
    SecretForm(("token",), rf"(?i)token(?:{_EQUALS}|{_ONLY_COLON})(?!(?:{_QUOTE})?[<\[(]){_VALUE}", is_no_word),
    SecretForm(
        ("passw", "secret", "token"),
        rf"(?i:password|secret|(?-i:TOKEN))(?:_[A-Z\d_]{{1,40}}+|_?\d){_EQUALS}{_VALUE}",
        is_no_word,
    ),
    SecretForm(
        (*_PASSWORD_CUES, "token"), rf"(?i)<(?:{_PASSWORD}|token)>(?P<secret>[^<\n]{{1,500}}+)</", _is_more_than_prose
    ),
)

# What has no match of this, as `test_tokenizer` or `password-reset]` has none, fits no form.
_TOKEN_CUES = "|".join(re.escape(cue) for cues in _TOKENS | _TOKENS_LIKE_NAMES for cue in cues)
MORE_THAN_A_NAME = rf"(?i)[^\w./\]-]|--|hooks|(?<![a-z0-9])[sr]?(?:{_TOKEN_CUES})"


def _cues_by_stem() -> dict[str, set[str]]:
    """Groups the cues by a part that they share, so that one search for `key` rules out a dozen of them."""
    stems = ("key", "pass", "pw", "auth", "sig", "session", "code=", "cred", "curl", "hooks", "//", "-u", "gh", "_pat_")
    grouped: dict[str, set[str]] = {}
    for form in (*FORMS, *BROAD_FORMS):
        for cue in form.cues:
            stem = next((stem for stem in stems if stem in cue), cue)
            grouped.setdefault(stem, set()).add(cue)
    return grouped


CUES_BY_STEM = _cues_by_stem()
