import logging
from datetime import timedelta

import pytest

from bot.github import client as client_module
from bot.github.client import GitHubClient
from bot.github.reader import GitHubForge
from bot.github.writer import write_to_github
from bot.policy.actions import EditIssue, ForgeNoAnswer, ForgeRateLimited, ForgeRefused, NewComment
from bot.policy.ledger import Ledger
from tests.support.github import GitHub
from tests.support.standin import Reply


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "origin.git") as github:
        yield github


@pytest.fixture
def forge(github, monkeypatch):
    monkeypatch.setattr(client_module, "PAUSES", (0, 0))
    with GitHubClient(github.url, github.repository, lambda: github.environment["GITHUB_TOKEN"]) as client:
        forge = GitHubForge(client, Ledger(), github.login)
        github.requests.clear()
        yield forge


def test_a_list_costs_one_request_for_each_page(github, forge):
    for number in range(101):
        github.open_issue(f"Issue {number}")
    github.open_pull("topic")
    assert len(forge.open_issues()) == 101
    assert len(github.requests) == 2


def test_the_next_page_is_asked_of_the_same_server_with_the_same_filter(github, forge):
    issue = github.open_issue("An issue", locked=False)
    link = f'<{github.blobs.origin}/repositories/1/issues?after=abc>; rel="next"'
    github.fail("/issues$", Reply([issue], headers={"Link": link}), times=1)
    forge.open_issues()
    assert github.requests[1].query == {"state": "open", "per_page": "100", "after": "abc"}
    assert github.blobs.requests == []


@pytest.mark.parametrize("how", [Reply(""), "login"])
def test_a_reply_that_is_no_list_never_passes_for_an_empty_one(github, forge, how):
    github.fail("/issues$", how)
    with pytest.raises(ForgeNoAnswer):
        forge.open_issues()
    assert len(github.requests) == 3


def test_a_missing_list_of_comments_never_passes_for_an_empty_one(github, forge):
    github.fail("/issues/comments$", 404)
    with pytest.raises(ForgeRefused):
        forge.read_recent_comments(github.clock())


def test_with_issues_off_and_no_list_of_comments_each_pull_request_is_read(github, forge):
    number = github.open_pull("topic")["number"]
    since = github.clock() - timedelta(minutes=1)
    github.comment(number, "/flakewarden ignore")
    github.fail("/issues/comments$", 410)
    forge.has_issues = False
    forge.read_pulls(Ledger())
    forge.read_recent_comments(since)
    assert [(comment.thread, comment.body) for comment in forge.recent] == [(number, "/flakewarden ignore")]


def test_a_write_reads_nothing_first_and_sends_only_what_changes(github, forge):
    github.open_issue("An issue")
    assert write_to_github(forge, EditIssue(1, state="closed")).closed
    assert [(request.method, request.json) for request in github.requests] == [("PATCH", {"state": "closed"})]


def test_a_rate_limit_of_a_minute_ends_the_cycle(github, forge):
    github.open_issue("An issue")
    github.fail("/comments$", Reply({"message": "You have exceeded a secondary rate limit."}, 403))
    with pytest.raises(ForgeRateLimited):
        write_to_github(forge, NewComment(1, "Hello"))
    assert len(github.requests) == 1


def test_the_token_is_not_in_pygithubs_debug_log(github, forge, caplog):
    with caplog.at_level(logging.DEBUG, logger="github.Requester"):
        forge.open_issues()
    assert "Authorization" in caplog.text
    assert github.environment["GITHUB_TOKEN"] not in caplog.text
