"""Notes down the texts of pytest's failures: sections with a title, and those of `--tb=line`, which have none."""

import re
from itertools import pairwise

from collectors.lazy_pattern import LazyPattern
from collectors.records import Failure, Kind
from collectors.runners.core.crashes import stated_cause
from collectors.runners.pytest import names
from collectors.runners.pytest.session import FailureSection, PytestSession

_WORKER_LINE = LazyPattern(r"\n\[gw\d+\] \w+ -- Python .*")
_LOST_WORKER = LazyPattern(r"\n(?:[Ww]orker|Slave) '?gw\d+'? crashed while running ['\"](.+)['\"]")
_LOCATION_LINE = LazyPattern(r"\n(?:[A-Za-z]:)?[^\s:]++:\d+: .*")


def add_section(session: PytestSession, text: str, *, word: str, title: str, phase: str, is_doubtful: bool) -> None:
    """Notes one section. `phase` is what an error's title gives: collecting, setup, call or teardown."""
    text = _WORKER_LINE.sub("", _without_captured_output(text), count=1)
    if phase == "collecting":
        session.uncollected[names.normal(title)] = session.budget.failure(text).signature.message
        return
    if lost := _LOST_WORKER.match(text.replace("\n\n", "\n", 2)):
        node = names.normal(lost[1])
        section = FailureSection(word, title, failure_of_lost_worker(session, node, text), node=node)
    else:
        section = FailureSection(
            word,
            title,
            session.budget.failure(text),
            path=names.file_in(text, title, session.root),
            in_teardown=phase == "teardown",
            is_doubtful=is_doubtful,
        )
    session.sections.append(section)


def add_untitled_sections(session: PytestSession, text: str) -> None:
    """Notes what `--tb=line` prints: for each failure, one line with its location and its message."""
    location_lines = list(_LOCATION_LINE.finditer(text))
    texts = []
    if text.startswith("\nE "):  # since pytest 9, a failure's E lines come before that line
        start = 0
        for location_line in location_lines:
            error_lines = _without_captured_output(text[start : location_line.start()])
            texts.append(error_lines + location_line[0])
            start = location_line.end()
    else:
        starts = [location_line.start() for location_line in location_lines]
        texts = [text[start:end] for start, end in pairwise([*starts, len(text)])]
    for own_text in texts:
        session.sections.append(FailureSection("FAILED", "", session.budget.failure(own_text)))


def failure_of_lost_worker(session: PytestSession, test: str, text: str) -> Failure:
    """The failure of a test whose xdist worker died, with the last stack dump that shows the test's function."""
    frame = f" in {names.function_of(test)}\n"
    dumps = [dump for dump in session.progress.dumps if frame in dump + "\n"]
    dump = dumps[-1] if dumps else ""
    return session.budget.failure(f"{dump}\n{text}", stated_cause(dump) or Kind.CRASH)


def _without_captured_output(text: str) -> str:
    return re.split(r"\n-+ Captured ", text, maxsplit=1)[0]
