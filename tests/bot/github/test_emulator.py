"""Against an emulator that others wrote, so that the bot does not merely agree with our own stand-in."""

import base64
import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.bot import FILES, LIST, World
from tests.support.emulator import TOKENS, running_emulator
from tests.support.logs import pytest_log
from tests.support.timeline import failed

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def key():
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    return rsa.generate_private_key(65537, 2048).private_bytes(*form).decode()


@pytest.fixture(scope="module")
def url(tmp_path_factory, key):
    installation = {"installation_id": 70, "account": "warden", "repository_selection": "all"}
    permissions = dict.fromkeys(["contents", "issues", "pull_requests"], "write")
    app = {"app_id": 7, "slug": "fw", "name": "fw", "private_key": key, "permissions": permissions}
    with running_emulator(tmp_path_factory.mktemp("emulator"), apps=[app | {"installations": [installation]}]) as url:
        yield url


@pytest.fixture
def api(url, tmp_path, monkeypatch):
    name = f"warden/{tmp_path.name}"

    def call(verb, path, login="warden", **body):
        address = url + (path if path.startswith("/") else f"/repos/{name}/{path}")
        reply = requests.request(
            verb, address, json=None if verb == "GET" else body, headers={"Authorization": f"token {TOKENS[login]}"}
        )
        assert reply.ok, reply.text
        return reply.json() if reply.content else None

    call("POST", "/user/repos", name=tmp_path.name, auto_init=True)
    call("PUT", "collaborators/maintainer", permission="push")
    for path, text in FILES.items():
        call("PUT", f"contents/{path}", message="Add", content=base64.b64encode(text.encode()).decode())
    for variable, value in {"API_URL": url, "TOKEN": TOKENS["warden"], "REPOSITORY": name}.items():
        monkeypatch.setenv(f"GITHUB_{variable}", value)
    monkeypatch.chdir(tmp_path)
    return call


@pytest.fixture
def world(api, tmp_path):
    def everything():
        paths = ("issues?state=all", "pulls?state=all", "branches")
        return json.dumps([api("GET", path) for path in paths])

    class Emulated(World):
        def act(self):
            outcome, before = self.once(), everything()
            assert (outcome.problems, self.once().actions, everything()) == ([], [], before)
            return [str(done.entry.action) for done in outcome.actions]

    world = Emulated(SimpleNamespace(), tmp_path)
    world.policy(digest=False)
    yield world
    world.close()


def read(api, path):
    return base64.b64decode(api("GET", f"contents/{path}")["content"]).decode()


def test_from_issue_to_release(world, api):
    theirs = api("POST", "pulls", "maintainer", title="A change", head="topic", base="main")["number"]
    world.play(".R.R.R.R")
    world.add(failed(), pr=theirs, branch="topic")
    assert world.act() == ["open_issue", "open_pr", "comment"]
    assert "Known flakes" in api("GET", f"issues/{theirs}/comments")[0]["body"]
    api("PUT", "pulls/3/merge", "maintainer")
    assert "test_matmul" in read(api, LIST) and read(api, "tests/test_ops.py") == FILES["tests/test_ops.py"]
    world.act()
    world.play("." * 50)
    assert "open_pr" in world.act()
    api("PUT", "pulls/4/merge", "maintainer")
    assert world.act() == ["close_issue"]
    assert "test_matmul" not in read(api, LIST)
    world.play("R")
    assert world.act()[:2] == ["reopen_issue", "open_pr"]
    api("PUT", "contents/NEWS", message="Add", content="")
    assert world.act() == ["update_pr"]


def test_adoption_and_commands(world, api):
    world.now = datetime.now(UTC)
    api("POST", "issues", "stranger", title="[Flaky Test] test_matmul")
    world.play("R.R")
    assert world.act() == ["adopt_issue", "open_pr"]
    api("POST", "issues/1/comments", "stranger", body="/flakewarden ignore")
    assert world.act() == []
    api("POST", "issues/1/comments", "maintainer", body="/flakewarden ignore")
    assert world.act() == ["reply", "close_pr"]


def test_as_an_app(world, api, key, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    for variable, value in {"ID": "7", "PRIVATE_KEY": key, "INSTALLATION_ID": "70"}.items():
        monkeypatch.setenv(f"GITHUB_APP_{variable}", value)
    world.play("R.R")
    assert world.act() == ["open_issue", "open_pr"]
    assert api("GET", "issues/1")["user"]["login"] == "fw[bot]"


def test_the_real_command_after_ingest_with_no_settings(api, flakewarden, tmp_path):
    rows = []
    for attempt, log in enumerate([pytest_log(failed=["test_b"]), pytest_log(passed=["test_a", "test_b"])], 1):
        (tmp_path / f"{attempt}.log").write_text(log)
        facts = {"run": "1", "attempt": attempt, "commit": "a" * 40, "time": f"2020-01-0{attempt}T00:00:00Z"}
        rows.append(json.dumps({"file": f"{attempt}.log", **facts}))
    (tmp_path / "jobs.jsonl").write_text("\n".join(rows))
    flakewarden("ingest", "--manifest", "jobs.jsonl")
    done = flakewarden.json("act", "--apply")
    assert (done["actions"][0]["action"], done["actions"][0]["tests"]) == ("open_issue", ["tests/test_shop.py::test_b"])
    assert done["actions"][0]["url"] == api("GET", "issues/1")["html_url"]
