import hashlib
import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.cli.printing.console import say
from collectors.masking import text as masking
from collectors.masking.text import is_masked, mask, mask_link, mask_name, mask_names, mask_test_id, slow_digest
from tests.support import secrets

BODY = "Zx9Q" * 9  # the tokens are put together here so that no scanner takes this file for a leak


@pytest.mark.parametrize(
    "form",
    [
        *(prefix + "{}" for prefix in ("ghp_", "ghs_", "github_pat_", "glpat-", "hf_", "npm_", "xoxb-", "sk-", "eyJ")),
        "https://user:{}@example.org/repo.git",
        "https://{}@example.org/repo.git",
        "postgresql://user:p@{}@db/name",
        "https://example.org/log?sv=1&sig={}&se=2",
        "Authorization: Basic {}",
        "headers = {{'Authorization': 'token {}'}}",
        "Cookie: session={}",
        "DB_PASSWORD={}",
        "password = 'two words {}'",
        '{{\\"api_key\\": \\"{}\\"}}',
        "environ({{'JENKINS_TOKEN': '{}'}})",
        "SECRET_KEY_BASE={}",
        "deploy --api-token {} --yes",
        "curl -u bot:{} https://example.org",
        "-----BEGIN RSA PRIVATE KEY-----\nE   {}\n",
    ],
)
def test_secrets_go(form):
    masked = mask(f"before {form.format(BODY)}")
    assert "Zx9Q" not in masked and masked.startswith("before ")
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "pad_token='<|endoftext|>', max_tokens=100000000, token = 5",
        "tests/test_auth.py::test_password::test_token_is_refreshed",
        "assert password == expected",
        "commit 9f1d8f2a6c0b4e7d9f1d8f2a6c0b4e7d9f1d8f2a",
        "https://example.org:8080/job/812",
        "task-specific-attention-mask-size",
    ],
)
def test_ordinary_text_stays(text):
    assert mask(text) == text


@pytest.mark.slow
@given(st.text(), st.text())
def test_a_token_goes_wherever_it_stands(before, after):
    assert BODY not in mask(f"{before} ghp_{BODY} {after}")


@pytest.mark.parametrize("form", secrets.FORMS)
def test_a_secret_goes_from_text_and_from_ids(form):
    random = Random(form)
    for _ in range(20):
        secret = secrets.password(random)
        masked = mask(f"E   Error: {form.format(secret)} failed")
        assert secret[-6:] not in masked and mask(masked) == masked == mask_name(masked)
    tests = [f"tests/test_a.py::test_x[{form.format(secrets.long_secret(random))}]" for _ in range(5)]
    masked = mask_names(tests)
    assert len(set(masked.values())) == len(tests)
    for test in tests:
        assert not re.search(r"\w{30}", masked[test]) and is_masked(masked[test]) and masked[test].endswith("]")
        assert mask_test_id(test) == masked[test] == mask_test_id(masked[test])


def test_a_list_that_is_printed_over_several_lines_and_a_value_that_comes_again():
    secret = secrets.password(Random(1))
    assert secret not in mask(f"given = '{secret}'\nE   args = ['tool',\nE    '--password',\nE    '{secret}']")


@pytest.mark.parametrize(
    "case",
    [
        *("token=abc", "token=abc-expected0", "token=<|endoftext|>", "token=identifier", "pad_token=50256"),
        *("password", "password-reset", "password=None", "secret=False", "--password-stdin", "key=float32"),
        *("9f1d8f2a6c0b4e7d9f1d8f2a6c0b4e7d9f1d8f2a", "sha256=9f1d8f2a6c0b4e7d9f1d8f2a6c0b4e7d", "1024x1024-16MB"),
        *("sk-learn-linear-regression-model", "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", "mask-uint8-packed"),
        *(
            "http://user:pass@host/",
            "http://[::1]:80/a@b",
            "http://host/?key=value&token=abc",
            "docker://a:3@sha256:0f",
        ),
        *("python -u test_a.py::test_x", "docker run -u 1000:1000 -p 8080:80", "mkdir -p build", "forward_pass=True"),
        *("['username', 'password', 'email']", "pass=inline", "PWD=/home/ci2x/work", "keepdims=True, pw=1"),
    ],
)
def test_ordinary_ids_stay(case):
    test = f"tests/test_password.py::TestToken::test_secret[{case}]"
    assert mask_test_id(test) == test and not is_masked(test)


def test_an_id_is_masked_alike_in_a_sentence_and_its_tag_outlasts_the_masking_of_text():
    test = f"test_a.py::test_x[password={secrets.password(Random(2))}]"
    sentence = mask_name(f"`{test}` failed, and so did {test}.")
    assert sentence == "`{0}` failed, and so did {0}.".format(mask_test_id(test)) == mask(sentence)


def test_a_weak_password_has_a_slow_tag_and_a_log_cannot_ask_for_very_many(monkeypatch):
    monkeypatch.setattr(masking, "MAX_SLOW_TAGS", 2)
    slow_digest.cache_clear()
    masked = mask_names([f"test_x[password=summer{year}]" for year in range(10)])
    assert slow_digest.cache_info().misses == 2 and len(set(masked.values())) == 10
    tag = hashlib.scrypt(b"summer0", salt=b"flakewarden mask", n=2**14, r=8, p=1, dklen=3).hex()
    assert masked["test_x[password=summer0]"] == f"test_x[password=***{tag}]"


@pytest.mark.parametrize("form", [*secrets.LINKS, "https://{}@example.org/7", "https://example.org/7?t={0}{0}{0}"])
def test_a_link_loses_what_lets_a_reader_in(form):
    secret = secrets.password(Random(form))
    masked = mask_link(form.format(secret))
    assert secret not in masked and "@" not in masked and mask_link(masked) == masked


def test_an_ordinary_link_stays():
    link = "https://ci.example.org:8443/a@b/results?buildId=812&j=9f1d8f2a-6c0b-4e7d-9f1d-8f2a6c0b4e7d#step:3:1"
    assert mask_link(link) == link


@pytest.mark.slow
def test_masking_twice_changes_nothing_whatever_the_text():
    random = Random(3)
    parts = [*secrets.FORMS, *"'\"\\[](), :=@-&\n", "***", "::", "password", "token", "--", "://"]
    for _ in range(1500):
        text = "".join(part.format(secrets.long_secret(random)) for part in random.choices(parts, k=4))
        assert mask(mask(text)) == mask(text)
    for _ in range(30):
        text = "".join(part.format(secrets.long_secret(random)) for part in random.choices(parts, k=4))
        assert mask_name(mask_name(text)) == mask_name(text)


def test_a_logs_text_is_masked_also_where_it_quotes_a_diff(capsys):
    say("--- a/env\n+++ b/env\n+password=hunter2hunter2")
    printed = capsys.readouterr().out
    assert "+++ b/env" in printed and "hunter2" not in printed
