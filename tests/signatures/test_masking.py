import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.masking import mask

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


@given(st.text(), st.text())
def test_a_token_goes_wherever_it_stands(before, after):
    assert BODY not in mask(f"{before} ghp_{BODY} {after}")
