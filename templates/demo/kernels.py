"""A few float32 kernels, as a small numerical library has them."""

import numpy as np


def matmul(a, b):
    out = np.zeros((a.shape[0], b.shape[1]), np.float32)
    for k in range(a.shape[1]):
        out += np.outer(a[:, k], b[k])
    return out


def variance(x):
    centred = x - x.mean(axis=1, keepdims=True)
    return (centred * centred).sum(axis=1) / x.shape[1]


def softmax(x):
    powers = np.exp(x - x.max())
    return powers / powers.sum()


def top_k(x, k):
    return np.sort(x)[::-1][:k]
