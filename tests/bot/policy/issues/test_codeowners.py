import pytest

from bot.policy.issues.codeowners import owners_of

CODEOWNERS = """\
# Everything\r
*  @all\r
*.js @js  # a comment
/build/logs/ @logs
docs/* @docs docs@example.org
apps/ @apps
**/gen @gen
/apps/github
my\\ folder/ @spaced
"""


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("a/b.py", "@all"),
        ("a/b.js", "@js"),
        ("build/logs/x/y", "@logs"),
        ("a/build/logs/x", "@all"),
        ("docs/a.md", "@docs docs@example.org"),
        ("docs/deep/a.md", "@all"),
        ("x/apps/a.py", "@apps"),
        ("a/b/gen/c.py", "@gen"),
        ("apps/github/a.py", ""),
        ("my folder/a.py", "@spaced"),
    ],
)
def test_owners(path, owners):
    assert owners_of(path, CODEOWNERS) == owners.split()
