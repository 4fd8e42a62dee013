from bot.fix.tolerances.cpp.calls import CppFile

SOURCE = rb"""
#define CHECK_CLOSE(a, b) \
    EXPECT_NEAR(a, b, 1e-3)
// EXPECT_NEAR(a, b, 1e-4);
const char* text = R"(EXPECT_NEAR(a, b, 1e-5))";
TEST(Fit, Slope) {
  if (fit->limit == 0) fit->limit = 1;
  const double limit = 1e-6;
  EXPECT_NEAR(slope({1'000, 2}, L'('), /* a, b */ f(",)"),
              limit);
}
"""


def test_only_code_counts_and_not_comments_strings_or_the_bodies_of_macros():
    file = CppFile(SOURCE)
    (call,) = file.assertions
    assert (call.line, call.column, call.last_line) == (9, 2, 10)
    assert [file.code(span) for span in call.arguments] == ["slope({1'000, 2}, L'(')", 'f(",)")', "limit"]
    assert file.value_of(call.tolerance) == 1e-6
