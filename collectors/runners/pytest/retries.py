"""The reports in which the plugins `flaky` and `pytest-retry` tell of failed tries. Without them a retry looks clean.

Both give only a test's last name, as in `test_pad[float32]`.
"""

import re
from collections import defaultdict

from collectors.lazy_pattern import LazyPattern
from collectors.records import Flaw
from collectors.runners.pytest import names
from collectors.runners.pytest.session import FailureSection, PytestSession, RetriedTry
from collectors.test_ids import file_of, without_parameters

START = r"===Flaky Test Report===|=+ the following tests were retried =+"
END = r"===End Flaky Test Report===|=+ end of test retry report =+"
# The first line of a try. The last try of a test that never passed is under FAILURES too, and is left to that.
RETRIED_TRY = r"\t?(?P<name>\S.{0,4000}?) failed (?:\(\d+ runs remaining out of \d+\)\.|on attempt \d+! Retrying!)"
OTHER_TRY = (
    r"\t?\S.{0,4000}? (?:passed (?:\d+ out of the required|on attempt \d)|teardown failed on attempt \d"
    r"|failed(?:; it passed \d| and was not selected| after \d+ attempts))"
)

_TRACEBACK = "\nTraceback (most recent call last):"
_EMPTY_TRACEBACK = LazyPattern(rf"{re.escape(_TRACEBACK)}(?!\n  File )")
# flaky prints the exception's class, its message, and a list of the traceback's entries.
_TRY_OF_FLAKY = LazyPattern(
    r"(?s)\n\t<class '(?P<exception>[\w.<>]++)'>\n\t(?P<message>.*?)(?P<entries>\n\t[\[<].*|)\Z"
)
_ENTRY = LazyPattern(r"<TracebackEntry ([^>\n]{1,1000}):(\d{1,9})>")
_RUNNERS_OWN = LazyPattern(r"[\\/](?:_pytest|pluggy|flaky|pytest_retry)[\\/]")
_FRAME_OF_A_RUNNER = LazyPattern(rf'\n  File "[^"\n]*?{_RUNNERS_OWN.source}.*+(?:\n    .*+)*+')


def add_try(session: PytestSession, name: str, text: str) -> None:
    """Notes one failed try, from the text under its first line."""
    files = []
    if of_flaky := _TRY_OF_FLAKY.match(text):
        entries = [entry for entry in _ENTRY.findall(of_flaky["entries"]) if not _RUNNERS_OWN.search(entry[0])]
        files = [file.replace("\\", "/") for file, _ in entries]
        frames = "".join(f'\n  File "{file}", line {line}, in {without_parameters(name)}' for file, line in entries[:1])
        text = f"{_TRACEBACK}{frames}\n{of_flaky['exception']}: {of_flaky['message']}"
    else:
        text = _FRAME_OF_A_RUNNER.sub("", text.replace("\n\t", "\n"))
    text = _EMPTY_TRACEBACK.sub("", text)  # by default pytest-retry shows one frame, which is pytest's
    session.retried_tries.append(RetriedTry(name, session.budget.failure(text), tuple(files)))


def name_retried_tries(session: PytestSession) -> None:
    """Gives each try to its test, as a section such as pytest-rerunfailures prints."""
    if not session.retried_tries:
        return
    retried = {event.test for event in session.progress.events if event.word == "RERUN"}
    failed = {event.test for event in (*session.progress.events, *session.summary_failures)}
    tests_by_name = defaultdict(list)
    for test in sorted({*session.run.passed.counts, *session.summary_passes, *failed}):
        tests_by_name[_last_name(test)].append(test)

    for retried_try in session.retried_tries:
        tests = tests_by_name.get(retried_try.name, [retried_try.name])
        tests = [test for test in tests if test in retried] or tests
        tests = [test for test in tests if _is_in_one_of(test, retried_try.files)] or tests
        if len(tests) == 1:
            session.sections.append(
                FailureSection("RERUN", names.title_of(tests[0]), retried_try.failure, node=tests[0])
            )
        elif not retried.issuperset(tests):  # else the progress lines name them all
            detail = f"one of {len(tests)} tests named {retried_try.name} was retried, and the log does not say which"
            session.run.flag(Flaw.UNNAMED_RETRIES, f"{detail}. Keep pytest's JUnit file too")


def check_retries_are_named(session: PytestSession, has_named_retries: bool) -> None:
    """Flags a run whose closing line counts retries that nothing else in it shows."""
    counts = session.counts
    if not counts or has_named_retries:
        return
    marks = session.progress.marks
    retries = counts["rerun"] + counts["retried"]
    are_marks_in_order = marks.counts["R"] > 0 and not (marks.are_noisy or session.progress.is_distributed)
    if not retries or (are_marks_in_order and not marks.has_recovered_test):
        return
    detail = (
        f"pytest counted {retries} retried, and does not say which tests. Run it with -v, or add R to its -r option"
    )
    session.run.flag(Flaw.UNNAMED_RETRIES, detail)


def _last_name(test: str) -> str:
    path_of_names = without_parameters(test)
    return path_of_names.rpartition("::")[2] + test.removeprefix(path_of_names)


def _is_in_one_of(test: str, files: tuple[str, ...]) -> bool:
    return any(f"/{file}".endswith(f"/{file_of(test)}") for file in files)
