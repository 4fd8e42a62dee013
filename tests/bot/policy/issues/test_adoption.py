import pytest

from tests.support.timeline import TEST

FLAKY = ".R.R.R.R"


pytestmark = pytest.mark.usefixtures("only_issues")


@pytest.mark.slow
@pytest.mark.parametrize(
    "title", ["[Flaky Test] `test_matmul`", "DISABLED test_matmul (__main__.test_ops)", f"[CI][Flaky] {TEST} fails"]
)
def test_an_existing_issue_is_adopted(world, github, title):
    github.open_issue("[Flaky Test] test_matmul_batched")
    github.open_issue("Make test_matmul faster")
    theirs = github.open_issue(title, "Their words")
    world.play(FLAKY)
    assert world.act() == ["adopt_issue"]
    world.play("R")
    assert world.act() == ["update_issue"]
    (comment,) = github.said(theirs["number"])
    assert "Failed 5 of 14" in comment
    world.play("." * 40)
    assert world.act() == ["close_issue"]
    assert (theirs["body"], theirs["state"], github.ours("issue")) == ("Their words", "closed", [])


def test_an_ambiguous_title_is_not_adopted(world, github):
    github.open_issue("[Flaky Test] test_matmul")
    world.add(passed=["tests/test_sparse.py::test_matmul"])
    world.play(FLAKY)
    assert world.act() == ["open_issue"]
