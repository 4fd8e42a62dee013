import pytest

from collectors.records import Flaw, Problem
from tests.support.standin import StandIn, route
from tests.support.timeline import failed

TITLE = "test_matmul: not equal to tolerance"


class Chat(StandIn):
    @route("POST", "/secret-path")
    def post(self, request):
        return "ok"


@pytest.mark.slow
def test_one_issue_gets_a_digest_each_week(world, github, monkeypatch):
    with Chat() as chat:
        monkeypatch.setenv("FLAKEWARDEN_DIGEST_WEBHOOK", f"{chat.origin}/secret-path")
        world.play(".R.F.R.R", seconds=600)
        assert "digest" not in world.act()
        world.merge("quarantine")
        world.wait(days=6)
        world.play(".")
        assert world.act()[-2:] == ["digest", "send_digest"]
        issue = world.only("digest")
        assert (
            f"**New**\n- `{TITLE}` on `rocm`: flaky, 1 red job" in issue["body"] and "since 2026-03-03" in issue["body"]
        )
        assert "**10 min" in issue["body"] and "No data" not in issue["body"]
        assert TITLE in chat.requests[0].json["text"]

        world.wait(days=1)
        world.play("." * 45)
        world.wait(days=6)
        world.act()
        (second,) = github.said(issue["number"])
        assert "No data has come for 6 days" in second and "**New**: none" in second
        assert f"**Fixed**\n- `{TITLE}`" in second

        github.close(issue["number"])
        world.wait(days=7)
        assert world.act() == ["send_digest"]
        assert len(chat.requests) == 3


def test_it_can_be_asked_for_and_a_webhooks_address_stays_secret(world, github, monkeypatch):
    with Chat() as chat:
        monkeypatch.setenv("FLAKEWARDEN_DIGEST_WEBHOOK", f"{chat.origin}/secret-path")
        chat.fail("", "lose")
        (problem,) = world.once(digest=True).problems
        assert "webhook" in problem and "secret-path" not in problem
        assert world.act(digest=True) == []
        assert len(chat.requests) == 1
    assert "history is empty" in world.only("digest")["body"]


def test_it_tells_of_an_outage_that_goes_on(world):
    world.add(*(failed(f"tests/test_ops.py::test_{number}") for number in range(30)))
    world.act(digest=True)
    assert "**30 tests failed at once**" in world.only("digest")["body"]


def test_its_week_says_what_is_undecided_or_unknown(world):
    world.play("RF", seconds=600)
    world.add(passed=(), more={"problems": (Problem(Flaw.UNREADABLE, "it cannot be read"),)})
    world.wait(days=7)
    world.act(digest=True)
    body = world.only("digest")["body"]
    assert "**unknown**, in 1 of 2 jobs (1 of them of unknown length)." in body
    assert "In 1 more job, the failures could not yet be told apart. The result of 1 more job is unknown." in body
