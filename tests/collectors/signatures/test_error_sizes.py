import pytest

from collectors.signatures import error_size, read_signature
from tests.support.signatures import ACL, TVM


def test_the_size_is_acls_largest_error_or_a_gradients_distance():
    assert error_size(read_signature(ACL)) == pytest.approx(3e-5)
    assert error_size(read_signature(TVM.format("1", "2", ""))) == 308.5
