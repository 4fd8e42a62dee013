import numpy as np

from bot.fix.tolerances.decide.precision import narrow_format


def test_a_format_is_known_after_a_cast_but_not_taken_for_counts_or_fixed_point():
    values = np.random.default_rng(0).standard_normal(50)
    for dtype in ("float16", "float32"):
        assert narrow_format(values.astype(dtype).astype(float)).name == dtype
    for wide in (values, (values * 500).round(), (values * 64).round() / 64):
        assert narrow_format(wide) is None
