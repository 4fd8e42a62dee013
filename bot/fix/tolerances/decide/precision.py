"""How much error the floating-point format of some values explains. Pure.

A rounding is the format's epsilon times the size of the value.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.inexact]
Sizes = NDArray[np.float64]

# The epsilon of each format.
DOUBLE = 2.0**-52
SINGLE = 2.0**-23
HALF = 2.0**-10

# The usual error of a short computation stays under this.
FEW_ROUNDINGS = 32
# A plain float32 sum of 100,000 terms is off by about 100. A step through float16 costs about 1,000 or more.
MAX_ROUNDINGS = 300
# In float64 this is 2e-13. Ill-conditioned problems reach it, and hardly any bug is so small.
MAX_DOUBLE_ROUNDINGS = 1000
# A few rounded constants and library functions can add up to this much, and always in the same direction.
STEADY_ROUNDINGS = 3.5

_DOUBLE_BITS = 53


@dataclass(frozen=True)
class Format:
    name: str
    bits: int  # of the significand
    min_bits: int  # that its values must use before they are taken to be of this format

    @property
    def eps(self) -> float:
        return 2.0 ** (1 - self.bits)


# Cancellation leaves the last few bits of a result empty. In the short formats it would leave too few to tell.
_NARROW_FORMATS = (Format("bfloat16", 8, 8), Format("float16", 11, 11), Format("float32", 24, 12))


def narrow_format(values: Numbers) -> Format | None:
    """The format that these values were cast up from, as `float(x)` does. None if nothing shows one."""
    parts = _nonzero_parts(values)
    if not parts.size:
        return None
    bits = _bits_used(parts)
    # Counts and fixed-point values fit a narrow format too, but the small ones among them use fewer bits.
    bits_of_small_values = bits[parts <= np.median(parts)].max()
    for narrow in _NARROW_FORMATS:
        are_counts = parts.max() < 2**narrow.bits and (parts == parts.round()).all()
        fits = narrow.min_bits <= bits_of_small_values and bits.max() <= narrow.bits
        if fits and not are_counts:
            return narrow
    return None


def grid_step(values: Numbers, share: float = 0.9) -> float:
    """The step of the binary grid that this share of the values lie on.

    The difference of two large numbers lies on their grid, so this shows the rounding that cancellation has magnified.
    """
    parts = _nonzero_parts(values)
    if not parts.size:
        return 0.0
    _, exponents = np.frexp(parts)
    lowest_bits = np.ldexp(1.0, exponents - _bits_used(parts))
    return float(np.quantile(lowest_bits, 1 - share, method="lower"))


def _nonzero_parts(values: Numbers) -> Sizes:
    """The sizes of the real and imaginary parts that are not 0."""
    parts: Sizes = np.abs(np.concatenate([values.real.ravel(), values.imag.ravel()]))
    return parts[parts > 0]


def _bits_used(parts: Sizes) -> NDArray[np.int64]:
    """How many bits each value has, from its highest set bit to its lowest."""
    fractions, _ = np.frexp(parts)
    significands = np.ldexp(fractions, _DOUBLE_BITS).astype(np.int64)
    lowest_bits = significands & -significands
    bits: NDArray[np.int64] = _DOUBLE_BITS - np.log2(lowest_bits).astype(np.int64)
    return bits
