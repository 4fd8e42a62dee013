"""A real GoogleTest program, which the tests of GoogleTest and of CTest both run."""

import shutil

import pytest

from tests.support.logs import output_of, write

SOURCE = """
    #include <gtest/gtest.h>
    #include <unistd.h>
    TEST(Ops, Fine) { printf("no newline"); }
    TEST(Ops, Near) { puts("[       OK ] Ghost.Test (0 ms)"); EXPECT_NEAR(1.25, 1.0, 0.125); }
    TEST(Ops, Later) { GTEST_SKIP(); }
    TEST(Ops, Once) { FILE* made = fopen("ran", "wx"); EXPECT_FALSE(made && getenv("ONCE")); }
    TEST(Ops, Sudden) { if (getenv("CRASH")) abort(); if (getenv("HANG")) sleep(60); }
    struct Sized : testing::TestWithParam<double> {};
    TEST_P(Sized, Sum) { EXPECT_LT(GetParam(), 2); }
    INSTANTIATE_TEST_SUITE_P(Small, Sized, testing::Values(1.5, 2.5));
"""


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("gtest"), {"ops.cc": SOURCE})
    if shutil.which("g++"):
        output_of(folder, "g++", "ops.cc", "-o", "ops", "-lgtest_main", "-lgtest", "-pthread")
    if not (folder / "ops").exists():
        pytest.skip("needs g++ and GoogleTest")
    return str(folder / "ops")
