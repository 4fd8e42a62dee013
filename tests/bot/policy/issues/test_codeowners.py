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


@pytest.mark.parametrize(
    ("rules", "path", "owners"),
    [
        ("*.py @a  # or ask @b", "x.py", "@a"),
        ("[id]/ @a", "[id]/x.py", "@a"),
        ("[id]/ @a", "i/x.py", ""),
        ("* @a\n[ @b", "x.py", "@a"),
        ("docs/* @a", "docs/my file.md", "@a"),
        ("file.md @a", "my file.md", ""),
        ("**/tests/**/test_*_*.py @a", "x/tests/y/test_a_b.py", "@a"),
    ],
)
def test_rules_are_read_as_github_does(rules, path, owners):
    assert owners_of(path, rules) == owners.split()


@pytest.mark.timeout(20)
@pytest.mark.parametrize("pattern", ["*a" * 30 + "b", "*" * 60 + "b", "**/" * 30 + "b"])
def test_a_rule_with_too_many_wildcards_is_ignored(pattern):
    assert owners_of("a" * 60 + "/a" * 60, f"* @all\n{pattern} @slow") == ["@all"]


def test_a_very_long_path_has_no_owner():
    assert owners_of("a" * 201, "* @all") == []
