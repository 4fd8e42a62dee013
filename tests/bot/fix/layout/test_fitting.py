import ast
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.fix.changes import apply_changes
from bot.fix.layout import fit_to_project
from bot.fix.tolerances.model import ToleranceChange
from bot.fix.tolerances.patch.comment import RaisedBefore
from bot.settings.load import Settings

NOTE = "# flakewarden: max error 9e-7 in 1000 runs"
RUFF = {"ruff.toml": "line-length = 50\n"}
ALIGNED = "f(a,\n  b)\n"  # shows that no formatter keeps the file


def fit(before, after, config=RUFF, encoding="utf-8"):
    files = {name: text.encode() for name, text in config.items()} | {"t.py": before.encode(encoding)}
    return fit_to_project(files.__getitem__, {"t.py": after.encode(encoding)})["t.py"].decode(encoding)


def with_atol(before, config=RUFF, atol="2e-6"):
    """Adds an argument after `rtol=1e-5`, and a comment to that line."""
    lines = before.replace("rtol=1e-5", f"rtol=1e-5, atol={atol}").splitlines()
    return fit(before, "".join(f"{line}  {NOTE}\n" if "atol" in line else f"{line}\n" for line in lines), config)


def test_a_comment_stays_where_it_fits_and_else_goes_above():
    assert with_atol("close(a, rtol=1e-5)\n", {}) == f"close(a, rtol=1e-5, atol=2e-6)  {NOTE}\n"
    assert with_atol("close(a, rtol=1e-5)  # why\n") == f"{NOTE}\nclose(a, rtol=1e-5, atol=2e-6)  # why\n"


def test_a_formatted_file_stays_formatted_in_its_own_quotes():
    config = {"ruff.toml": "line-length = 50\nformat.quote-style = 'single'\n"}
    assert with_atol("close(actual, desired, 'x', rtol=1e-5)\n", config, '1 if k == "a" else 0') == dedent(f"""\
        {NOTE}
        close(
            actual,
            desired,
            'x',
            rtol=1e-5,
            atol=1 if k == 'a' else 0,
        )
        """)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "after"),
    [
        ("black", 'assert close(\n    actual, rtol=1e-5, atol=2e-6\n), "too far"\n'),
        ("ruff", 'assert close(actual, rtol=1e-5, atol=2e-6), (\n    "too far"\n)\n'),
    ],
)
def test_each_formatter_breaks_an_assertion_in_its_own_way(tool, after):
    config = {"pyproject.toml": f"[tool.{tool}]\nline-length = 50\n"}
    assert with_atol('assert close(actual, rtol=1e-5), "too far"\n', config) == f"{NOTE}\n{after}"


def test_a_linter_that_is_narrower_than_the_formatter_gets_a_trailing_comma():
    config = {"ruff.toml": "line-length = 88\n", ".flake8": "[flake8]\nmax-line-length = 45\n"}
    after = with_atol("close(actual_values, desired, rtol=1e-5)\n", config)
    assert after.endswith("close(\n    actual_values,\n    desired,\n    rtol=1e-5,\n    atol=2e-6,\n)\n")


def test_only_what_the_patch_touched_is_formatted():
    rest = "x = 1\n" * 30 + "y  =  2\n"
    after = with_atol("close(actual_values, desired_values, rtol=1e-5)\n" + rest)
    assert after.startswith(f"{NOTE}\nclose(\n")
    assert after.endswith(rest)


def test_new_code_gets_the_formatters_blank_lines():
    before = "import os\n\n\ndef a():\n    pass\n"
    after = fit(before, before.replace("def a", "def b():\n    yield 'x'\ndef a"))
    assert after == 'import os\n\n\ndef b():\n    yield "x"\n\n\ndef a():\n    pass\n'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "close(actual*2, desired_values, rtol=1e-5)\n",
            "close(actual*2, desired_values, rtol=1e-5,\n      atol=2e-6)\n",
        ),
        (
            "close(actual,\n      desired_values_of_it, rtol=1e-5, x=g(a,\n" + " " * 43 + "b))\n",
            "close(actual,\n      desired_values_of_it, rtol=1e-5, atol=2e-6,\n      x=g(a,\n          b))\n",
        ),
        (
            "close(\n    actual_values, desired_values, rtol=1e-5)\n",
            "close(\n    actual_values, desired_values, rtol=1e-5,\n    atol=2e-6)\n",
        ),
        (
            "close(actual, want, rtol=1e-5)  # noqa: F821\n",
            "close(actual, want, rtol=1e-5,  # noqa: F821\n      atol=2e-6)\n",
        ),
        ("close(actual, want, rtol=1e-5)  # noqa: E501\n", "close(actual, want, rtol=1e-5, atol=2e-6)  # noqa: E501\n"),
    ],
)
def test_an_unformatted_file_is_broken_under_the_bracket(before, after):
    assert with_atol(ALIGNED + before) == f"{ALIGNED}{NOTE}\n{after}"


def test_where_the_formatter_is_off_the_line_is_broken_by_hand():
    after = with_atol("# fmt: off\nclose(actual*2, desired_values, rtol=1e-5)\n# fmt: on\n")
    assert after == f"# fmt: off\n{NOTE}\nclose(actual*2, desired_values, rtol=1e-5,\n      atol=2e-6)\n# fmt: on\n"


@pytest.mark.parametrize(("head", "encoding"), [("", "utf-8-sig"), ("# coding: latin-1\n", "latin-1")])
def test_tabs_line_ends_and_encodings_stay(head, encoding):
    before = head + "if a:\n\tf(a,\n\t  b)\n\tclose(actual_values, 'é', rtol=1e-5)\n\tpass"
    patched = before.replace("1e-5)", f"1e-5, atol=2e-6)  {NOTE}")
    wanted = before.replace("\tclose", f"\t{NOTE}\n\tclose").replace("1e-5)", "1e-5,\n\t      atol=2e-6)")
    assert fit(before.replace("\n", "\r\n"), patched.replace("\n", "\r\n"), RUFF, encoding) == wanted.replace(
        "\n", "\r\n"
    )


@pytest.mark.slow
@settings(max_examples=25)
@given(st.lists(st.sampled_from(["a", "g(b, c)", "'x, y'", "[1, 2]", "f'{a, b}'"]), max_size=4), st.booleans())
def test_any_call_fits_and_keeps_its_meaning(arguments, is_aligned):
    before = ALIGNED * is_aligned + f"close({', '.join([*arguments, 'rtol=1e-5'])})\n"
    after = with_atol(before, atol="2e-6 if half else 0")
    assert max(map(len, after.splitlines())) <= 50
    wanted = before.replace("1e-5", "1e-5, atol=2e-6 if half else 0")
    assert ast.dump(ast.parse(after)) == ast.dump(ast.parse(wanted))


def test_a_wrapped_comment_above_guards_its_own_statement_and_no_other():
    text = "from numpy import allclose\n" + ALIGNED + "assert allclose(a, b)\n" * 3
    files = {"t.py": text.encode(), "ruff.toml": b"line-length = 24\nlint.pycodestyle.max-line-length = 32\n"}

    def loosen(index):
        lines = [number for number, line in enumerate(files["t.py"].split(b"\n"), 1) if line.startswith(b"assert")]
        change = ToleranceChange(file="t.py", line=lines[index], column=7, atol=2e-6, largest=9e-7, runs=1000)
        files.update(apply_changes(files.__getitem__, [change], Settings()))

    loosen(1)
    assert b"# flakewarden: max error 9e-7 in\n# 1000 runs\n" in files["t.py"]
    with pytest.raises(RaisedBefore):
        loosen(1)
    loosen(0)
    loosen(2)
    assert files["t.py"].count(b"atol=2e-6") == 3


def test_an_argument_is_kept_on_one_line_where_some_layout_allows_it():
    aligned = "other(a,\n      b)\n"
    before = f"{aligned}assert_results_close(actual, desired, rtol=1e-5)\n"
    config = {"setup.cfg": "[flake8]\nmax-line-length = 60"}
    after = with_atol(before, config, "2e-6 if order == 'xyz' and intrinsic else 0")
    assert "    atol=2e-6 if order == 'xyz' and intrinsic else 0," in after.splitlines()
