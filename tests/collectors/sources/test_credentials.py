import os

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from collectors.sources.credentials import github_access
from tests.support.logs import pytest_log
from tests.support.standin import Reply

GREEN = pytest_log()


class TestCredentials:
    def test_none_follow_a_redirect_even_to_the_same_host(self, github, collector):
        github.add_run({"a": GREEN, "b": GREEN})
        github.fail("/logs", Reply(status=302, headers={"Location": "/moved"}), times=1)
        collector()
        assert [request.headers["Authorization"] for request in github.asked("/moved") + github.blobs.requests] == [
            None
        ] * 2

    def test_netrc_does_not_replace_the_token(self, github, collector, tmp_path, monkeypatch):
        (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password other\n")
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        github.add_run({"test": GREEN})
        assert collector().jobs == 1

    def test_a_token_pasted_with_a_line_end_works_and_a_mangled_one_is_not_shown(self, github, collector):
        os.environ["GITHUB_TOKEN"] += "\r\n"
        collector()
        os.environ["GITHUB_TOKEN"] = "secret\nvalue"
        (error,) = collector(errors=True).errors
        assert "GITHUB_TOKEN holds" in error
        assert "secret" not in error

    @pytest.fixture
    def key(self, github, monkeypatch):
        key = rsa.generate_private_key(65537, 2048)
        github.app_key = key.public_key()
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL)
        monkeypatch.setenv("GITHUB_APP_ID", "7")
        return key.private_bytes(*form, serialization.NoEncryption()).decode()

    @pytest.mark.slow
    @pytest.mark.parametrize("form", ["text", "one line", "file"])
    def test_an_app_mints_one_token(self, github, collector, key, form, tmp_path, monkeypatch):
        (tmp_path / "app.pem").write_bytes(key.replace("\n", "\r\n").encode("utf-8-sig"))
        given = {"text": key, "one line": key.replace("\n", "\\n"), "file": "app.pem"}[form]
        monkeypatch.setenv("GITHUB_APP_PRIVATE_KEY", given)
        github.add_run({"test": GREEN})
        assert collector().jobs == 1
        assert github.asked("/logs")[0].headers["Authorization"] == "Bearer installation-token-0"
        assert [request.json for request in github.asked("access_tokens")] == [{"permissions": github.permissions}]

    @pytest.mark.slow
    def test_an_app_renews_a_token_that_is_about_to_expire(self, github, key, monkeypatch):
        monkeypatch.setenv("GITHUB_APP_PRIVATE_KEY", key)
        monkeypatch.setenv("GITHUB_APP_INSTALLATION_ID", "70")
        github.app_token_seconds = 30
        access = github_access("acme/shop")
        assert [access.token(), access.token()] == github.app_tokens
        assert access.app_slug() == "flakewarden"

    @pytest.mark.parametrize(("given", "words"), [("", "set both"), ("no/file", "neither"), ("PRIVATE KEY", "no RSA")])
    def test_a_bad_key_is_named(self, github, collector, monkeypatch, given, words):
        monkeypatch.setenv("GITHUB_APP_ID", "7")
        monkeypatch.setenv("GITHUB_APP_PRIVATE_KEY", given)
        assert words in collector(errors=True).errors[0]
