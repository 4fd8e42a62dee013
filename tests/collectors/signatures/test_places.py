import pytest

from collectors.signatures import read_signature


def frames(*places):
    lines = (f'  File "{file}", line 1, in {function}\n    step()\n' for file, function in places)
    return f"Traceback (most recent call last):\n{''.join(lines)}AssertionError: no"


@pytest.mark.parametrize(
    "library",
    [
        ("/venv/lib/python3.11/site-packages/anything/core.py", "check"),
        ("C:\\Python311\\Lib\\unittest\\case.py", "fail"),
        ("/checkout/python/tvm/testing/utils.py", "check"),
        ("/checkout/tensorflow/python/framework/test_util.py", "decorated"),
        ("/checkout/tests/helpers.py", "assert_close"),
        ("/checkout/scipy/_lib/_array_api.py", "xp_assert_close"),
        ("<frozen importlib._bootstrap>", "_load"),
    ],
)
@pytest.mark.parametrize("own", ["tests/test_a.py", "/venv/lib/python3.11/site-packages/own/tests/test_a.py"])
def test_the_place_is_the_projects_own(own, library):
    assert read_signature(frames((own, "test_a"), library)).file == own
