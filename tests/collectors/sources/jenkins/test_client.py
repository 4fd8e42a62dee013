import pytest

from bot.collect.run import collect
from bot.settings.load import Settings
from tests.support.jenkins import Jenkins
from tests.support.logs import pytest_log

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


class TestAccess:
    def test_anonymous(self, serving, collector, monkeypatch):
        jenkins = serving(Jenkins(anonymous=True))
        monkeypatch.delenv("JENKINS_USER")
        monkeypatch.delenv("JENKINS_TOKEN")
        jenkins.add_build("shop", GREEN)
        assert collector(jenkins.link("shop")).jobs == 1

    def test_credentials_go_only_to_their_own_server(self, jenkins, collector):
        with Jenkins() as other:
            other.add_build("shop", GREEN)
            assert f"Set JENKINS_URL={other.url}" in collector(other.link("shop"), errors=True).errors[0]
        assert [request.headers["Authorization"] for request in other.requests] == [None]

    def test_the_settings_alone_cannot_choose_where_they_go(self, jenkins, collector, monkeypatch):
        monkeypatch.delenv("JENKINS_URL")
        summary = collect(Settings(collect={"jenkins": [jenkins.link("shop")]}), collector.history)
        assert "Set JENKINS_URL" in summary.errors[0]
        assert [request.headers["Authorization"] for request in jenkins.requests] == [None]

    def test_with_two_servers_and_no_jenkins_url_neither_gets_them(self, jenkins, collector, monkeypatch):
        monkeypatch.delenv("JENKINS_URL")
        with Jenkins() as other:
            collector(jenkins.link("shop"), other.link("shop"), errors=True)
        assert [request.headers["Authorization"] for request in jenkins.requests + other.requests] == [None, None]

    @pytest.mark.parametrize(
        ("how", "words"), [(401, "JENKINS_TOKEN"), (404, "Check the job's URL"), ("login", "log in")]
    )
    def test_a_refusal_says_what_to_do(self, jenkins, collector, how, words):
        jenkins.fail("", how)
        assert words in collector(jenkins.link("shop"), errors=True).errors[0]

    def test_a_password_in_the_url_is_refused_and_not_repeated(self, jenkins, collector):
        summary = collector(jenkins.link("shop").replace("//", "//me:hunter2@"), errors=True)
        assert "take the password out" in summary.errors[0]
        assert "hunter2" not in repr(summary)
