import kernels
import numpy as np
import pytest
from common import skipIfRocm


def uniform(*shape):
    return np.random.uniform(-1, 1, shape).astype(np.float32)


def test_matmul():
    a, b = uniform(8, 16), uniform(16, 8)
    exact = a.astype(np.float64) @ b.astype(np.float64)
    np.testing.assert_allclose(kernels.matmul(a, b), exact, rtol=1e-5)


def test_variance():
    x = uniform(4, 32)
    np.testing.assert_allclose(kernels.variance(x), x.astype(np.float64).var(axis=1), rtol=1e-5)


@pytest.mark.parametrize("size", [1, 8, 64])
def test_softmax(size):
    assert kernels.softmax(uniform(size)).sum() == pytest.approx(1, rel=1e-5)


@skipIfRocm
def test_top_k():
    x = uniform(16)
    assert kernels.top_k(x, 3)[0] == x.max()
