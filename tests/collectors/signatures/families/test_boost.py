import math

import pytest

from collectors.signatures import fingerprint, read_signature


def said(message):
    return read_signature(f'orbit.cpp(14): error: in "moon/drift": {message}')


@pytest.mark.parametrize(
    ("message", "kind", "numbers"),
    [
        ("difference{0.002} between a{5.01} and b{5} exceeds 0.1%", "tolerance", {"max_rel": 0.002, "rtol": 0.001}),
        ("difference{0.2%} between a{5.01} and b{5} exceeds 0.1%", "tolerance", {"max_rel": 0.002, "rtol": 0.001}),
        ("difference{0.002} between a{5.01} and b{5} exceeds 0.001", "tolerance", {"max_rel": 0.002, "rtol": 0.001}),
        ("difference{1.79769e+308} between a{1e-16} and 0.0{0} exceeds 1%", "tolerance", {"max_rel": math.inf}),
        ("difference{nan} between a{-nan(ind)} and b{5} exceeds 0.1%", "nan", {"max_rel": None}),
        ("absolute value of a{-0.25} exceeds 0.125", "tolerance", {"max_abs": 0.25, "atol": 0.125}),
        (
            "check a == b has failed [5.01 != 5]. Relative difference exceeds tolerance [0.002 > 0.001]",
            "tolerance",
            {"max_rel": 0.002, "rtol": 0.001, "actual": (5.01,)},
        ),
        (
            "check a == 0. has failed [0.25 != 0]: absolute value exceeds tolerance [|0.25| > 0.125]",
            "tolerance",
            {"max_abs": 0.25, "atol": 0.125},
        ),
        (
            "check a == b has failed\n"
            "  - mismatch at position 1: [3 == 2] is false: relative difference exceeds tolerance [0.5 > 0.1]",
            "tolerance",
            {"max_rel": 0.5, "mismatched": 1},
        ),
        ("check a == b has failed\nCollections size mismatch: 3 != 1", "shape", {}),
        ("critical check n == 4 failed [3 != 4]", "exact", {"actual": (3,), "desired": (4,)}),
        ("check score > 0.75 has failed [0.5 <= 0.75]", "bound", {"value": 0.5, "limit": 0.75}),
        ("check score > 0.75 has failed [nan <= 0.75]", "nan", {}),
    ],
)
def test_numbers(message, kind, numbers):
    signature = said(message)
    assert (signature.kind, signature.file, signature.line) == (kind, "orbit.cpp", 14)
    assert {name: getattr(signature, name) for name in numbers} == numbers


def test_the_xml_gives_the_same_fingerprint():
    message = "absolute value of a{0.25} exceeds 0.125"
    in_xml = read_signature(f"failure\nASSERTION FAILURE:\n- file   : orbit.cpp\n- line   : 14\n- message: {message}")
    assert fingerprint(in_xml) == fingerprint(said(message)) != fingerprint(said(message.replace("a{", "b{")))
