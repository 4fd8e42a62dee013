from collectors.signatures import read_signature
from tests.support.signatures import python

INSIDE = """\
  File "/ci/op_test.py", line 90, in check_grad
    self._assert_is_close(numeric, analytic)
  File "/ci/op_test.py", line 70, in _assert_is_close
    self.assertLessEqual(worst, limit, words())
AssertionError: Gradient Check On CPUPlace variable W max gradient diff 0.007000 over limit 0.005000"""


def test_a_gradient_check_fails_in_the_operators_own_test():
    signature = read_signature(python(INSIDE))
    assert (signature.kind, signature.function, signature.line) == ("gradient", "test_matmul", 41)
