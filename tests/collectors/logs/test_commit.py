import pytest

from collectors.reading import read_text
from tests.support.sample_logs import PYTEST

A, B = "a" * 40, "b" * 40
ACTIONS = "[command]/usr/bin/git log -1 --format='%H'\n'{}'\n"
MERGE = f"HEAD is now at aaaaaaa Merge {'c' * 40} into {'d' * 40}\n"


@pytest.mark.parametrize(
    ("checkout", "commit"),
    [
        ("HEAD is now at bbbbbbb The last job's\n" + ACTIONS.format(A), A),
        (MERGE + ACTIONS.format(A) + ACTIONS.format(B), A),
        (MERGE, "aaaaaaa"),
        (ACTIONS.format(A) + ACTIONS.format(B), None),
        (f"Loading library tools@main\nChecking out Revision {B} (main)\nChecking out Revision {A} (PR-1)\n", A),
    ],
)
def test_the_commit_comes_from_the_checkout(checkout, commit):
    assert read_text(checkout + "\n".join(PYTEST) + f"\nChecking out Revision {'e' * 40}\n").commit == commit
