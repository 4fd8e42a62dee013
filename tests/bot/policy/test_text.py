"""Markers, Markdown, CODEOWNERS, diffs and trial requests."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.executors.shard import seeds_of
from bot.policy import markdown
from bot.policy.issues.codeowners import owners_of
from bot.policy.markers import Marker, mark, read_marked
from bot.policy.pulls.apply_diff import apply_diff
from bot.settings.load import Settings
from bot.sourcecode.text import unified_diff
from bot.trials.request import TrialRequest
from collectors.errors import UserError

MARKER = Marker(kind="issue", key="k", made=datetime(2026, 1, 1, tzinfo=UTC))
PIECES = [*"`\n\r *_[]()<>!\\|#@&-~a1", "```", "<!-- flakewarden end -->", "<b>", "http://a.example", "&#64;x", "@me"]
hostile = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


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


def test_a_quoted_marker_is_none():
    assert read_marked("\n".join(f"> {line}" for line in mark(MARKER, "Text").split("\n"))) is None


def test_a_users_template_overrides_ours_and_is_escaped_too(world, tmp_path):
    (folder := tmp_path / "mine/github").mkdir(parents=True)
    (folder / "issue.md").write_text("Ours: {{ tests[0][0].test }}")
    world.settings["templates"] = str(folder.parent)
    world.play("RR", "t.py::test[<b>@me]")
    world.act()
    assert "Ours: t.py::test\\[&lt;b&gt;@ me\\]" in world.only("issue")["body"]
    (folder / "issue.md").write_text("{{ nothing }}")
    world.play("R", "t.py::test[<b>@me]")
    assert "github/issue.md" in world.once().problems[0]


CODEOWNERS = """\
# Everything\r
*  @all\r
*.js @js  # a comment
/build/logs/ @logs
docs/* @docs docs@example.org
apps/ @apps
**/gen @gen
/apps/github
my\\ folder/ @spaced
"""


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("a/b.py", "@all"),
        ("a/b.js", "@js"),
        ("build/logs/x/y", "@logs"),
        ("a/build/logs/x", "@all"),
        ("docs/a.md", "@docs docs@example.org"),
        ("docs/deep/a.md", "@all"),
        ("x/apps/a.py", "@apps"),
        ("a/b/gen/c.py", "@gen"),
        ("apps/github/a.py", ""),
        ("my folder/a.py", "@spaced"),
    ],
)
def test_owners(path, owners):
    assert owners_of(path, CODEOWNERS) == owners.split()


texts = st.lists(st.sampled_from(["a\n", "b\r\n", "\n", "-- a/x\n", "@@ -1 +1 @@\n", "é", " c\n"]), max_size=12).map(
    "".join
)


@given(texts, texts)
def test_a_diff_gives_back_the_new_text(old, new):
    expected = {"f.py": new.encode()} if old != new else None
    assert apply_diff(unified_diff("f.py", old, new), {"f.py": old.encode()}.get) == expected


def test_a_diff_that_fits_in_two_places_is_not_guessed_at():
    assert apply_diff(unified_diff("f.py", "x\n", "y\n"), {"f.py": b"a\nx\nx\n"}.get) is None


REQUEST = {"nonce": "abcdef012345", "kind": "confirm", "commit": "a" * 40, "platform": "rocm", "tests": ["t.py::t"]}


@pytest.mark.parametrize(
    "change",
    [
        {"tests": ["--pdb"]},
        {"tests": ["../t.py"]},
        {"tests": ["/t.py"]},
        {"tests": []},
        {"commit": "main"},
        {"command": "make"},
        {"version": 2},
        {"kind": "fix", "shards": 2},
        {"tests": ["t" * 1000] * 100},
    ],
)
def test_a_request_is_data_only(change):
    with pytest.raises(UserError, match="not a TrialRequest"):
        TrialRequest.from_json(json.dumps(REQUEST | change))


def test_shards_and_trials_never_repeat_a_seed():
    request = TrialRequest(**REQUEST, runs=10, shards=3, seeds=[7])
    shards = [seeds_of(request, shard, Settings()) for shard in (1, 2, 3)]
    other = seeds_of(TrialRequest(**REQUEST | {"nonce": "another-one".replace("-", "")}, runs=10), 1, Settings())
    assert shards[0][0] == 7
    assert len({seed for seeds in (*shards, other) for seed in seeds}) == 21
