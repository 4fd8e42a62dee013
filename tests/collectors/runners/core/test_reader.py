import textwrap

from collectors.records import Flaw
from collectors.runners.core import reader
from collectors.runners.core.session import MemoryBudget


def test_the_reader_in_the_docstring_works():
    example = reader.Reader.__doc__.partition("This is a whole reader:\n")[2].partition("- The scanner")[0]
    names = dict(vars(reader))
    exec(textwrap.dedent(example), names)

    def run_of(log):
        runs = []
        tap = names["TapReader"](reader.ReaderContext(MemoryBudget(), runs.append, nested=None, preamble=""))
        tap.feed(log, 0)
        if not tap.done:
            tap.close()
        return runs[0]

    log = "\nTAP version 13\nok 1 - adds\nnot ok 2 - divides"
    whole = run_of(f"{log}\n1..2")
    assert (list(whole.passed.counts), list(whole.failed), whole.problems) == (["adds"], ["divides"], [])
    assert [problem.flaw for problem in run_of(log).problems] == [Flaw.CUT_SHORT]
