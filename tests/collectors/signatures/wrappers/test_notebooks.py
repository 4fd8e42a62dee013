import pytest

from collectors.signatures import fingerprint, read_signature

NBCLIENT = (
    "nbclient.exceptions.CellExecutionError: An error occurred while executing the following cell:\n"
    "------------------\n{cell}\n------------------\n\n"
)
NBVAL = "Notebook cell execution failed\nCell 2: Cell execution caused an exception\n\nInput:\n{cell}\n\nTraceback:\n\n"
TRACEBACK = (
    "\x1b[31mAssertionError\x1b[39m     Traceback (most recent call last)\nCell In[{count}], line 1\n----> 1 {cell}\n\n"
    "AssertionError: \nNot equal to tolerance rtol=1e-07, atol=0\nMax absolute difference: {count}.5"
)


@pytest.mark.parametrize("tool", [NBCLIENT, NBVAL], ids=["nbclient", "nbval"])
def test_a_cell_is_read_by_its_own_exception_and_told_from_other_cells(tool):
    known, again, other = (
        read_signature((tool + TRACEBACK).format(cell=cell, count=count))
        for cell, count in (("check(a)", 1), ("check(a)", 2), ("check(b)", 1))
    )
    assert (known.kind, known.max_abs) == ("tolerance", 1.5)
    assert fingerprint(known) == fingerprint(again) != fingerprint(other)
