"""Reads which tests a pytest session was to run, from the echoed command and from pytest's header."""

import re

from collectors.lazy_pattern import LazyPattern
from collectors.masking.text import mask
from collectors.runners.core.session import Relation
from collectors.runners.pytest.session import PytestSession

HEADER_LINE = (
    r"platform \S+ -- Python|rootdir: |plugins: |collect(?:ing \.\.\. |ed \d)|gw0 \[\d|\d+ workers? \[\d"
    r"|Running \d+ items in this shard|run-last-failure: |step(?:current|wise): |\[pytest-split\] "
)
MAX_HEADER = 16_000  # characters

_COMMAND = LazyPattern(r"\n.*\bpy\.?test\b.*")
_FILTER = LazyPattern(r""" (?:-[mk] ?|--deselect[ =])(?:"[^"]*"|'[^']*'|\S+)""")
# A single test among the arguments, or an option that runs only some of a file's tests.
_NARROWED = LazyPattern(
    r"\.\w+::| --(?:lf|last-failed|sw|stepwise|splits|shard|num-shards|test-group|testmon|picked)\b"
)


def read_command(session: PytestSession, preamble: str) -> None:
    """Reads the last two lines before the session that look like its command."""
    commands = _COMMAND.findall(preamble.replace("\\\n", " "))
    for command in commands[-2:]:
        if _NARROWED.search(_FILTER.sub("", command)):
            session.is_partial = True
        if filters := _filters_of(command):
            session.filters = filters


def _filters_of(command: str) -> str:
    """The options that choose tests. Empty where a variable hides what they were."""
    arguments = re.split(r"\bpy\.?test\b", command[:2000], maxsplit=1)[-1]  # `python -m pytest` filters nothing
    if "$" in arguments:
        return ""
    return mask("".join(_FILTER.findall(arguments)).strip())


class PytestHeader:
    """Notes the header's facts in the session, and keeps its text, from which the environment is read."""

    def __init__(self, session: PytestSession) -> None:
        self._session = session
        self.is_open = False  # from the session's first line to its count of tests
        self.has_instafail = False  # that plugin prints sections among the progress lines

    def keep(self, text: str) -> None:
        run = self._session.run
        if self.is_open:
            run.header += text[: MAX_HEADER - len(run.header)]

    def read_line(self, line: str) -> None:
        """Reads a line that matches `HEADER_LINE`."""
        self.keep(line)
        session = self._session
        line = line.strip()
        if line.startswith("rootdir: "):
            session.root = re.split(r", (?:inifile|configfile)", line.removeprefix("rootdir: "))[0]
        elif line.startswith("plugins: "):
            self.has_instafail = "instafail" in line
        elif line.startswith(("run-last-failure", "step")):
            self._read_retry(line)
        elif line.startswith(("Running", "[pytest-split]")):
            self._read_shard(line)
        elif collected := re.search(r"(?:collected |\[)(\d{1,9})", line):
            self._read_count(line, int(collected[1]))

    def _read_retry(self, line: str) -> None:
        """Reads the line of --lf, of --sw or of PyTorch's `stepcurrent`. --ff runs every test, so it is no retry."""
        if not re.match(r"run-last-failure: rerun (?!.* first)|step\w+: skipping", line):
            return
        session = self._session
        session.run.relation = Relation.RETRY
        session.run.resumes = line.startswith("step") and "Running only" not in line
        session.is_partial = True
        session.selected = None

    def _read_shard(self, line: str) -> None:
        size = re.match(r"Running (\d{1,9})", line)
        self._session.is_partial = True
        self._session.selected = int(size[1]) if size else None

    def _read_count(self, line: str, collected: int) -> None:
        session = self._session
        if line.startswith("collecting ... collected"):
            session.is_verbose = True
        session.progress.may_be_dotted = line.startswith("collected")
        if not line.startswith("collect"):  # xdist's workers did the counting
            session.progress.is_distributed = True
        deselected = re.search(r" (\d{1,9}) deselected", line)
        session.deselected = int(deselected[1]) if deselected else 0
        session.selected = collected - session.deselected
        self.is_open = False
