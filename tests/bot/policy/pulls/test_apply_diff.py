import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.policy.pulls.apply_diff import apply_diff
from bot.sourcecode.text import unified_diff

texts = st.lists(st.sampled_from(["a\n", "b\r\n", "\n", "-- a/x\n", "@@ -1 +1 @@\n", "é", " c\n"]), max_size=12).map(
    "".join
)


@pytest.mark.slow
@given(texts, texts)
def test_a_diff_gives_back_the_new_text(old, new):
    expected = {"f.py": new.encode()} if old != new else None
    assert apply_diff(unified_diff("f.py", old, new), {"f.py": old.encode()}.get) == expected


def test_a_diff_that_fits_in_two_places_is_not_guessed_at():
    assert apply_diff(unified_diff("f.py", "x\n", "y\n"), {"f.py": b"a\nx\nx\n"}.get) is None
