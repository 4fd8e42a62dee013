"""Addresses and names from strangers' logs."""

import pytest

from bot.report.filters import argument, breakable, web_address


@pytest.mark.parametrize(
    "url",
    [
        "javascript:1",
        " javascript:1",
        "java\tscript:1",
        "data:text/html,x",
        "//a.test",
        "http://",
        "http://[",
        "file:///",
    ],
)
def test_only_web_addresses_are_linked(url):
    assert web_address(url) is None


def test_a_link_loses_its_password():
    assert web_address("https://me:secret@ci.test:8443/job/a%2Fb?x=1#L3") == "https://ci.test:8443/job/a%2Fb?x=1#L3"


def test_a_name_is_offered_to_the_shell_only_as_one_plain_argument():
    assert argument("t.py::test[$(id) 'a']") == "'t.py::test[$(id) '\"'\"'a'\"'\"']'"
    assert argument("--command=id") == "-- --command=id"
    assert argument("t.py::test\x1b[201~\nid") is None


def test_a_long_name_breaks_after_its_colons_and_stays_text():
    assert breakable("x/<a>.py::test") == "x/<wbr>&lt;a&gt;.py<i>::</i><wbr>test"
