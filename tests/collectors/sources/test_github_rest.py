import time

import pytest

from collectors.sources.github_rest import MAX_WAIT_SECONDS, next_page_query, rate_limit_wait


@pytest.mark.parametrize(
    ("status", "headers", "message", "wait"),
    [
        (403, {"retry-after": "7"}, "", 7),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1030"}, "", 31),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "900"}, "", 1),
        (403, {"x-ratelimit-remaining": "9", "x-ratelimit-reset": "1030"}, "Forbidden", None),
        (503, {"retry-after": "7"}, "", None),
    ],
)
def test_how_long_a_rate_limit_lasts(monkeypatch, status, headers, message, wait):
    monkeypatch.setattr(time, "time", lambda: 1000)
    assert rate_limit_wait(status, headers, message) == wait


@pytest.mark.parametrize(("status", "message"), [(429, ""), (403, "You have exceeded a secondary rate limit.")])
def test_a_limit_that_names_no_end_is_too_long_to_wait_for(status, message):
    assert rate_limit_wait(status, {}, message) > MAX_WAIT_SECONDS


def test_only_the_query_is_taken_from_the_link_to_the_next_page():
    link = '<https://example.org/issues?page=1>; rel="prev", <https://example.org/issues?after=Y3%3D>; rel="next"'
    assert next_page_query({"link": link}) == {"after": "Y3="}
    assert next_page_query({}) is None
