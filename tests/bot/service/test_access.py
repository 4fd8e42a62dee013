import pytest

from bot.service.access import Access
from collectors.errors import UserError
from tests.support.service import HOOK, delivery


def test_a_password_guards_everything_but_the_probe_and_the_webhook(start):
    client = start(Access("päss", public=True))
    for path in ("/", "/tests.js", "/tests.csv", "/api/v1/tests", "/nothing", "/healthz/../tests.js", HOOK):
        assert client.get(path).status_code == 401, path
    for header in ("Bearer", "Bearer wrong", "Basic !!!", "Basic dTo=", "Digest password=päss"):
        assert client.get("/", headers={"Authorization": header}).status_code == 401, header
    assert client.get("/", auth=("anyone", "päss")).status_code == 200
    assert client.get("/healthz").status_code == 200
    assert client.post(HOOK, **delivery("ping", {})).status_code == 200


@pytest.mark.parametrize("token", ["abc123", "YWJj+/==", "a=b, c"])
def test_the_password_is_also_a_token(start, token):
    assert start(Access(token)).get("/api/v1/summary", headers={"Authorization": f"Bearer {token}"}).status_code == 200


@pytest.mark.slow
def test_with_no_password_it_answers_only_to_the_names_of_loopback(start):
    hosts = ["localhost:8080", "127.0.0.1", "[::1]:8080", "127.0.0.1.example.test", "ci.example.test", "["]
    assert [start().get("/", headers={"Host": host}).status_code for host in hosts] == [200] * 3 + [403] * 3
    assert start(Access(public=True)).get("/", headers={"Host": "ci.example.test"}).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "*", "192.0.2.1", "ci.example.test"])
def test_another_address_needs_a_password_or_a_declaration(host):
    Access("password").check_address(host)
    Access(public=True).check_address(host)
    with pytest.raises(UserError, match="FLAKEWARDEN_PASSWORD"):
        Access("").check_address(host)
