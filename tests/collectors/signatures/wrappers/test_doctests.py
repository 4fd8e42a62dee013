import doctest
import io
import unittest

import pytest

from collectors.reading import read_report
from collectors.signatures import fingerprint, read_signature
from collectors.signatures.former_fingerprints import had_fingerprint
from tests.support.signatures import check_message


def report(example, verdict, earlier="x = 1"):
    return f"011     >>> {earlier}\n012     >>> {example}\n{verdict}\n\n/ci/shapes.py:12: DocTestFailure"


def printed(expected, got):
    return f"Expected:\n    {expected}\nGot:\n    {got}"


VERDICTS = {
    "numbers": (printed("array([1.5, 2. ])", "array([1.75, 2.  ])"), {"kind": "exact", "max_abs": 0.25, "line": 12}),
    "a NaN": (printed("1.5", "nan"), {"kind": "nan"}),
    "words": (printed("1 cat", "2 dogs"), {"kind": "other", "message": "Expected 1 cat, got 2 dogs"}),
    "nothing": ("Expected:\n    4\nGot nothing", {"kind": "other", "message": "Expected 4, got nothing"}),
    "a diff": (
        "Differences (unified diff with -expected +actual):\n    @@ -1,3 +1,3 @@\n     a\n    -b 1.5\n    +b 2.0",
        {"kind": "exact", "max_abs": 0.5},
    ),
}


@pytest.mark.parametrize(("verdict", "wanted"), VERDICTS.values(), ids=VERDICTS)
def test_what_an_example_printed(verdict, wanted):
    check_message(report("area(x)", verdict), wanted)


def test_an_example_keeps_its_fingerprint_and_shares_it_with_no_other():
    known = report("area(x)", printed(1.5, 1.75))
    others = (report("volume(x)", printed(1.5, 1.75)), report("area(x)", printed(1.5, 1.75), "x = 2"))
    assert fingerprint(read_signature(known)) == fingerprint(read_signature(known.replace("1.75", "9.0")))
    assert len({fingerprint(read_signature(text)) for text in (known, *others)}) == 3


def failure_under_unittest(docstring):
    case = doctest.DocTestCase(doctest.DocTestParser().get_doctest(docstring, {}, "shapes.area", "shapes.py", 0))
    output = io.StringIO()
    unittest.TextTestRunner(output).run(case)
    (result,) = read_report(io.BytesIO(output.getvalue().encode()), "ci.log").results
    return result.failures[0].signature


def test_the_standard_modules_report():
    signature = failure_under_unittest(">>> 3 / 2\n1.25\n")
    assert (signature.kind, signature.max_abs, signature.function) == ("exact", 0.25, "area")
    assert failure_under_unittest(">>> 3 / 2\n1.25\n>>> 1\n2\n").details["other_failures"] == 1


def test_an_example_that_raises_is_read_by_its_exception_and_knows_its_former_fingerprint():
    signature = failure_under_unittest(">>> {}['side']\n1\n")
    assert (signature.exception, signature.details["source"]) == ("KeyError", ">>> {}['side']")
    assert had_fingerprint(signature, "7689a8e2a7b719ea")
