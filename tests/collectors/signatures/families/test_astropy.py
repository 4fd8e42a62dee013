import pytest

from tests.support.signatures import check_message

HEAD = "AssertionError: \n fitsdiff: 6.1.0\n Relative tolerance: 1e-05, Absolute tolerance: 0.0\n\nPrimary HDU:\n\n"
PIXEL = " Data differs at [1, 2]:\n  a> {}\n   ?   ^\n  b> 8.0\n {} different pixels found (5% different).\n"
MAXIMA = "     Maximum relative difference: 0.25\n     Maximum absolute difference: 2.0\n"
KEYWORD = "     Keyword {}   has different values:\n        a> {}\n        b> {}\n"
MESSAGES = {
    "an image": (
        HEAD + PIXEL.format(8.5, 1),
        {"kind": "tolerance", "rtol": 1e-5, "max_abs": 0.5, "max_rel": 0.0625, "mismatched": 1, "may_hide_a_nan": None},
    ),
    "more than it lists": (HEAD + PIXEL.format(8.5, 30), {"max_abs": None, "mismatched": 30, "may_hide_a_nan": True}),
    "maxima": (HEAD + PIXEL.format(8.5, 30) + MAXIMA, {"max_abs": 2, "max_rel": 0.25, "may_hide_a_nan": True}),
    "a NaN": (HEAD + PIXEL.format("nan", 1) + MAXIMA, {"kind": "nan"}),
    "no tolerance": (HEAD.replace("1e-05", "0.0") + PIXEL.format(9, 1), {"kind": "exact"}),
    "a table": (
        f"{HEAD} Column mag data differs in row 3:\n  a> 4.5\n  b> 4.0\n 1 different table data element(s) found",
        {"max_abs": 0.5, "columns": "mag"},
    ),
    "a header": (HEAD + KEYWORD.format("ZERO", 2.5, 2.0), {"max_abs": 0.5, "columns": "ZERO", "other_failures": None}),
    "a header's text": (HEAD + KEYWORD.format("SITE", "north", "south"), {"kind": "other"}),
    "text beside pixels": (
        HEAD + KEYWORD.format("SITE", "north", "south") + PIXEL.format(8.5, 1),
        {"other_failures": 1},
    ),
    "dimensions": (
        f"{HEAD} Data dimensions differ:\n  a: 3 x 5\n  b: 5 x 5\n No further data comparison performed.",
        {"kind": "shape", "shape": "(3 x 5)"},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
