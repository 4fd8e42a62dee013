"""Patterns for the lines that give pytest's output its structure. `reader` says what each means where it stands."""

from collectors.lazy_pattern import LazyPattern
from collectors.runners.pytest.marks import MARK, METER

_SUGAR_START = r"Test session starts \(platform"  # pytest-sugar's
BANNER = " test session starts "
START = rf"=+{BANNER}=+|{_SUGAR_START}"
BROKEN_CONFTEST = r"ImportError while loading conftest "
MARKS_AND_METER = rf"{MARK}++ ++{METER}$"

_REST_OF_COUNTS = r" (?:passed|failed|errors?|skipped|xfailed)(?:, \d+ [a-z ]+?){0,9} in \d+\.\d+ ?s"
OPENINGS = (
    rf"==*+ (?:(?:test session starts|FAILURES|ERRORS|short test summary info) =|\d++{_REST_OF_COUNTS})",
    rf"[0-9]\d*+{_REST_OF_COUNTS}",  # the closing line of -q
    BROKEN_CONFTEST,
    _SUGAR_START,
    r"==*+ the following tests were retried =",
    rf"{MARK}{MARK}*+ ++{METER}$",
    rf"[A-Za-z0-9_.][A-Za-z0-9_./\\-]*+(?<=\.py)(?:::\S| {MARKS_AND_METER})",  # a node id, or a file and its marks
    rf"\[gw\d+\] (?:{METER} )?[A-Z]{{5}}",  # a verdict of an xdist worker
)
LANDMARKS = ("est session starts", "FAIL", " passed")

# `=== FAILURES ===` begins a part, and `___ test_a ___` a section in it.
HEADING = r"=+ (?P<part>[^=\n]{1,200}) =+ *+$"
OTHER_PARTS = LazyPattern(r"PASSES|XFAILURES|XPASSES|warnings summary|slowest .*durations|tests coverage")
TITLE = r"[_―]++ (?!_ _ )(?P<name>.*\S) [_―]++ *+$"  # `_ _ _` parts the frames of one traceback
ERROR_TITLE = LazyPattern(r"ERROR (?:at (setup|teardown|call) of|(collecting)) ")
CAPTURED_OUTPUT = r"-+ (?:Captured |generated |coverage: |benchmark).* -+ *+$"
# What ends a section that stands among the progress lines. The last is pytest-sugar's bar.
PROGRESS_RESUMES = LazyPattern(rf"\n(?:[^\s:]+::\S|\S+\.py {MARK}+|\[gw\d+\] \[|{MARK}++ ++{METER}| .*% [█-▏])")

# `FAILED a.py::test_a - why`. A subtest's label may come first, and PyTorch adds the time.
SUMMARY_ENTRY = (
    r"(?:[(\[].{0,200}? (?=SUB))?(?P<word>FAILED|FAIL|ERROR|PASSED|XFAIL|XPASS|SKIPPED|RERUN|SUB[A-Z]+)"
    r"(?: \[[\d.]+s\])?(?P<rest>[ (\[].*)"
)

# `!!! stopping after 1 failures !!!`
ALERT = r"!+ (?P<reason>.{1,500}) !+ *+$"
INTERRUPTION = LazyPattern(r"stopping after|Interrupted|KeyboardInterrupt|xdist|_?pytest\.|Exit\b|session-timeout")

# `=== 1 failed, 2 passed in 0.12s ===`. Plugins add words of their own, but one of pytest's must be there.
_KNOWN_WORD = "passed|failed|errors?|skipped|xfailed|xpassed|deselected|warnings?|rerun|tests? collected|no tests ran"
_COUNTS = r"(?:\d{1,9} [a-z][a-z -]{1,30}(?:, \d{1,9} [a-z][a-z -]{1,30}){0,12}|no tests ran)"
CLOSING = (
    rf"(?=[=\dn].{{0,200}}?(?:{_KNOWN_WORD}))"
    rf"(?:=+ )?(?P<counts>{_COUNTS}) in (?P<seconds>\d{{1,9}}\.\d+) ?s(?:econds)?(?: \([^)\n]*+\))?(?: =| *+$)"
)
SUGAR_RESULTS = r"Results \((?P<took>\d{1,9}\.\d+)s.*\):(?P<lines>(?:\n ++(?:\d++ [a-z]|- ).*+)++)"
