"""The checks of a change to another test program, such as GoogleTest's.

No probe runs in it, so no fault can be planted. A change to the code under test is judged by the runs. Of the changes
to a test's own source, only a new tolerance can be judged, against the errors that the base printed.
"""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bot.probe.frames import is_test_code
from bot.sourcecode.cpp import code_only
from bot.verify.baseline import Baseline
from bot.verify.bench import Bench
from bot.verify.difference import ChangedFile
from bot.verify.model import FixVerdict, Objection, hidden, unknown
from bot.verify.rerun import Rerun, find_excused_runs, find_failures, find_lack_of_runs, rerun
from bot.verify.sides import Sides

_MAX_MARGIN = 20  # times the largest error that the base printed
_ASSERTION = re.compile(r"\b(?:\w*(?:EXPECT|ASSERT|REQUIRE|CHECK)\w*|validate|assert)\s*\(")
_FIXED_SEED = re.compile(r"(?:srand\w*|seed\w*|mt19937\w*|engine\w*)(?:\s+\w+)?\s*[({=]\s*\d", re.IGNORECASE)
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TOKEN = re.compile(rf"{_NUMBER}[fFlL]?|\w+|\S")
# All that it takes to declare a tolerance and to pass it.
_PART_OF_A_TOLERANCE = re.compile(r"(?i).*(?:tol|eps).*|const(?:expr)?|static|float|double|half|[,;=()<>{}]")


@dataclass(kw_only=True)
class CompiledJudge:
    """Judges one change. It keeps the runs that it makes, for the answer's counts."""

    bench: Bench
    sides: Sides
    files: Sequence[ChangedFile]
    baseline: Baseline
    runs: Rerun = field(default_factory=Rerun)
    evidence: list[str] = field(default_factory=list)

    def objections(self) -> Iterator[Objection | None]:
        self.runs = rerun(self.bench, self.sides.changed, self.baseline, self.baseline.cases)
        for case in self.baseline.cases:
            new_runs = [run for run in self.runs.runs if run.test == case]
            if self.runs.of_other_tests and not new_runs:  # the program failed as a whole
                yield find_failures(self.runs.of_other_tests)
            if not new_runs:
                yield hidden(f"With the change, {case} does not run.", "Put it back, and fix what makes it fail.")
            yield find_excused_runs([run for run in self.baseline.runs if run.test == case], new_runs)
        errors = [run.failure.signature.max_abs or 0.0 for run in self.baseline.failures if run.failure]
        doubts = [judge_source(file, max(errors)) for file in self.files if file.is_compiled or file.is_python]
        yield from (doubt for doubt in doubts if doubt and doubt.verdict is FixVerdict.HIDDEN)
        yield find_failures(self.runs.runs)
        yield from doubts
        yield find_lack_of_runs(self.baseline, self.runs)
        self.evidence.append("No fault was planted, since no probe runs in another program.")


def judge_source(file: ChangedFile, largest_error: float) -> Objection | None:
    """Reads the change to one file. `largest_error` is 0 if the failures printed none."""
    old, new = (code_only((text or b"").decode(errors="replace")) for text in (file.old, file.new))
    if len(_FIXED_SEED.findall(new)) > len(_FIXED_SEED.findall(old)):
        return hidden(f"The change to {file.name} sets a seed.", "Let the inputs vary, and fix what makes some fail.")
    if not is_test_code(file.name) and not re.search(r"\b(?:TEST\w*|\w+_TEST_CASE)\s*\(", old):
        return None
    if len(_ASSERTION.findall(new)) < len(_ASSERTION.findall(old)):
        return hidden(f"The change takes an assertion out of {file.name}.", "Put it back, and fix what makes it fail.")

    removed, added = _changed_tokens(old, new)
    numbers = [float(token.rstrip("fFlL")) for token in added if re.match(_NUMBER, token)]
    words = [token for token in (*removed, *added) if not re.match(_NUMBER, token)]
    if not all(_PART_OF_A_TOLERANCE.fullmatch(word) for word in words) or (added and not (numbers and largest_error)):
        return unknown(
            f"It no longer fails, but the change to {file.name} is more than a tolerance that can be checked against "
            "the printed errors, and no fault can be planted in another program.",
            "Have a person check that the test still checks as much.",
        )
    if numbers and max(numbers) > _MAX_MARGIN * largest_error:
        return Objection(
            FixVerdict.BLUNTED,
            f"The change to {file.name} brings in {max(numbers):g}, and the largest error was {largest_error:g}.",
            "Loosen the check no more than the noise needs. `flakewarden fix --command` measures it.",
        )
    return None


def _changed_tokens(old: str, new: str) -> tuple[list[str], list[str]]:
    """Returns the tokens that a change removes and those that it adds."""
    old_lines, new_lines = old.splitlines(), new.splitlines()
    removed: list[str] = []
    added: list[str] = []
    for tag, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(
        None, old_lines, new_lines
    ).get_opcodes():
        if tag != "equal":
            removed += _TOKEN.findall(" ".join(old_lines[old_start:old_end]))
            added += _TOKEN.findall(" ".join(new_lines[new_start:new_end]))
    differences = list(difflib.ndiff(removed, added))
    return [line[2:] for line in differences if line[0] == "-"], [line[2:] for line in differences if line[0] == "+"]
