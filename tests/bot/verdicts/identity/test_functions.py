"""The function that a test is a case of."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.verdicts.identity.functions import function_of, split_case


@pytest.mark.parametrize(
    ("test", "function"),
    [
        ("a.py::T::test_x[a::b[0]]", "a.py::T::test_x"),
        ("a.py::T_param_3_{shape=[1, 2], f='{}'}::test_x", "a.py::T::test_x"),
        ("a.py::T::test_x[_param_3_{mode='a'}]", "a.py::T::test_x"),
        ("Small/Sized::Sum/1", "Sized::Sum"),
        ("Typed/0::Sum", "Typed::Sum"),
        ("org.shop.CartTest::total(int)[2]", "org.shop.CartTest::total"),
        ("suite::examples/box/in.box", "suite::examples/box/in.box"),
        ("suite::examples/box", "suite::examples/box"),
    ],
)
def test_the_function_of_a_case(test, function):
    assert function_of(test) == function


@given(st.text("ab_:[]{}()/ 0\n", max_size=20))
def test_any_parameters_belong_to_the_function(parameters):
    assert split_case(f"a.py::T::test_x[{parameters}]") == ("a.py::T::test_x", parameters)
