"""Failures that release 0.1 read less closely, each with the fingerprint that it printed for them."""

from tests.support.signatures import python

DATA_ARRAYS = python(
    "AssertionError: Left and right DataArray objects are not close\n"
    "Differing values:\nL\n    array([1.00001, 2.])\nR\n    array([1., 2.])"
)
OF_DATA_ARRAYS = "13d0ee4b206e6aac"
IMAGE = (
    "E   matplotlib.testing.exceptions.ImageComparisonFailure: images not close (RMS 0.500):\nE   \tout/maps/coast.png"
)
OF_ANY_IMAGE = "5fbacaf29398aebc"
