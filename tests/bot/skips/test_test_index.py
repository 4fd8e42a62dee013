"""Matching the entries of lists against the source."""

from tests.support.skips import Project


def test_entries_that_match_no_test_are_named(tmp_path):
    files = {
        "test/nn/test_conv.py": "class TestConv:\n    def test_pad(self): ...\n",
        "test/run.py": 'ROCM_BLOCKLIST = ["nn/test_co", "test_gone", "nn/" "nn/test_conv"]',
        "ci/known.cfg": "test/nn/test_conv.py::TestConv::test_pad[1]\ntest/nn/test_conv.py::TestConv::test_gone\n",
    }
    listing = Project(tmp_path, files, skips={"platforms": {"rocm": {"lists": ["ci/*.cfg"]}}}).listing()
    assert len(listing.skips) == 5
    unmatched = [entry.entry for entry in listing.unmatched]
    assert unmatched == ["test/nn/test_conv.py::TestConv::test_gone", "test_gone", "nn/nn/test_conv"]
