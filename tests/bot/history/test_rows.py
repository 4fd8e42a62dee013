import math

from bot.history.rows import signature_from_text, signature_to_text
from collectors.records import Kind, Signature


def test_an_infinite_value_or_limit_comes_back_as_a_number():
    signature = Signature(Kind.BOUND, message="inf", value=-math.inf, limit=math.inf)
    assert signature_from_text(signature_to_text(signature)) == signature
