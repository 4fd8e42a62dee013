"""Reads a log with a given reader, from its first line on."""

import re

from collectors.runners.core.merge_runs import MergedRuns
from collectors.runners.core.reader import ReaderContext
from collectors.runners.core.scanner import LogScanner
from collectors.runners.core.session import MemoryBudget


def read_with(reader_class, log):
    assert any(re.match(opening, log, re.M) for opening in reader_class.openings)
    budget = MemoryBudget()
    runs = MergedRuns(budget)

    def nested(emit):
        return LogScanner(budget, emit, lambda text: None)

    reader = reader_class(ReaderContext(budget=budget, emit=runs.add, nested=nested, preamble=""))
    reader.feed("\n" + log.rstrip("\n"), 0)
    if not reader.done:
        reader.close()
    return runs.parsed_file()
