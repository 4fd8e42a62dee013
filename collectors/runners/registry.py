"""The runners that are read, and the lines at which each one's output can begin: a log may start anywhere in a run.

Every line outside a run is tried against all of these. The engine dismisses a branch at once only if it starts with
a single character or class, hence `==*` for `=+`. A reader is imported when its runner is first met.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class KnownRunner:
    module: str
    reader: str
    openings: tuple[str, ...]


MARKS = r"[.FEsxXRuy,-]"  # pytest's, one for each test
METER = r"\[ *\d+(?:%| ?/ ?\d+ ?)\]"
SUGAR_START = r"Test session starts \(platform"  # pytest-sugar's
_COUNTED = r" (?:passed|failed|errors?|skipped|xfailed)(?:, \d+ [a-z ]+?){0,9} in \d+\.\d+ ?s"
_MAVEN = r"(?: T E S T S$|Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d)"
# Maven's log level may follow a thread's name, and before that a time in any format.
MAVEN_TIME = r"[0-9][0-9 T:.,+-]{1,30}+Z?\]? ?"
MAVEN_LEVEL = r"(?:\[[\w -]{1,40}\] )?\[(?:INFO|WARNING|WARN|ERROR)\] "
LOST_FORK = r"(?:The forked VM terminated without|There was a timeout (?:or other error )?in the fork)"
UNITTEST_HEADING = r"(?= ?(?:\[[\d.]+s\])?: .++\n(?:.++\n)?-{70}\nTraceback )"  # with no rule before it
BAZEL_STATUS = r"PASSED|FAILED TO BUILD|FAILED|FLAKY|TIMEOUT|NO STATUS|INCOMPLETE|SKIPPED"

RUNNERS = (
    KnownRunner(
        "pytest.reader",
        "PytestReader",
        (
            rf"==*+ (?:(?:test session starts|FAILURES|ERRORS|short test summary info) =|\d++{_COUNTED})",
            rf"[0-9]\d*+{_COUNTED}",
            r"ImportError while loading conftest ",
            SUGAR_START,
            rf"{MARKS}{MARKS}*+ ++{METER}$",
            rf"[A-Za-z0-9_.][A-Za-z0-9_./\\-]*+(?<=\.py)(?:::\S| {MARKS}++ ++{METER}$)",
            rf"\[gw\d+\] (?:{METER} )?[A-Z]{{5}}",
        ),
    ),
    KnownRunner(
        "unittest",
        "UnittestReader",
        (
            r"Running tests under Python ",
            r"=={69}$",
            rf"FAIL{UNITTEST_HEADING}",
            rf"ERROR{UNITTEST_HEADING}",
            r"Ran \d+ tests? in \d",
            r"\[ RUN      \] [\w.]+\.test",
            r"test\S*+ \([\w-]++\.[\w.<>-]++\)(?: \.\.\. |$)",
            r"  test\S*+ \([\w-]++\.[\w.<>-]++\)(?: \.\.\. |$)",
            r"[a-z][A-Za-z0-9_]*+\.[\w.]++(?:\(.{0,500}\))? \.\.\. (?:ok|FAIL|ERROR|SKIP|Segm|Fatal|Killed)",
            r"Fatal Python error: ",
            r"[.EFsxu][.EFsxu]*Fatal Python error: ",
        ),
    ),
    KnownRunner(
        "gtest",
        "GtestReader",
        (r"\[(?:==========\] (?:Running )?\d+ tests? from| RUN      \] |  FAILED  \] [^\s.]++\.\S.* ms\)$)",),
    ),
    KnownRunner(
        "catch2",
        "Catch2Reader",
        (
            r"[A-Za-z0-9_][A-Za-z0-9_.-]*+ is a Catch2? v\d",
            r"All tests passed \(\d+ assertion",
            r"test cases: +\d+ \|",
            r"--{78,}+\n(?:.++\n){1,12}?-{79,}+\n.++\n\.{79,}+$",
        ),
    ),
    KnownRunner(
        "surefire",
        "SurefireReader",
        (
            r" T E S T S$",
            r"\[INFO\] Results:$",
            r"Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d",
            rf"\[(?:INFO|WARNING|WARN|ERROR)\] (?:{_MAVEN}|(?<=ERROR\] ).{{0,600}}?{LOST_FORK})",
            rf"{MAVEN_TIME}{MAVEN_LEVEL}{_MAVEN}",
            rf"\[{MAVEN_TIME}{MAVEN_LEVEL}{_MAVEN}",
        ),
    ),
    KnownRunner("acl", "AclReader", (r"Running \[\d+\] '", r"Executed \d+ test\(s\) \(")),
    KnownRunner(
        "ctest",
        "CtestReader",
        (r"Test project \S", r"  *+(?:Start +\d+: \S|\d++/\d++ ++Test +#\d+: )", r"[0-9]\d*+/\d++ ++Test +#\d+: "),
    ),
    KnownRunner(
        "bazel",
        "BazelReader",
        (
            r"=={19} Test output for ",
            rf"[@/][\w@.~+-]*+/\S++ ++(?:\(cached\) )?(?:{BAZEL_STATUS})\b",
            r"Executed \d+ out of \d+ test",
        ),
    ),
)

# Labels that tell apart the lines of things that run side by side. Each kind counts only once a run opens under it.
LABELS = (
    r"\[(?![ =-]|(?:INFO|WARN|WARNING|ERROR|DEBUG|Pipeline|gw\d+)\]|\d+[/%])[^\]\n]{1,120}+\](?: +\|)?",  # Jenkins, act
    r"[a-z][A-Za-z0-9_.-]{0,80}+(?: {1,60}+\||>)",  # Docker Compose, Nix
    r"[0-9][0-9]{0,5}+:",  # CTest
)
