"""Where a breakage began."""

import pytest


@pytest.mark.parametrize(
    ("letters", "commit"), [("..FFF", "commit3"), ("..gFFF", None), (".g.FFF", "commit4"), ("FFF", None)]
)
def test_no_first_bad_commit_is_named_across_a_gap(ci, letters, commit):
    assert ci.play(letters).verdict().first_bad_commit == commit


def test_a_breakage_with_no_new_commit_blames_none(ci):
    verdict = ci.play("..FFF", commit="nightly").verdict()
    assert (verdict.state, verdict.first_bad_commit) == ("broken", None)
