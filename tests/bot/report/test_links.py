"""Links to commits."""

import pytest

from bot.report.links import Links, find_repository_url
from bot.settings.load import Settings
from bot.support.git import git
from bot.verdicts.assessment import Assessment
from collectors.records import Job
from tests.support.sample_history import MONDAY, add


@pytest.fixture
def found(history, tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_API_URL")

    def found(**settings):
        return find_repository_url(Assessment(history.snapshot(), Settings()), history, Settings(**settings), tmp_path)

    return found


def test_the_settings_name_the_repository_and_the_api_its_server(found, monkeypatch):
    assert found() is None
    assert found(repository="acme/shop") == "https://github.com/acme/shop"
    monkeypatch.setenv("GITHUB_API_URL", "https://git.acme.test/api/v3")
    assert found(repository="acme/shop") == "https://git.acme.test/acme/shop"


def test_a_link_to_a_run_names_both_unless_it_is_a_forks(history, found):
    add(history, 0, url="https://git.acme.test/acme/shop/actions/runs/7/job/8")
    add(history, 1, url="https://other.test/some/one/actions/runs/9", fork=True)
    assert found() == "https://git.acme.test/acme/shop"


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("git@github.com:acme/shop.git", "https://github.com/acme/shop"),
        ("https://me:secret@github.com/acme/shop", "https://github.com/acme/shop"),
        ("git@gitlab.com:acme/shop.git", None),
    ],
)
def test_the_remote_counts_only_if_it_is_on_github(found, tmp_path, remote, url):
    git(tmp_path, "init", "--quiet")
    git(tmp_path, "remote", "add", "origin", remote)
    assert found() == url


def test_only_a_hash_is_linked():
    links = Links(repository_url="https://github.com/acme/shop")
    assert links.commit(Job("1", MONDAY, commit="abc1234")) == "https://github.com/acme/shop/commit/abc1234"
    assert links.commit(Job("1", MONDAY, commit="../../settings")) is None


def test_an_issues_number_is_linked_only_where_the_repository_is_known():
    assert Links(repository_url="https://github.com/acme/shop").issue("#12") == "https://github.com/acme/shop/issues/12"
    assert Links().issue("#12") is None
