import pytest

from bot.fix.layout.config_files import ConfigFiles
from bot.fix.tolerances.cpp.column_limit import column_limit
from bot.fix.tolerances.cpp.edits import apply_cpp_changes
from bot.fix.tolerances.model import ToleranceChange
from bot.fix.tolerances.patch.comment import RaisedBefore


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({}, None),
        ({".clang-format": b"BasedOnStyle: Google\n"}, 80),
        ({".clang-format": b"ColumnLimit: 0\n"}, None),
        ({".clang-format": b"ColumnLimit: 90\n---\nLanguage: Java\nColumnLimit: 70\n"}, 90),
        ({".clang-format": b"ColumnLimit: 90\n", "a/_clang-format": b"BasedOnStyle: InheritParentConfig\n"}, 90),
        ({".clang-format": b"ColumnLimit: 90\n", "a/.clang-format": b"BasedOnStyle: Microsoft\n"}, 120),
    ],
)
def test_the_limit_is_that_of_the_nearest_file(files, limit):
    assert column_limit(ConfigFiles(files.__getitem__, "a/t.cc")) == limit


def loosened(text, line):
    files = {"t.cc": text.encode(), ".clang-format": b"ColumnLimit: 60\n"}
    change = ToleranceChange(file="t.cc", line=line, column=2, atol=2e-6, largest=9e-7, runs=1000)
    return apply_cpp_changes(files.__getitem__, [change])["t.cc"].decode()


def test_the_comment_goes_above_and_the_call_is_broken():
    after = loosened("TEST(A, B) {\r\n  EXPECT_NEAR(slope(points), expected_slope, kLimit);\r\n}\r\n", 2)
    assert after.split("\r\n")[1:-2] == [
        "  // flakewarden: max error 9e-7 in 1000 runs",
        "  EXPECT_NEAR(slope(points), expected_slope,",
        "              std::max<double>(kLimit, 2e-6));",
    ]
    with pytest.raises(RaisedBefore):
        loosened(after, 3)


def test_a_new_constants_comment_is_wrapped_above_it():
    after = loosened("RelativeTolerance<float> tol(0.1f);\nTEST_CASE(A, B) {\n  validate(a, b, tol);\n}\n", 3)
    assert after.splitlines()[1:4] == [
        "// For values too small for tol. flakewarden: max error 9e-7",
        "// in 1000 runs",
        "constexpr float abs_tol(2e-6f);",
    ]
    with pytest.raises(RaisedBefore):
        loosened(after, 6)
