"""Follows pytest's output from part to part: the progress, the failures' sections, the summary, the closing line.

A test can print anything, even a whole session of pytest. So a line is believed only where pytest could have put it.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from collectors.lazy_pattern import LazyPattern
from collectors.records import Flaw
from collectors.runners.core.clipped_text import ClippedText
from collectors.runners.core.crashes import stated_cause
from collectors.runners.core.reader import (
    BANNERS,
    GATE,
    MAX_NAME_LENGTH,
    STEP_END,
    Line,
    LineRules,
    Reader,
    ReaderContext,
    Rule,
)
from collectors.runners.core.session import MAX_FAILURES
from collectors.runners.pytest import lines, names, retries
from collectors.runners.pytest.conclusion import conclude
from collectors.runners.pytest.header import HEADER_LINE, PytestHeader, read_command
from collectors.runners.pytest.plain_lines import end_of_known_lines
from collectors.runners.pytest.progress import FailureEvent
from collectors.runners.pytest.sections import add_section, add_untitled_sections
from collectors.runners.pytest.session import PytestSession
from collectors.test_ids import file_of

MAX_MESSAGE = 16_000  # characters of one entry of the summary

_WORD_OF_PART = {"FAILURES": "FAILED", "ERRORS": "ERROR", "RERUNS": "RERUN"}
_WORD_OF_ENTRY = {"FAIL": "FAILED", "SUBFAIL": "SUBFAILED"}  # older spellings
_PATH = LazyPattern(r"(?:\w:)?[^:\[]*")


class _Body(NamedTuple):
    """The text of a failure that is being read."""

    text: ClippedText
    keep: Callable[[str], None]  # takes the text when it is whole
    is_untitled: bool  # it is what follows the heading FAILURES, which with --tb=line is every failure


class PytestReader(Reader):
    name = "pytest"
    openings = lines.OPENINGS
    landmarks = lines.LANDMARKS

    def __init__(self, context: ReaderContext) -> None:
        super().__init__(context)
        self.rules = _PROGRESS
        self.session = PytestSession(self.run, self.budget)
        self._header = PytestHeader(self.session)
        self._has_begun = False
        self._word: str | None = None  # what the sections of this part are
        self._width = 0  # of pytest's headings, and so of its titles
        self._in_captured_output = False
        self._body: _Body | None = None
        self._titles: set[str] = set()
        self._outer_rules: list[LineRules] = []  # for each session that a test ran and printed, where to go back to
        self._doubts_closing_line = False
        read_command(self.session, context.preamble)

    def skip_plain_lines(self, text: str, position: int) -> int:
        return end_of_known_lines(text, position) if self.rules is _PROGRESS else position

    def between(self, text: str) -> None:
        self._has_begun = True
        if self.rules is _PROGRESS:
            self._read_progress(text)
        elif self._body:
            self._body.text.add(text)

    def _read_progress(self, text: str) -> None:
        self._header.keep(text)
        if self._body:  # pytest-instafail and pytest-sugar print sections among the progress lines
            resumed = lines.PROGRESS_RESUMES.search(text)
            if resumed is None:
                self._body.text.add(text)
                return
            self._body.text.add(text[: resumed.start()])
            self._end_body()
            text = text[resumed.start() :]
        self.session.progress.read(text)

    def on_start(self, line: Line) -> None:
        is_in_a_failure = self._in_captured_output or self._body or self._outer_rules
        if not self._has_begun:
            self._has_begun = True
            self.session.is_announced = True
            self._header.is_open = True
            self.session.ranks = max(1, line[0].count(lines.BANNER))
            self._width = len(line[0].strip()) // self.session.ranks
        elif self._is_before_first_result():
            self.session.ranks += max(1, line[0].count(lines.BANNER))
        elif is_in_a_failure and self.rules is not _PROGRESS and not self._doubts_closing_line:
            self._outer_rules.append(self.rules)
            self.rules = _PRINTED_SESSION
        else:
            self.on_foreign(line)

    def _is_before_first_result(self) -> bool:
        session, progress = self.session, self.session.progress
        if not session.is_announced or self.rules is not _PROGRESS or session.interruption:
            return False
        if self.run.has_tests or progress.events or progress.running_test:
            return False
        if progress.marks.counts or progress.marks.file:
            return False
        return stated_cause(str(progress.output)) is None

    def on_header(self, line: Line) -> None:
        self.session.ranks += line[0].count(lines.BANNER)  # another rank's, after this one's `collecting ... `
        self._header.read_line(line[0])

    def on_broken_conftest(self, line: Line) -> None:
        if self._has_begun:
            return
        self.run.flag(Flaw.COLLECTION_ERROR, line[0].strip())
        self.run.unnamed_failed += 1
        self.session.counts = Counter()  # no closing line is to come
        self.close()

    def on_internal_error(self, line: Line) -> None:
        message = line[0].removeprefix("\nINTERNALERROR>").strip()
        self.session.interruption = f"an internal error: {message[:300]}"

    def on_alert(self, line: Line) -> None:
        if lines.INTERRUPTION.match(line["reason"]):
            self._end_body()
            self.session.interruption = line["reason"]
        else:
            self.between(line[0])

    def on_heading(self, line: Line) -> None:
        part = line["part"]
        is_summary = part.endswith("test summary info")
        if is_summary or part in _WORD_OF_PART or lines.OTHER_PARTS.match(part):
            self._width = len(line[0].strip())
        elif self.rules is _PROGRESS or self._in_captured_output:
            self.between(line[0])  # no plugin's part, but a test's output
            return
        self._end_body()
        self._withdraw_doubted_closing_line()
        self._has_begun = True
        self._word = _WORD_OF_PART.get(part)
        self._in_captured_output = part in ("PASSES", "XFAILURES", "XPASSES")
        self.session.tests_are_over = True
        self.rules = _SUMMARY if is_summary else _SECTIONS
        if part.startswith("short") and self.session.ranks == 1:  # any earlier short summary was printed by a test
            self.session.summary_failures = [event for event in self.session.summary_failures if event.word == "RERUN"]
        elif part == "FAILURES":
            self._begin_body(partial(add_untitled_sections, self.session), is_untitled=True)

    def on_retry_report(self, line: Line) -> None:
        self._end_body()
        self._withdraw_doubted_closing_line()
        self._in_captured_output = False
        self.session.tests_are_over = True
        self.rules = _RETRY_REPORT

    def on_retried_try(self, line: Line) -> None:
        self._begin_body(partial(retries.add_try, self.session, line["name"]))

    def on_other_try(self, line: Line) -> None:
        self._end_body()

    def on_end_of_retry_report(self, line: Line) -> None:
        self._end_body()
        self._word = None
        self.rules = _SECTIONS

    def on_captured_output(self, line: Line) -> None:
        if self._body and self._body.is_untitled:
            self.between(line[0])
        else:
            self._end_body()
        self._in_captured_output = True

    def on_title(self, line: Line) -> None:
        title = line["name"][:MAX_NAME_LENGTH]
        error = lines.ERROR_TITLE.match(title)
        word = self._word_of_section(line[0], is_error=error is not None)
        if word is None:
            self.between(line[0])
            return
        if self._body and self._body.is_untitled:
            self._body = None  # the failures have titles after all
        phase = ""
        if error:
            title = title[error.end() :]
            phase = error[1] or error[2]
        self._titles.add(title)
        is_doubtful = self._in_captured_output
        self._in_captured_output = False
        self._begin_body(
            partial(add_section, self.session, word=word, title=title, phase=phase, is_doubtful=is_doubtful)
        )

    def _word_of_section(self, title_line: str, is_error: bool) -> str | None:
        """Says what kind of section a title begins. Gives None if it begins none, or if a test printed it."""
        width = len(title_line.strip())
        is_overlong = width > self._width and title_line.startswith("\n_ ")
        has_right_width = abs(width - self._width) <= 2 or is_overlong
        if self.rules is _PROGRESS:
            if title_line.startswith("\n―"):
                return "FAILED"  # pytest-sugar's summary calls errors that too
            if self._header.has_instafail and has_right_width:
                return "ERROR" if is_error else "FAILED"
        elif self.rules is _SECTIONS and (has_right_width or not self._in_captured_output):
            return self._word
        return None

    def on_summary_entry(self, line: Line) -> None:
        word = line["word"]
        rest = _from_node_on(word, line["rest"])
        test, message = names.split_summary(rest, self._titles)
        if word == "ERROR" and self._is_uncollected_file(test):
            self.session.uncollected.setdefault(test, message)
            self._end_body()
        elif "::" not in test or not _PATH.fullmatch(file_of(test)):
            self.between(line[0])  # a further line of the last entry's message
        elif word in ("FAILED", "FAIL", "ERROR", "RERUN") or word.startswith("SUBFAIL"):
            self._begin_body(partial(self._add_summary_failure, test, _WORD_OF_ENTRY.get(word, word), message))
        else:
            self._end_body()
            self._add_summary_pass_or_skip(word, rest)

    def _is_uncollected_file(self, name: str) -> bool:
        if "::" in name:
            return False
        return " " not in name or name in self.session.uncollected

    def _add_summary_failure(self, test: str, word: str, first_line: str, further_lines: str) -> None:
        message = (first_line + further_lines)[:MAX_MESSAGE]
        self.session.summary_failures.append(FailureEvent(test, word, message))

    def _add_summary_pass_or_skip(self, word: str, rest: str) -> None:
        if word == "PASSED":
            if self.budget.name_bytes > 0 and not self.run.passed.total:  # with -v they are named already
                self.session.summary_passes.append(names.normal(rest.rstrip()))
        elif word in ("XFAIL", "XPASS", "SKIPPED"):
            split = names.split_node(rest)
            if split:
                self.session.summary_skips.append(names.normal(split[0]))

    def on_marks_after_summary(self, line: Line) -> None:
        if self._has_begun and not self.session.is_announced:
            self.on_foreign(line)  # with -qq, nothing but more marks shows that another run has begun
        else:
            self.between(line[0])

    def on_closing(self, line: Line) -> None:
        if self._outer_rules:  # it closes a session that a test printed
            self.rules = self._outer_rules.pop()
            return
        is_where_tests_print = self._in_captured_output or self.rules is _PROGRESS
        has_quiet_form = not line[0].startswith("\n=")
        if self.session.is_announced and has_quiet_form and is_where_tests_print:
            return  # a session with a header is not quiet, so a test printed this
        if not self._has_begun:
            self._read_summary_without_heading()
        self._end_body()
        self.session.counts = _counts_in(line["counts"])
        self.run.seconds = float(line["seconds"])
        if self.session.ranks > 1:
            self._end_rank(self.session.counts)
            return
        self._doubts_closing_line = self._may_be_printed_by_a_test(self.session.counts)
        if not self._doubts_closing_line:
            self.close()

    def _read_summary_without_heading(self) -> None:
        """Reads the entries before a lone closing line, as in the end of a log that someone has cut out."""
        self._has_begun = True
        self.rules = _LONE_ENTRIES
        self.feed(re.split(rf"(?m)\n(?:{STEP_END})", self.context.preamble)[-1], 0)
        self.rules = _SUMMARY

    def _end_rank(self, counts: Counter[str]) -> None:
        self.session.counts_of_ranks.append(counts)
        if len(self.session.counts_of_ranks) >= self.session.ranks:
            self.close()

    def _may_be_printed_by_a_test(self, counts: Counter[str]) -> bool:
        """Whether a closing line leaves out tests, and stands where tests print. If so, a better one may follow."""
        session, progress = self.session, self.session.progress
        tests_are_running = self.rules is _PROGRESS and not progress.is_complete
        if session.interruption or not (self._in_captured_output or tests_are_running):
            return False
        in_sections = sum(section.word != "RERUN" and not section.is_doubtful for section in session.sections)
        in_progress = sum(event.word != "RERUN" for event in progress.events)
        if counts["failed"] + counts["error"] < max(in_sections, in_progress, progress.marks.counts["F"]):
            return True
        tests_counted = counts.total() - counts["warning"] - counts["warnings"]
        return tests_counted < max(session.selected or 0, self.run.passed.total)

    def _withdraw_doubted_closing_line(self) -> None:
        if self._doubts_closing_line:
            self._doubts_closing_line = False
            self.session.counts = None
            self.run.seconds = None

    def on_sugar_results(self, line: Line) -> None:
        if self.rules is _SECTIONS and self._in_captured_output:
            self.between(line[0])
            return
        counts = _counts_in(re.sub(r"\n +- .*", "", line["lines"]))  # without its list of failed tests
        counts["failed"] += counts.pop("error", 0)
        self.session.counts = counts
        self.session.is_verbose = False  # it marks passes in a way of its own
        self.run.seconds = float(line["took"])
        self.close()

    def on_other_runner(self, line: Line) -> None:
        if self._doubts_closing_line or self.session.counts_of_ranks:
            self.on_foreign(line)  # the closing line was real, and the last
        else:
            self.between(line[0])

    def finish(self, ending: str) -> None:
        self._end_body()
        conclude(self.session, ending)

    def _begin_body(self, keep: Callable[[str], None], is_untitled: bool = False) -> None:
        self._end_body()
        session = self.session
        if len(session.sections) + len(session.summary_failures) + len(session.retried_tries) < 2 * MAX_FAILURES:
            self._body = _Body(ClippedText(), keep, is_untitled)

    def _end_body(self) -> None:
        body = self._body
        self._body = None
        if body:
            body.keep(str(body.text))


_IN_EVERY_PART: tuple[Rule, ...] = (
    (lines.START, PytestReader.on_start),
    (lines.CLOSING, PytestReader.on_closing),
    (lines.SUGAR_RESULTS, PytestReader.on_sugar_results),
    (rf"{BANNERS}|={{70}}$|\[INFO\]  T E S T S", PytestReader.on_other_runner),
    (retries.START, PytestReader.on_retry_report),
    (lines.HEADING, PytestReader.on_heading),
    (lines.ALERT, PytestReader.on_alert),
)
_PROGRESS = LineRules(
    *_IN_EVERY_PART,
    (HEADER_LINE, PytestReader.on_header),
    (lines.TITLE, PytestReader.on_title),
    ("INTERNALERROR> ", PytestReader.on_internal_error),
    (lines.BROKEN_CONFTEST, PytestReader.on_broken_conftest),
    (f"{STEP_END}|{GATE}", PytestReader.on_foreign),
    first_characters=r"=!_―0-9npcrgsf#\[FIPRT",
)
_SECTIONS = LineRules(
    *_IN_EVERY_PART,
    (lines.TITLE, PytestReader.on_title),
    (lines.CAPTURED_OUTPUT, PytestReader.on_captured_output),
    (STEP_END, PytestReader.on_foreign),
    first_characters=r"=!_0-9n#\[FPRT-",
)
_SUMMARY = LineRules(
    *_IN_EVERY_PART,
    (lines.SUMMARY_ENTRY, PytestReader.on_summary_entry),
    (lines.MARKS_AND_METER, PytestReader.on_marks_after_summary),
    (lines.TITLE, PytestReader.on_title),
    (STEP_END, PytestReader.on_foreign),
)
_LONE_ENTRIES = LineRules((lines.SUMMARY_ENTRY, PytestReader.on_summary_entry))
_RETRY_REPORT = LineRules(
    (retries.END, PytestReader.on_end_of_retry_report),
    (retries.RETRIED_TRY, PytestReader.on_retried_try),
    (retries.OTHER_TRY, PytestReader.on_other_try),
    (lines.CLOSING, PytestReader.on_closing),
    (STEP_END, PytestReader.on_foreign),
)
_PRINTED_SESSION = LineRules(
    (lines.START, PytestReader.on_start),
    (lines.CLOSING, PytestReader.on_closing),
    (STEP_END, PytestReader.on_foreign),
)


def _from_node_on(word: str, rest: str) -> str:
    """Takes off what stands between the word of a summary's entry and its node id."""
    if word.startswith("SUB"):
        return names.subtest_node(rest)
    return re.sub(r"^ (?:at \w+ of )?", "", rest)


def _counts_in(text: str) -> Counter[str]:
    """Reads `1 failed, 2 errors`, with one word for each outcome."""
    same_words = {"errors": "error", "subtests failed": "failed"}
    counts: Counter[str] = Counter()
    for number, word in re.findall(r"(\d{1,9}) ([a-z -]+)", text):
        counts[same_words.get(word, word)] += int(number)
    return counts
