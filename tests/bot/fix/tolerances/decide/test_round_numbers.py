from hypothesis import given
from hypothesis import strategies as st

from bot.fix.tolerances.decide.round_numbers import decimals_for, round_up, round_up_to_two_digits, spell


@given(st.floats(1e-200, 1e200))
def test_rounding_never_lowers_and_spelling_reads_back(value):
    for rounded, most in ((round_up(value), 2.5), (round_up_to_two_digits(value), 1.1)):
        assert value * (1 - 1e-11) <= rounded <= value * most * (1 + 1e-11)
        assert float(spell(rounded)) == rounded
    assert value * (1 - 1e-8) <= 1.5 * 10.0 ** -decimals_for(value, 1.5) < 10 * value


def test_a_round_number_stays():
    assert [round_up(2 * 1e-7), round_up(2.01e-7), round_up(0.6)] == [2e-7, 5e-7, 1]
    assert [spell(2e-6), spell(0.005), spell(17.0), spell(0)] == ["2e-6", "0.005", "17", "0"]
