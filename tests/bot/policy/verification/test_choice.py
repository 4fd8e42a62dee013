import pytest

from bot.policy.ledger import OpenFlake
from bot.policy.verification.choice import claimed_issues, concerned_flakes


@pytest.mark.parametrize(
    ("description", "numbers"),
    [
        ("Fixes #7", {7}),
        ("closes: #7, and RESOLVED GH-8.", {7, 8}),
        ("Fix Acme/shop#7", {7}),
        ("fixed https://github.example/acme/shop/issues/7", {7}),
        ("Fixes other/shop#7 and fixes https://github.example/other/shop/issues/8", set()),
        ("See #7. It prefixes #8, and fixes #9a", set()),
        ("Fixes #" + "7" * 5000, set()),
    ],
    ids=range(7),
)
def test_only_a_closing_word_for_this_repository_is_a_claim(description, numbers):
    assert claimed_issues(description, "acme/shop") == numbers


def test_touched_tests_come_first_and_each_function_before_its_further_cases():
    issues = {"claimed": 1, "a[1]": 2, "a[2]": 2, "b": 2, "other": 3}
    flakes = [
        OpenFlake(test=f"t.py::test_{name}", platform=platform, issue=issue)
        for name, issue in issues.items()
        for platform in ("cpu", "rocm")
    ]
    chosen = concerned_flakes(flakes, {1}, lambda flake: flake.issue == 2)
    assert [flake.test.removeprefix("t.py::test_") for flake in chosen] == ["a[1]", "b", "claimed", "a[2]"]
