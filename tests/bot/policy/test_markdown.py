from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.policy import markdown
from bot.policy.markers import Marker, mark, read_marked

MARKER = Marker(kind="issue", key="k", made=datetime(2026, 1, 1, tzinfo=UTC))
PIECES = [*"`\n\r *_[]()<>!\\|#@&-~a1", "```", "<!-- flakewarden end -->", "<b>", "http://a.example", "&#64;x", "@me"]
hostile = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@pytest.mark.slow
@given(hostile, hostile, hostile, hostile)
def test_a_logs_text_stays_text(name, sentence, quoting, excerpt):
    line = f"- It {markdown.code(name)} said {markdown.escaped(sentence)} and {markdown.prose(quoting)} then."
    text = f"{line}\n\n{markdown.block(excerpt)}\n\nEnd"
    tokens = MarkdownIt("commonmark").enable("strikethrough").parse(text)
    assert [token.type for token in tokens if token.nesting == 0] == ["inline", "fence", "inline"]
    inline = tokens[3].children
    assert {token.type for token in inline} <= {"text", "code_inline"}
    words = "".join(token.content for token in inline if token.type == "text")
    assert not any(live in words for live in ("@me", "@x", "@a", "#1", "://"))
    marked = read_marked(mark(MARKER, text))
    assert (marked.text, marked.after, marked.edited) == (text, "", False)


def test_names_stay_readable():
    assert markdown.escaped("test_a failed 3 of 9") == "test_a failed 3 of 9"
    assert markdown.prose("Run `flakewarden fix` on *it*") == r"Run `flakewarden fix` on \*it\*"
    assert markdown.link("log", "javascript:alert(1)") == "log"
    assert markdown.link("log", "https://ci.example/a b)c") == "[log](https://ci.example/a%20b%29c)"
    assert "#1" not in markdown.inert("test[fixes #1]")
