"""Which stored names are one test, and how a person names one."""

import pytest

from collectors.errors import UserError
from tests.support.timeline import failed


def test_namesakes_in_one_file_are_two_tests(ci):
    ci.add({"passed": ("test_a.py::test_x",), "results": (failed("old/test_a.py::test_x"),)})
    assert [(v.test, v.failures) for v in ci.assessment().all_verdicts()] == [
        ("old/test_a.py::test_x", 1),
        ("test_a.py::test_x", 0),
    ]


def test_a_person_can_name_a_test_by_any_part_that_fits_no_other(ci):
    ci.add({"passed": ("t/m.py::T::test_add", "t/m.py::T::test_add_big[f32]", "t/m.py::U::test_add")})
    assessment = ci.assessment()
    assert assessment.find_one("T.test_add") == assessment.find_one("src/t/m.py::T::test_add") == "t/m.py::T::test_add"
    assert assessment.find_one("big") == "t/m.py::T::test_add_big[f32]"
    with pytest.raises(UserError, match="fits 2 tests"):
        assessment.find_one("test_add")
