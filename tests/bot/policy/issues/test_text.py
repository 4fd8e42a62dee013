import re
from dataclasses import replace

import pytest

from bot.policy import markdown
from collectors.records import Kind
from tests.support.bot_incidents import HELPER, PRICE, run
from tests.support.timeline import NOISE

INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff\xad]")


pytestmark = pytest.mark.usefixtures("only_issues")


def test_a_broken_test_is_called_broken(world):
    world.play("....FFFF")
    world.act()
    assert world.only("issue")["title"].startswith("Broken test")
    assert "Last good: 2026-03-03 01:04" in world.only("issue")["body"]
    assert (
        "First failure: 2026-03-03 01:05, at 0000000000 ([log](https://ci.example.org/5))"
        in world.only("issue")["body"]
    )


def test_another_runners_test_is_not_reproduced_with_pytest(world):
    world.play("RR", "org.shop.CartTest::testTotal", replace(NOISE, file="CartTest.java"))
    world.act()
    assert "--command TEST_PROGRAM" in world.only("issue")["body"]


@pytest.mark.slow
def test_titles_are_short_and_distinct_whatever_the_names(world, github):
    tests = [f"tests/{folder}/test_a.py::Test{'Long' * 30}::test_{'x' * 90}" for folder in "abc"]
    run(world, tests, 3, signature=replace(HELPER, kind=Kind.GRADIENT), platform="linux-" * 4)
    world.act()
    titles = [issue["title"] for issue in github.ours("issue")]
    assert len(set(titles)) == 3 and max(map(len, titles)) <= 120


@pytest.mark.slow
def test_what_is_meant_to_be_copied_is_exact(world, github):
    tests = [f"tests/test_a.py::test_x[{case}]" for case in ("@home", "a@b.org-#1", "http://x/<!--y", "a @b fixes #2")]
    run(world, tests, 3, signature=replace(PRICE, message="ask @someone, fixes #1"))
    world.act()
    body = world.only("issue")["body"]
    assert all(f"\n{test}\n" in body for test in tests)
    assert not INVISIBLE.search(body + world.only("issue")["title"]) and "@someone" not in body
    diff = "@@ -1 +1 @@\n-@pytest.mark.slow\n+/ skip"
    assert markdown.block(diff, "diff") == f"```diff\n{diff}\n```"
    assert markdown.code("a.py::t[\u200b]") == "`a.py::t[\ufffd]`"
