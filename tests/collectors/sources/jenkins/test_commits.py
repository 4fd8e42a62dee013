import pytest

from tests.support.jenkins import checkout
from tests.support.logs import pytest_log, sha

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


@pytest.mark.parametrize(
    ("job", "others", "repository", "commit"),
    [
        ("shop", "git@git.invalid:acme/tools.git", None, sha("own")),
        ("nightly", "https://git.invalid/acme/jenkins-shared-library", None, sha("own")),
        ("nightly", "https://git.invalid/other/shop.git", "acme/shop", sha("own")),
        ("nightly", "https://git.invalid/acme/tools.git", None, None),
    ],
)
def test_the_right_commit_among_several_checkouts(jenkins, collector, job, others, repository, commit):
    own = checkout("git@git.invalid:acme/shop.git", sha("own"))
    jenkins.add_build(job, GREEN, actions=[checkout(others, sha("other")), {}, own, checkout(others, sha("other"))])
    summary = collector(jenkins.link(job), repository=repository)
    assert collector.jobs[0].commit == commit
    assert bool(summary.warnings) == (commit is None)
