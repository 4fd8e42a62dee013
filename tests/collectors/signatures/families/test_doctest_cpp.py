import pytest

from collectors.signatures import fingerprint, read_signature


def check(macro, written, shown, heading="grid.cpp:9: ERROR: "):
    return f"{heading}{macro}( {written} ) is NOT correct!\n  values: {macro}( {shown} )\n  logged: step 2\n"


@pytest.mark.parametrize(
    ("macro", "written", "shown", "kind", "numbers"),
    [
        ("CHECK", "v == Approx(6)", "6.5 == Approx( 6 )", "tolerance", {"actual": (6.5,), "desired": (6,)}),
        ("REQUIRE_EQ", "Approx(6), v", "Approx( 6 ), 6.5", "tolerance", {"actual": (6.5,), "desired": (6,)}),
        ("CHECK", "v == Approx(6)", "nan == Approx( 6 )", "nan", {}),
        ("CHECK", "n == 4", "3 == 4", "exact", {}),
        ("CHECK", "score > 0.75", "0.5 >  0.75", "bound", {"value": 0.5, "limit": 0.75}),
        ("CHECK_LT", "error, 0.125", "0.25, 0.125", "tolerance", {"max_abs": 0.25, "atol": 0.125}),
        ("CHECK_FALSE", "n == 4", "4 == 4", "other", {}),
    ],
)
def test_numbers(macro, written, shown, kind, numbers):
    signature = read_signature(check(macro, written, shown))
    assert (signature.kind, signature.file, signature.line) == (kind, "grid.cpp", 9)
    assert {name: getattr(signature, name) for name in numbers} == numbers


def test_msvc_and_the_xml_give_the_same_fingerprint():
    headings = ("grid.cpp:9: ERROR: ", "C:\\src\\grid.cpp(9): FATAL ERROR: ", "3 == 4\ngrid.cpp:9:\n")
    assert len({fingerprint(read_signature(check("CHECK", "n == 4", "3 == 4", start))) for start in headings}) == 1
