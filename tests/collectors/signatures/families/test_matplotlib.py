import pytest

from tests.support.signatures import check_message

FAILURE = "matplotlib.testing.exceptions.ImageComparisonFailure: "
REPORT = "Error: Image files did not match.\n  RMS Value: 7.25\n  Expected:  \n    {}\n  Tolerance: \n    2"
MESSAGES = {
    "the decorator": (
        f"{FAILURE}images not close (RMS 1.500):\n\tresult_images/test_maps/coast2.png\n",
        {"kind": "tolerance", "distance": 1.5, "within": "test_maps/coast2"},
    ),
    "pytest-mpl": (
        REPORT.format("/tmp/tmpab12cd34/test_maps.test_coast/baseline.png"),
        {"kind": "tolerance", "distance": 7.25, "allowed": 2, "within": "test_maps.test_coast"},
    ),
    "a temporary name": (REPORT.format("/tmp/tmpab12cd34.png"), {"within": "#"}),
    "what compare_images returned": (f"assert {REPORT.format('coast.png')!r} is None", {"distance": 7.25}),
    "sizes": (
        f"{FAILURE}Image sizes do not match expected size: (40, 60, 3) actual size (40, 61, 3)",
        {"kind": "shape", "shape": "(40, 61, 3)", "only_a_wrapper": True},
    ),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
